gk_layer(gk_check
  SOURCES annotations.cpp calls.cpp check.cpp complex.cpp context.cpp description.cpp
          elementwise.cpp exports.cpp expressions.cpp findings.cpp groups.cpp indexing.cpp joins.cpp
          fixed_sizes.cpp known_sizes.cpp lists.cpp
          loop_counts.cpp loops.cpp name_hints.cpp names.cpp prints.cpp scopes.cpp statements.cpp storing.cpp
          stray_lines.cpp text.cpp top_level_loops.cpp tuples.cpp twins.cpp types.cpp untyped_integers.cpp value.cpp
          walk.cpp
          builtins/axes.cpp builtins/builtin.cpp builtins/complex.cpp builtins/contraction.cpp
          builtins/contraction_order.cpp builtins/effects.cpp builtins/elementwise.cpp
          builtins/gradients.cpp builtins/library_support.cpp builtins/makers.cpp
          builtins/products.cpp builtins/reductions.cpp builtins/scatters.cpp builtins/shapes.cpp
          builtins/sorts.cpp builtins/tuples.cpp
          mapping/body.cpp mapping/mapping.cpp mapping/scalarise_folds.cpp
          mapping/scalarise_loops.cpp mapping/scalarise_views.cpp mapping/scalariser.cpp
          mapping/scalarise_sorts.cpp mapping/sizes.cpp
  PUBLIC gk_dsl gk_ir PRIVATE gk_passes gk_stdlib)
