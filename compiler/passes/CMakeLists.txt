gk_layer(gk_passes
  SOURCES gradient.cpp segment.cpp
          gradient/activity.cpp gradient/adjoints.cpp gradient/folds.cpp gradient/partials.cpp
          gradient/tangents.cpp gradient/views.cpp
          reach.cpp reach/numbers.cpp reach/values.cpp
  PUBLIC gk_ir)
