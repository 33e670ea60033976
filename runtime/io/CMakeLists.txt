gk_layer(gk_io
  SOURCES elements.cpp io.cpp npy.cpp npz.cpp png.cpp table/cells.cpp table/layout.cpp
    table/lines.cpp table/numbers.cpp table/rows.cpp table/sample.cpp table/table.cpp table/write.cpp
  PUBLIC gk_dtype PRIVATE gk_fmt FastFloat::fast_float gk_libarchive gk_libpng)
