cmake_minimum_required(VERSION 3.25)
project(gk VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "An array language compiled to fused GPU kernels")

option(GK_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(GK_FUZZ "Build the fuzzers, which need clang" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/layers.cmake)

add_subdirectory(dsl)
add_subdirectory(stdlib)
add_subdirectory(compiler)
add_subdirectory(runtime)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()

if(GK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
