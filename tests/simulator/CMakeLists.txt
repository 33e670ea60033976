find_package(Boost 1.74 REQUIRED COMPONENTS context)

add_library(gk_simulator SHARED arena.cpp cufft.cpp grid.cpp machine.cpp nvrtc.cpp
  driver/contexts.cpp driver/launches.cpp driver/memory.cpp driver/streams.cpp)
gk_embed(gk_simulator FUNCTION gk::simulator::embedded_shim FILES hooks.cuh shim.cuh
  matrix_shim.cuh)
target_include_directories(gk_simulator PUBLIC ${gk_SOURCE_DIR})
target_link_libraries(gk_simulator PRIVATE gk_device gk_fmt Boost::context)
target_link_options(gk_simulator PRIVATE -Wl,--exclude-libs,ALL)
set_target_properties(gk_simulator PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${gk_BINARY_DIR}/tests)
# Sanitizers lose track of the stack when fibers switch.
set_source_files_properties(grid.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
