gk_layer(gk_dsl SOURCES ast.cpp diagnostic.cpp source.cpp PRIVATE fmt::fmt)
