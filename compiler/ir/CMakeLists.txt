gk_layer(gk_dtype SOURCES dtype.cpp)
gk_layer(gk_ir SOURCES evaluate.cpp graph.cpp graph_builder.cpp op.cpp scalar.cpp site.cpp
  PUBLIC gk_dtype gk_dsl fmt::fmt)
