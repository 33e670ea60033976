# The build step of gk_embed: writes OUTPUT, in which FUNCTION returns the names and texts of FILES.
string(REGEX MATCH "^(.+)::([^:]+)$" _ "${FUNCTION}")
set(namespace ${CMAKE_MATCH_1})
set(function ${CMAKE_MATCH_2})

set(entries "")
foreach(path IN LISTS FILES)
  get_filename_component(name "${path}" NAME)
  file(READ "${path}" text)
  string(APPEND entries "        {\"${name}\", R\"gk_embedded(${text})gk_embedded\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include <span>
#include <string_view>
#include <utility>

namespace ${namespace} {

std::span<const std::pair<std::string_view, std::string_view>> ${function}() {
    static constexpr std::pair<std::string_view, std::string_view> files[] = {
${entries}    };
    return files;
}

}  // namespace ${namespace}
")
