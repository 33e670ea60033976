gk_layer(gk_dtype SOURCES dtype.cpp)
