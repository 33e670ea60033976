# The package stands in build/python for the tests, and is installed into a wheel.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE
  native/arguments.cpp native/module.cpp native/plain_values.cpp native/queue.cpp
  native/session.cpp native/shortcut.cpp native/tensors.cpp native/xla.cpp)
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

# Python's process gets no library but gk's own, under a name that a host's libgk does not have. An
# RPATH, unlike a RUNPATH, lets Python's own choose the C++ runtime, as a conda Python needs.
set_target_properties(gk PROPERTIES OUTPUT_NAME gk_python)
set_property(TARGET gk PROPERTY VERSION)
set_property(TARGET _native gk_program APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
install(TARGETS _native LIBRARY DESTINATION gk)
install(TARGETS gk LIBRARY DESTINATION gk/lib NAMELINK_SKIP)

set(GK_NOTICES "" CACHE PATH "A folder with the notices of the libraries that the wheel carries")
if(GK_NOTICES)
  install(DIRECTORY ${GK_NOTICES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
endif()

# The program is a process of its own, and has libedit and what that needs beside it.
set_target_properties(gk_program PROPERTIES INSTALL_RPATH "$ORIGIN")
install(TARGETS gk_program RUNTIME_DEPENDENCY_SET carried RUNTIME DESTINATION gk/bin)
install(RUNTIME_DEPENDENCY_SET carried DESTINATION gk/bin
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
