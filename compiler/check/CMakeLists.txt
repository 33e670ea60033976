gk_layer(gk_check
  SOURCES annotations.cpp calls.cpp check.cpp context.cpp description.cpp elementwise.cpp
          expressions.cpp findings.cpp indexing.cpp joins.cpp lists.cpp loop_counts.cpp loops.cpp names.cpp
          scopes.cpp statements.cpp storing.cpp stray_lines.cpp text.cpp tuples.cpp twins.cpp types.cpp
          untyped_integers.cpp value.cpp walk.cpp
          known_sizes.cpp name_hints.cpp
          builtins/axes.cpp builtins/contraction.cpp builtins/contraction_order.cpp
          builtins/products.cpp
          builtins/builtin.cpp builtins/effects.cpp builtins/elementwise.cpp builtins/gradients.cpp
          builtins/library_support.cpp builtins/makers.cpp builtins/reductions.cpp
          builtins/scatters.cpp builtins/shapes.cpp builtins/tuples.cpp
  PUBLIC gk_dsl gk_ir PRIVATE gk_passes gk_stdlib)
