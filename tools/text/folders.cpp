#include "tools/text/folders.hpp"

#include <algorithm>
#include <filesystem>

namespace gk::tools {

std::vector<std::string> scripts_in(const std::string& folder) {
    namespace fs = std::filesystem;
    std::vector<std::string> paths;
    std::error_code error;
    for (fs::recursive_directory_iterator
             entry(folder, fs::directory_options::skip_permission_denied, error),
         end;
         !error && entry != end; entry.increment(error)) {
        std::error_code gone;
        if (entry->path().filename().string().starts_with('.')) {
            entry.disable_recursion_pending();
        } else if (entry->path().extension() == ".gk" && entry->is_regular_file(gone)) {
            paths.push_back(entry->path());
        }
    }
    std::ranges::sort(paths);
    return paths;
}

}  // namespace gk::tools
