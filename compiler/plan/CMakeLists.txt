gk_layer(gk_plan
  SOURCES explain.cpp planner.cpp
          fuse/cuts.cpp fuse/long_softmax.cpp fuse/lower_folds.cpp fuse/lower_views.cpp fuse/lowering.cpp
          fuse/merge_siblings.cpp fuse/shapes.cpp fuse/storage.cpp fuse/tasks.cpp
          schedule/accesses.cpp schedule/cpu.cpp schedule/cuda_folds.cpp schedule/cuda_map.cpp
          schedule/grid.cpp schedule/normalise.cpp schedule/scheduler.cpp schedule/spread.cpp
          schedule/streams.cpp schedule/teams.cpp schedule/vectorise.cpp
  PUBLIC gk_ir)
