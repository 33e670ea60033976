# Devices fill this in, and see no more of the planner.
add_library(gk_device_limits INTERFACE device_limits.hpp)

file(GLOB_RECURSE device_schedules CONFIGURE_DEPENDS schedule/cpu/*.cpp schedule/cuda/*.cpp
  schedule/sorts/*.cpp)
gk_layer(gk_plan
  SOURCES explain.cpp lifetimes.cpp planner.cpp
          expand/adjoints.cpp expand/exact_sums.cpp expand/expansion.cpp expand/one_hot.cpp
          expand/rows.cpp expand/scatters.cpp expand/totals.cpp expand/windows.cpp
          fuse/cost.cpp fuse/cuts.cpp fuse/embedding.cpp fuse/fusion_groups.cpp
          fuse/gathered_rows.cpp fuse/listing.cpp
          fuse/lower_folds.cpp fuse/lower_rescaled.cpp fuse/lower_scans.cpp fuse/lower_sorts.cpp
          fuse/lower_views.cpp fuse/lowering.cpp fuse/meetings.cpp fuse/merge_siblings.cpp fuse/networks.cpp
          fuse/passes_apart.cpp fuse/products.cpp fuse/rescaling.cpp
          fuse/row_results.cpp fuse/shapes.cpp fuse/split_domain.cpp fuse/stencil_form.cpp
          fuse/storage.cpp fuse/strides.cpp fuse/tallies.cpp fuse/ties.cpp
          fuse/turns.cpp fuse/unrolled_loops.cpp
          schedule/accesses.cpp schedule/edges.cpp schedule/normalise.cpp schedule/placer.cpp
          schedule/product_structure.cpp schedule/ragged.cpp schedule/ragged_writer.cpp
          schedule/scheduler.cpp schedule/spread.cpp schedule/stencil.cpp
          schedule/transfers.cpp ${device_schedules}
  PUBLIC gk_device_limits gk_ir gk_routine)
