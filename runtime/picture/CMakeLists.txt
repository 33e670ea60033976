gk_layer(gk_picture
  SOURCES colours.cpp font.cpp layout.cpp letters.cpp raster.cpp scale.cpp svg.cpp terminal.cpp
  PUBLIC gk_io PRIVATE gk_agg gk_fmt gk_stb taocpp::pegtl)
set_source_files_properties(font.cpp PROPERTIES
  COMPILE_DEFINITIONS GK_FONT_FILE="${gk_font_file}" OBJECT_DEPENDS ${gk_font_file})
