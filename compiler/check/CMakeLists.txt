gk_layer(gk_check
  SOURCES annotations.cpp calls.cpp check.cpp context.cpp description.cpp elementwise.cpp
          expressions.cpp indexing.cpp joins.cpp lists.cpp loops.cpp names.cpp scopes.cpp
          statements.cpp types.cpp value.cpp walk.cpp
          builtins/builtin.cpp builtins/effects.cpp builtins/elementwise.cpp builtins/gradients.cpp
          builtins/makers.cpp
          builtins/reductions.cpp builtins/scatters.cpp builtins/shapes.cpp
  PUBLIC gk_dsl gk_ir PRIVATE gk_passes gk_stdlib)
