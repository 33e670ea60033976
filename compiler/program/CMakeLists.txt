gk_layer(gk_routine SOURCES builder.cpp collectives.cpp footprint.cpp listing.cpp verify.cpp
  PUBLIC gk_ir)
