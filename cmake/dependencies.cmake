# Each library comes from the system where it is installed, and otherwise from a pinned release.
include(FetchContent)

# gk_dependency(<package> <git repository> <tag> [<find_package argument>...])
macro(gk_dependency package repository tag)
  FetchContent_Declare(${package}
    GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM FIND_PACKAGE_ARGS ${ARGN})
  FetchContent_MakeAvailable(${package})
endmacro()

set(CMAKE_POSITION_INDEPENDENT_CODE ON)

gk_dependency(fmt https://github.com/fmtlib/fmt.git 10.2.1 9)
gk_dependency(pegtl https://github.com/taocpp/PEGTL.git 3.2.7 3.2)
gk_dependency(FastFloat https://github.com/fastfloat/fast_float.git v6.1.6)
if(GK_BUILD_TESTS)
  gk_dependency(doctest https://github.com/doctest/doctest.git v2.4.12 2.4)
endif()
