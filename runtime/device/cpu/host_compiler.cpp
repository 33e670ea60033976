#include "runtime/device/cpu/host_compiler.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "runtime/device/cpu/command.hpp"
#include "runtime/device/system.hpp"

namespace gk::device {
namespace {

namespace fs = std::filesystem;

std::string find_compiler(const std::string& wanted) {
    const std::vector<std::string> names =
        wanted.empty() ? std::vector<std::string>{"g++", "c++", "clang++"} : std::vector{wanted};
    for (const std::string& name : names) {
        for (const std::string& folder : name.find('/') == std::string::npos
                                             ? search_path("PATH")
                                             : std::vector<std::string>{"."}) {
            const fs::path path = fs::path(folder) / name;
            if (access(path.c_str(), X_OK) == 0 && !fs::is_directory(path))
                return fs::absolute(path);
        }
    }
    throw Unavailable(
        fmt::format("the CPU device needs a C++ compiler, and {} was not found; install g++ "
                    "(apt install g++), or name one in GK_CXX",
                    names[0]));
}

/// The process's own library of vector functions, if it has all that math.cuh declares. The
/// compiler's may be older, as in conda's sysroot, and then the linker would leave it out.
std::string vector_math_library() {
#if defined(__x86_64__) && defined(__GLIBC__)
    const std::unique_ptr<void, int (*)(void*)> library(dlopen("libmvec.so.1", RTLD_LAZY), dlclose);
    // tanh came with the last of them, in glibc 2.35.
    if (Dl_info found{}; library && dladdr(dlsym(library.get(), "_ZGVbN2v_tanh"), &found) != 0)
        return found.dli_fname;
#endif
    return {};
}

}  // namespace

std::string cpu_fact(std::string_view label) {
    std::ifstream facts("/proc/cpuinfo");
    for (std::string line; std::getline(facts, line);) {
        if (line.starts_with(label)) return line.substr(std::min(line.find(':') + 2, line.size()));
    }
    return {};
}

HostCompiler::HostCompiler(std::string wanted, std::vector<std::string> more_options)
    : wanted_(wanted.empty() ? environment("GK_CXX") : std::move(wanted)),
      options_{"-std=c++17",
               "-O2",
               "-march=native",
               "-fopenmp-simd",
               "-ffp-contract=off",
               "-fno-math-errno",
               "-fno-trapping-math",
               "-fno-strict-aliasing",
               "-fno-exceptions",
               "-w",
               "-pipe",
               "-fPIC",
               "-shared",
               "-nostdlib"} {
#if defined(__x86_64__)
    options_.emplace_back("-mprefer-vector-width=512");
#endif
    if (std::string vector_math = vector_math_library(); !vector_math.empty()) {
        options_.emplace_back("-DGK_VECTOR_MATH");
        libraries_.insert(libraries_.begin(), std::move(vector_math));
    }
    options_.insert(options_.end(), more_options.begin(), more_options.end());
    identity_ =
        fmt::format("{} {} {} {} {} {}", wanted_.empty() ? "the system's" : file_identity(path()),
                    fmt::join(options_, " "), fmt::join(libraries_, " "), cpu_fact("model name"),
                    cpu_fact("flags"), cpu_fact("Features"));
}

std::string HostCompiler::path() const { return find_compiler(wanted_); }

/// It is asked, for its name may be that of ccache or of a script.
bool HostCompiler::is_gcc() const {
    if (family_ == Family::unknown) {
        const PrivateFolder folder;
        if (!run_command({path(), "--version"}, folder.path("log"))) return false;
        const bool is_gnu =
            folder.read("log").find("Free Software Foundation") != std::string::npos;
        family_ = is_gnu ? Family::gcc : Family::other;
    }
    return family_ == Family::gcc;
}

cache::Module HostCompiler::compile(const std::string& source, const StopSignal& stop) const {
    const PrivateFolder folder;
    std::vector<std::string> command{path()};
    command.insert(command.end(), options_.begin(), options_.end());
    // GCC would move work into a choice's branches, and then fail to vectorise the loop.
    if (is_gcc()) command.insert(command.end(), {"-fno-tree-sink", "-fno-tree-pre"});
    command.insert(command.end(),
                   {folder.write("kernel.cpp", source), "-o", folder.path("kernel.so")});
    command.insert(command.end(), libraries_.begin(), libraries_.end());
    const bool succeeded = run_command(command, folder.path("log"), stop);
    cache::Module module{folder.read("kernel.so")};
    if (!succeeded || module.binary.empty())
        throw Error(
            fmt::format("{} failed on a generated kernel:\n{:.2000}", path(), folder.read("log")));
    return module;
}

SharedObject::SharedObject(const std::string& image) {
    const PrivateFolder folder;
    handle_ = dlopen(folder.write("kernel.so", image).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr)
        throw Error(fmt::format(
            "cannot load a compiled kernel: {}; TMPDIR must allow programs to run", dlerror()));
}

SharedObject::~SharedObject() { dlclose(handle_); }

void* SharedObject::symbol(const char* name) const {
    void* const address = dlsym(handle_, name);
    if (address == nullptr) throw Error(fmt::format("a compiled kernel lacks {}", name));
    return address;
}

}  // namespace gk::device
