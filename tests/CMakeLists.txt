add_library(gk_test_main OBJECT main.cpp)
target_compile_features(gk_test_main PUBLIC cxx_std_20)
target_compile_definitions(gk_test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_include_directories(gk_test_main PUBLIC ${gk_SOURCE_DIR})
target_link_libraries(gk_test_main PUBLIC doctest::doctest fmt::fmt)

# gk_test(<name> SOURCES ... LIBS ...) adds tests to the executable build/tests/<name>. Several
# calls may add to the same one. Tests run in the repository's root and name files relative to it.
function(gk_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBS")
  if(NOT TARGET ${name})
    add_executable(${name})
    target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
    target_link_libraries(${name} PRIVATE gk_test_main)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${gk_BINARY_DIR}/tests)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${gk_SOURCE_DIR})
  endif()
  target_sources(${name} PRIVATE ${test_SOURCES})
  target_link_libraries(${name} PRIVATE ${test_LIBS})
endfunction()

# Each folder with a CMakeLists.txt holds the tests of one layer.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
