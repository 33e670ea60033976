# Each library comes from the system where it is installed, and otherwise from a pinned release.
include(FetchContent)
find_package(PkgConfig QUIET)
find_package(Threads REQUIRED)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)

# gk_fetch(<name> <Debian's package> <FetchContent option>...)
macro(gk_fetch name debian)
  message(STATUS "Getting ${name}. If that fails, install ${debian}.")
  FetchContent_Declare(${name} ${ARGN})
  FetchContent_MakeAvailable(${name})
endmacro()

# gk_dependency(<package> <Debian's package> <git repository> <tag> [<find_package argument>...])
macro(gk_dependency package debian repository tag)
  gk_fetch(${package} ${debian}
    GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM FIND_PACKAGE_ARGS ${ARGN})
endmacro()

# gk_private_library(<name> <header> <its own target> <git repository> <tag> <folder of CMakeLists>
#                    <static library>...)
# gives the target gk_<name>. It is linked statically, and libgk.so then hides it. A shared library
# would take the place of any other version that the host loads later under the same name.
macro(gk_private_library name header target repository tag folder)
  find_path(gk_${name}_headers ${header})
  set(found)
  foreach(file ${ARGN})
    find_library(gk_file_${file} ${file})
    list(APPEND found ${gk_file_${file}})
  endforeach()
  add_library(gk_${name} INTERFACE)
  if(gk_${name}_headers AND NOT found MATCHES "NOTFOUND")
    target_include_directories(gk_${name} SYSTEM INTERFACE ${gk_${name}_headers})
    target_link_libraries(gk_${name} INTERFACE ${found} gk_near_streams)
  else()
    gk_fetch(${name} ${name}-dev
      GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM SOURCE_SUBDIR ${folder})
    target_link_libraries(gk_${name} INTERFACE ${target})
  endif()
endmacro()

add_library(gk_near_streams STATIC ${CMAKE_CURRENT_LIST_DIR}/near_streams.cpp)
set(is_shared $<STREQUAL:$<TARGET_PROPERTY:TYPE>,SHARED_LIBRARY>)
foreach(stream stdin stdout stderr)
  target_link_options(gk_near_streams INTERFACE $<${is_shared}:LINKER:--wrap=${stream}>)
endforeach()

set(BUILD_SHARED_LIBS OFF)
foreach(extra PNG_SHARED PNG_TESTS PNG_TOOLS XXHASH_BUILD_XXHSUM)
  set(${extra} OFF)
endforeach()
# libarchive would link each shared library that it finds. An .npz needs only zlib.
foreach(extra ACL BZip2 CAT CPIO EXPAT INSTALL LIBB2 LIBXML2 LZ4 LZMA OPENSSL PCRE2POSIX PCREPOSIX TAR
              TEST UNZIP WERROR XATTR ZSTD)
  set(ENABLE_${extra} OFF)
endforeach()
set(ZLIB_USE_STATIC_LIBS ON)

