gk_layer(gk_picture SOURCES pixels.cpp scale.cpp text.cpp PUBLIC gk_io PRIVATE fmt::fmt-header-only)
