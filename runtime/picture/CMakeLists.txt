gk_layer(gk_picture SOURCES pixels.cpp scale.cpp text.cpp PUBLIC gk_io PRIVATE gk_fmt)
