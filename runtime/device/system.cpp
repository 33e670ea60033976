#include "runtime/device/system.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace gk::device {

OutOfMemory::OutOfMemory(std::size_t bytes)
    : Error(fmt::format("out of memory: the device has no room for {} bytes ({:.2f} GB)", bytes,
                        static_cast<double>(bytes) / 1e9)),
      bytes_(bytes) {}

std::string environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::vector<std::string> search_path(const char* name) {
    std::vector<std::string> folders;
    std::istringstream list(environment(name));
    for (std::string folder; std::getline(list, folder, ':');) {
        if (!folder.empty()) folders.push_back(folder);
    }
    return folders;
}

std::string file_identity(const std::string& path) {
    namespace fs = std::filesystem;
    return fmt::format("{} {} {}", fs::canonical(path).string(), fs::file_size(path),
                       fs::last_write_time(path).time_since_epoch().count());
}

PrivateFolder::PrivateFolder()
    : path_(std::filesystem::absolute(environment("TMPDIR").empty() ? "/tmp"
                                                                    : environment("TMPDIR")) /
            "gk-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr)
        throw Error(fmt::format("cannot make a folder such as {}: {}; set TMPDIR", path_,
                                std::strerror(errno)));
}

PrivateFolder::~PrivateFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string PrivateFolder::write(const std::string& name, std::string_view contents) const {
    std::ofstream file(path(name), std::ios::binary);
    if (!file.write(contents.data(), std::ssize(contents)).flush())
        throw Error(
            fmt::format("cannot write {}: {}; set TMPDIR", path(name), std::strerror(errno)));
    return path(name);
}

std::string PrivateFolder::read(const std::string& name) const {
    std::ostringstream contents;
    contents << std::ifstream(path(name), std::ios::binary).rdbuf();
    return std::move(contents).str();
}

Library::Library(const std::string& path, std::string advice)
    : handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)),
      path_(path),
      advice_(std::move(advice)) {
    if (handle_ == nullptr) throw Unavailable(fmt::format("{}; {}", dlerror(), advice_));
}

void* Library::address_of(const char* name) const {
    void* const address = dlsym(handle_, name);
    if (address == nullptr)
        throw Unavailable(fmt::format("{} is too old, for it lacks {}; {}", path_, name, advice_));
    return address;
}

}  // namespace gk::device
