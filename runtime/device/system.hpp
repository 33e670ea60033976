// What both devices need of the operating system.
#pragma once

#include <dlfcn.h>

#include <memory>
#include <string>
#include <vector>

#include "runtime/device/error.hpp"

namespace gk::device {

/// The variable's value, or nothing.
std::string environment(const char* name);
/// The folders of a variable such as PATH.
std::vector<std::string> search_path(const char* name);
/// The file's real path, size and time, which change when a tool is replaced.
std::string file_identity(const std::string& path);

/// A temporary folder that only this user can enter, removed with all in it.
class PrivateFolder {
public:
    PrivateFolder();
    ~PrivateFolder();
    PrivateFolder(const PrivateFolder&) = delete;
    PrivateFolder& operator=(const PrivateFolder&) = delete;

    [[nodiscard]] std::string path(const std::string& name) const { return path_ + "/" + name; }
    /// Returns the file's path.
    std::string write(const std::string& name, std::string_view contents) const;
    [[nodiscard]] std::string read(const std::string& name) const;

private:
    std::string path_;
};

/// A shared library that stays loaded: the driver and NVRTC cannot be unloaded safely.
class Library {
public:
    /// Throws `Unavailable` with the loader's reason and then `advice`.
    Library(const std::string& path, std::string advice);

    template <typename Function>
    void find(Function*& function, const char* name) const {
        function = reinterpret_cast<Function*>(address_of(name));
    }

private:
    [[nodiscard]] void* address_of(const char* name) const;

    void* handle_;
    std::string path_;
    std::string advice_;
};

}  // namespace gk::device
