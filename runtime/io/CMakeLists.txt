gk_layer(gk_io
  SOURCES elements.cpp io.cpp npy.cpp npz.cpp png.cpp safetensors.cpp table/cells.cpp
    table/columns.cpp table/layout.cpp table/lines.cpp table/number_reader.cpp table/numbers.cpp
    table/rows.cpp table/sample.cpp table/table.cpp table/totals.cpp table/write.cpp
  PUBLIC gk_dtype PRIVATE gk_fmt FastFloat::fast_float gk_libarchive gk_libpng
    nlohmann_json::nlohmann_json)