gk_dependency(fmt libfmt-dev https://github.com/fmtlib/fmt.git 10.2.1 9)
# libgk.so needs only the C and C++ runtimes, and a system's fmt is shared. Its header-only form
# costs five seconds a source file, so version 9, which Debian and Ubuntu have, is compiled once.
if(fmt_VERSION MATCHES "^9")
  add_library(gk_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_9.cpp)
  target_include_directories(gk_fmt SYSTEM PUBLIC
    $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_features(gk_fmt PRIVATE cxx_std_20)
else()
  add_library(gk_fmt INTERFACE)
  target_link_libraries(gk_fmt INTERFACE fmt::fmt-header-only)
endif()
gk_dependency(pegtl tao-pegtl-dev https://github.com/taocpp/PEGTL.git 3.2.7 3.2)
gk_dependency(FastFloat libfast-float-dev https://github.com/fastfloat/fast_float.git v6.1.6)
gk_dependency(CLI11 libcli11-dev https://github.com/CLIUtils/CLI11.git v2.4.2 2.1)
gk_dependency(nlohmann_json nlohmann-json3-dev https://github.com/nlohmann/json.git v3.11.3 3.11)
set(BUILD_MOCK OFF)
gk_dependency(dlpack libdlpack-dev https://github.com/dmlc/dlpack.git v0.8)
gk_private_library(libxxhash xxhash.h xxhash https://github.com/Cyan4973/xxHash.git v0.8.2
  cmake_unofficial libxxhash.a)
gk_private_library(libpng png.h png_static https://github.com/pnggroup/libpng.git v1.6.43 .
  libpng16.a libz.a)
gk_private_library(libarchive archive.h archive_static https://github.com/libarchive/libarchive.git
  v3.7.7 . libarchive.a libnettle.a liblzma.a libbz2.a libzstd.a libz.a)
# This drops its formats other than zip, which need libxml2 and more.
target_link_options(gk_libarchive INTERFACE LINKER:--gc-sections)
if(libarchive_SOURCE_DIR)
  target_include_directories(gk_libarchive SYSTEM INTERFACE ${libarchive_SOURCE_DIR}/libarchive)
endif()

# gk_files(<variable> <name> <Debian's package> <file> <folders on the system> <folder in the release>
#          <FetchContent option>...)
# sets the variable to the folder that holds the file.
function(gk_files variable name debian file installed fetched)
  find_path(gk_${name}_folder ${file} PATH_SUFFIXES ${installed} PATHS ${CMAKE_SYSTEM_PREFIX_PATH})
  if(gk_${name}_folder)
    set(${variable} ${gk_${name}_folder} PARENT_SCOPE)
  else()
    gk_fetch(${name} ${debian} ${ARGN} SOURCE_SUBDIR not_built)
    set(${variable} ${${name}_SOURCE_DIR}/${fetched} PARENT_SCOPE)
  endif()
endfunction()

# Pictures are drawn by Anti-Grain Geometry, with letters that stb reads from a font. All three are
# compiled in.
gk_files(agg_headers agg libagg-dev agg_basics.h agg2 agg-src/include
  GIT_REPOSITORY https://github.com/ghaerr/agg-2.6.git GIT_TAG a6a27f6db38d7304f216ec4bc75fcf9d15099db7)
if(gk_agg_folder)
  find_library(gk_file_agg NAMES libagg_pic.a libagg.a REQUIRED)
  add_library(gk_agg INTERFACE)
  target_link_libraries(gk_agg INTERFACE ${gk_file_agg})
else()
  add_library(gk_agg STATIC ${agg_headers}/../src/agg_curves.cpp ${agg_headers}/../src/agg_vcgen_stroke.cpp)
  target_include_directories(gk_agg SYSTEM PRIVATE ${agg_headers})
endif()
target_include_directories(gk_agg SYSTEM INTERFACE ${agg_headers})
gk_files(stb_headers stb libstb-dev stb_truetype.h stb .
  GIT_REPOSITORY https://github.com/nothings/stb.git GIT_TAG 1384715b11ce74ea43908782bda237cd2b0545a2)
add_library(gk_stb INTERFACE)
target_include_directories(gk_stb SYSTEM INTERFACE ${stb_headers})
gk_files(font_folder dejavu fonts-dejavu-core DejaVuSans.ttf share/fonts/truetype/dejavu ttf
  URL https://github.com/dejavu-fonts/dejavu-fonts/releases/download/version_2_37/dejavu-sans-ttf-2.37.zip
  URL_HASH SHA256=5c6e497a2f36552cb5ffb112c413a6af39c0f3c47653662b90b4fa6499822fd7
  DOWNLOAD_EXTRACT_TIMESTAMP ON)
set(gk_font_file ${font_folder}/DejaVuSans.ttf)

# pocketfft is one header, which Debian has only among Gemmi's.
gk_files(pocketfft_headers pocketfft gemmi-dev pocketfft_hdronly.h "pocketfft;gemmi/third_party" .
  GIT_REPOSITORY https://github.com/mreineck/pocketfft.git GIT_TAG release_for_eigen GIT_SHALLOW ON)
add_library(gk_pocketfft INTERFACE)
target_include_directories(gk_pocketfft SYSTEM INTERFACE ${pocketfft_headers})
# Its copies differ in whether they keep their tables, and gk has threads of its own.
target_compile_definitions(gk_pocketfft INTERFACE POCKETFFT_CACHE_SIZE=16 POCKETFFT_NO_MULTITHREADING)

# Only the program links libedit, which builds with autotools.
if(PKG_CONFIG_FOUND)
  pkg_check_modules(system_libedit QUIET IMPORTED_TARGET libedit)
endif()
add_library(gk_libedit INTERFACE)
if(system_libedit_FOUND)
  target_link_libraries(gk_libedit INTERFACE PkgConfig::system_libedit)
else()
  message(STATUS "The build will fetch libedit. If that fails, install libedit-dev.")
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
  gk_dependency(doctest doctest-dev https://github.com/doctest/doctest.git v2.4.12 2.4)
endif()
