gk_layer(gk_dtype SOURCES dtype.cpp)
gk_layer(gk_ir SOURCES evaluate.cpp op.cpp scalar.cpp PUBLIC gk_dtype fmt::fmt)
