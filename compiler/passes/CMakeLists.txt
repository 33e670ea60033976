gk_layer(gk_passes SOURCES segment.cpp PUBLIC gk_ir)
