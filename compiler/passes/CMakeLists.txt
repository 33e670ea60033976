gk_layer(gk_passes
  SOURCES gradient.cpp counted_loop.cpp moves.cpp segment.cpp segment/early_tests.cpp segment/liveness.cpp
          segment/pair_tables.cpp segment/prints.cpp segment/repetition.cpp
          sizes.cpp split_complex.cpp
          gradient/activity.cpp gradient/adjoints.cpp gradient/folds.cpp gradient/fourier.cpp
          gradient/partials.cpp
          gradient/refusals.cpp gradient/region_copier.cpp gradient/replay.cpp gradient/sweep.cpp
          gradient/tangents.cpp gradient/views.cpp gradient/ways.cpp
          reach.cpp reach/numbers.cpp reach/values.cpp
          stages.cpp stages/cuts.cpp stages/partials.cpp stages/piece.cpp
  PUBLIC gk_ir)
