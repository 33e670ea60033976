add_subdirectory(simulator)

gk_layer(gk_test_support SOURCES support/devices.cpp support/main.cpp support/scripts.cpp
  PUBLIC gk_session gk_codegen gk_passes gk_plan gk_simulator doctest::doctest)
target_compile_definitions(gk_test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# gk_test_program(<name> <folder>) makes build/tests/<name> of the folder's sources.
function(gk_test_program name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_compile_options(${name} PRIVATE ${gk_warnings})
  target_link_libraries(${name} PRIVATE gk_test_support ${ARGN})
endfunction()

# gk_test(<name> <device> <command>...) runs in the repository's root, with a cache in the build.
function(gk_test name device)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${gk_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "GK_TEST_DEVICE=${device};GK_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endfunction()

gk_layer(gk_reference SOURCES reference/element.cpp reference/evaluator.cpp reference/folds.cpp
  reference/fourier.cpp reference/sorts.cpp reference/tensor.cpp reference/views.cpp PUBLIC gk_ir)
target_compile_options(gk_reference PRIVATE -O2)

gk_test_program(unit_tests unit gk_analysis gk_format gk_prebuilt gk_stdlib gk_workloads)
gk_test_program(fault_tests faults)
gk_test_program(device_tests device gk_format gk_reference)
gk_test_program(api_tests api gk dlpack::dlpack)

gk_test(simulator simulator device_tests)
gk_test(cpu cpu device_tests)
gk_test(unit cpu unit_tests)
gk_test(faults simulator fault_tests)
gk_test(api_cpu cpu api_tests)
gk_test(api_simulator simulator api_tests)
set_property(TEST api_simulator APPEND PROPERTY ENVIRONMENT
  GK_CUDA_DRIVER=$<TARGET_FILE:gk_simulator> GK_NVRTC=$<TARGET_FILE:gk_simulator>
  GK_CUFFT=$<TARGET_FILE:gk_simulator>)

if(GK_FUZZ)
  add_subdirectory(fuzz)
endif()
# The tests build these against the installed package. Here they only give the linter its commands.
add_subdirectory(${gk_SOURCE_DIR}/examples/embed examples EXCLUDE_FROM_ALL)
foreach(release 0.1 0.2)
  add_executable(host_${release} EXCLUDE_FROM_ALL released/${release}/host.cpp)
  target_link_libraries(host_${release} PRIVATE gk)
endforeach()

