#include "runtime/device/cuda/toolkit.hpp"

#include <filesystem>

#include "runtime/device/system.hpp"

namespace gk::device::cuda {
namespace {

namespace fs = std::filesystem;

/// Where the system's loader finds the library, if it does.
std::string locate_by_loading(const std::string& name, const char* function, int mode) {
    void* const handle = dlopen(name.c_str(), RTLD_LAZY | mode);
    Dl_info found{};
    return handle != nullptr && dladdr(dlsym(handle, function), &found) != 0 ? found.dli_fname : "";
}

}  // namespace

std::string find_toolkit_library(const std::string& name, const char* function,
                                 const std::vector<std::string>& first_folders) {
    if (std::string loaded = locate_by_loading(name, function, RTLD_NOLOAD); !loaded.empty())
        return loaded;
    std::vector<std::string> folders = search_path("LD_LIBRARY_PATH");
    folders.insert(folders.begin(), first_folders.begin(), first_folders.end());
    for (const std::string& root : {environment("CUDA_PATH"), environment("CUDA_HOME"),
                                    environment("CONDA_PREFIX"), std::string("/usr/local/cuda")}) {
        if (!root.empty()) folders.insert(folders.end(), {root + "/lib64", root + "/lib"});
    }
    for (const std::string& folder : folders) {
        std::error_code ignored;
        if (fs::exists(fs::path(folder) / name, ignored)) return fs::path(folder) / name;
    }
    return locate_by_loading(name, function, 0);
}

}  // namespace gk::device::cuda
