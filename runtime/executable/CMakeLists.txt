gk_layer(gk_executable SOURCES encoding.cpp format_1.cpp
  PUBLIC gk_tape PRIVATE nlohmann_json::nlohmann_json)
