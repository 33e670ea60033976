# gk_embed(<target> FUNCTION <namespace>::<name> FILES ...) compiles text files into <target>.
# It defines this function, which a header of the target declares:
#
#   std::span<const std::pair<std::string_view, std::string_view>> name();
#
# Each pair is a file's name, without its folder, and its text, in the order given.
function(gk_embed target)
  cmake_parse_arguments(PARSE_ARGV 1 embed "" "FUNCTION" "FILES")
  string(MAKE_C_IDENTIFIER "${embed_FUNCTION}" stem)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp)
  set(paths)
  foreach(file IN LISTS embed_FILES)
    cmake_path(ABSOLUTE_PATH file)
    list(APPEND paths ${file})
  endforeach()
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed_files.cmake)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${embed_FUNCTION} "-DFILES=${paths}" -DOUTPUT=${output}
            -P ${script}
    DEPENDS ${paths} ${script}
    COMMENT "Embedding the files of ${embed_FUNCTION}"
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
