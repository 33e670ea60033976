add_library(gk SHARED arrays.cpp calls.cpp chunks.cpp context.cpp engine.cpp errors.cpp
  late_errors.cpp modules.cpp outlines.cpp results.cpp sessions.cpp stages.cpp variants.cpp)
add_library(gk::gk ALIAS gk)
target_include_directories(gk PUBLIC
  $<BUILD_INTERFACE:${gk_SOURCE_DIR}/runtime/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(gk PRIVATE GK_VERSION="${gk_VERSION}")
target_compile_features(gk INTERFACE cxx_std_17)
target_compile_options(gk PRIVATE ${gk_warnings})
target_link_libraries(gk PRIVATE $<BUILD_INTERFACE:gk_passes> $<BUILD_INTERFACE:gk_prebuilt>
  $<BUILD_INTERFACE:dlpack::dlpack>)
target_link_options(gk PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:-z,nodelete)
set_target_properties(gk PROPERTIES
  VERSION ${gk_VERSION} SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${gk_BINARY_DIR})
