# Each library comes from the system where it is installed, and otherwise from a pinned release.
include(FetchContent)
find_package(PkgConfig QUIET)
find_package(Threads REQUIRED)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)

# gk_dependency(<package> <git repository> <tag> [<find_package argument>...])
macro(gk_dependency package repository tag)
  FetchContent_Declare(${package}
    GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM FIND_PACKAGE_ARGS ${ARGN})
  FetchContent_MakeAvailable(${package})
endmacro()

# gk_c_dependency(<pkg-config name> <its own target> <git repository> <tag> <folder of CMakeLists>)
# gives the target gk_<pkg-config name>, for a C library that has no usable CMake package.
macro(gk_c_dependency name target repository tag folder)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(system_${name} QUIET IMPORTED_TARGET ${name})
  endif()
  add_library(gk_${name} INTERFACE)
  if(system_${name}_FOUND)
    target_link_libraries(gk_${name} INTERFACE PkgConfig::system_${name})
  else()
    FetchContent_Declare(${name}
      GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM SOURCE_SUBDIR ${folder})
    FetchContent_MakeAvailable(${name})
    target_link_libraries(gk_${name} INTERFACE ${target})
  endif()
endmacro()

set(BUILD_SHARED_LIBS OFF)
foreach(extra BUILD_TOOLS BUILD_REGRESS BUILD_OSSFUZZ BUILD_EXAMPLES BUILD_DOC PNG_SHARED PNG_TESTS
              PNG_TOOLS XXHASH_BUILD_XXHSUM)
  set(${extra} OFF)
endforeach()

gk_dependency(fmt https://github.com/fmtlib/fmt.git 10.2.1 9)
gk_dependency(pegtl https://github.com/taocpp/PEGTL.git 3.2.7 3.2)
gk_dependency(FastFloat https://github.com/fastfloat/fast_float.git v6.1.6)
gk_dependency(CLI11 https://github.com/CLIUtils/CLI11.git v2.4.2 2.1)
set(BUILD_MOCK OFF)
gk_dependency(dlpack https://github.com/dmlc/dlpack.git v0.8)
gk_c_dependency(libxxhash xxhash https://github.com/Cyan4973/xxHash.git v0.8.2 cmake_unofficial)
gk_c_dependency(libzip zip https://github.com/nih-at/libzip.git v1.10.1 .)
gk_c_dependency(libpng png_static https://github.com/pnggroup/libpng.git v1.6.43 .)
# libedit builds with autotools.
if(PKG_CONFIG_FOUND)
  pkg_check_modules(system_libedit QUIET IMPORTED_TARGET libedit)
endif()
add_library(gk_libedit INTERFACE)
if(system_libedit_FOUND)
  target_link_libraries(gk_libedit INTERFACE PkgConfig::system_libedit)
else()
  include(ExternalProject)
  set(libedit_prefix ${gk_BINARY_DIR}/libedit)
  ExternalProject_Add(libedit_release
    URL https://thrysoee.dk/editline/libedit-20240808-3.1.tar.gz DOWNLOAD_EXTRACT_TIMESTAMP ON
    PREFIX ${libedit_prefix} EXCLUDE_FROM_ALL ON BUILD_BYPRODUCTS ${libedit_prefix}/lib/libedit.a
    CONFIGURE_COMMAND <SOURCE_DIR>/configure --prefix=<INSTALL_DIR> --disable-shared --with-pic)
  add_dependencies(gk_libedit libedit_release)
  target_include_directories(gk_libedit SYSTEM INTERFACE ${libedit_prefix}/include)
  target_link_libraries(gk_libedit INTERFACE ${libedit_prefix}/lib/libedit.a tinfo)
endif()

if(GK_BUILD_TESTS)
  gk_dependency(doctest https://github.com/doctest/doctest.git v2.4.12 2.4)
endif()
