gk_layer(gk_dtype SOURCES dtype.cpp)
gk_layer(gk_ir SOURCES copier.cpp dependence.cpp evaluate.cpp folds.cpp graph.cpp graph_builder.cpp
          kernel_builder.cpp op.cpp scalar.cpp site.cpp tape.cpp tracer.cpp
  PUBLIC gk_dtype gk_dsl fmt::fmt)
