# The package stands in build/python for the tests, and is installed into a wheel.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE
  native/arguments.cpp native/module.cpp native/queue.cpp native/shortcut.cpp native/tensors.cpp)
target_compile_features(_native PRIVATE cxx_std_20)
target_compile_options(_native PRIVATE ${gk_warnings})
target_link_libraries(_native PRIVATE gk dlpack::dlpack)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${gk_BINARY_DIR}/python/gk)

if(NOT SKBUILD)
  file(GLOB package_files CONFIGURE_DEPENDS gk/*.py)
  file(MAKE_DIRECTORY ${gk_BINARY_DIR}/python/gk)
  foreach(path ${package_files})
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${gk_BINARY_DIR}/python/gk/${name} SYMBOLIC)
  endforeach()
  return()
endif()

# The wheel carries every library but the C and C++ runtimes. An RPATH, unlike a RUNPATH, also
# serves those libraries' own dependencies.
set_target_properties(_native gk gk_program PROPERTIES INSTALL_RPATH "$ORIGIN/lib;$ORIGIN/../lib")
set_property(TARGET _native gk gk_program APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)
set_property(TARGET gk PROPERTY VERSION)
install(TARGETS _native LIBRARY DESTINATION gk)
install(TARGETS gk gk_program RUNTIME_DEPENDENCY_SET carried
  RUNTIME DESTINATION gk/bin LIBRARY DESTINATION gk/lib NAMELINK_SKIP)
install(RUNTIME_DEPENDENCY_SET carried DESTINATION gk/lib
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
