gk_layer(gk_io SOURCES io.cpp npy.cpp npz.cpp png.cpp table.cpp table_rows.cpp
  PUBLIC gk_dtype PRIVATE fmt::fmt FastFloat::fast_float gk_libzip gk_libpng)
