#include "runtime/device/cuda/nvrtc.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "runtime/device/cuda/toolkit.hpp"
#include "runtime/device/device.hpp"
#include "runtime/device/system.hpp"
#include "support/stack.hpp"

namespace gk::device {
namespace cuda {
namespace {

namespace fs = std::filesystem;

constexpr int oldest_major = 12;
constexpr int newest_major = 13;
/// NVRTC 13 dropped the GPUs before this.
constexpr int oldest_architecture_of_13 = 75;
constexpr const char* advice =
    "install NVRTC 12 or 13 (the CUDA toolkit, or 'conda install cuda-nvrtc'), or name libnvrtc.so "
    "in GK_NVRTC";

std::string locate(int architecture, int driver_version,
                   const std::vector<std::string>& more_folders) {
    const bool needs_12 = architecture < oldest_architecture_of_13;
    const int newest = driver_version == 0 ? newest_major : driver_version / 1000;
    for (int major = needs_12 ? oldest_major : newest; major >= oldest_major; --major) {
        const std::string name = fmt::format("libnvrtc.so.{}", major);
        if (std::string found = find_toolkit_library(name, "nvrtcVersion", more_folders);
            !found.empty())
            return found;
    }
    if (needs_12) {
        throw Unavailable(fmt::format(
            "no NVRTC 12 was found, and later ones do not compile for sm_{}; install NVRTC 12, or "
            "name its libnvrtc.so in GK_NVRTC",
            architecture));
    }
    throw Unavailable(fmt::format("no NVRTC that suits the driver was found; {}", advice));
}

}  // namespace

struct Nvrtc::Functions {
    using Program = void*;

    Functions(const std::string& path, int architecture) {
        const Library library(path, advice);
        int (*get_version)(int*, int*) = nullptr;
        int (*count_architectures)(int*) = nullptr;
        int (*list_architectures)(int*) = nullptr;
        library.find(get_version, "nvrtcVersion");
        check(get_version(&major, &minor));
        if (major < oldest_major)
            throw Unavailable(fmt::format("NVRTC {}.{} is too old; {}", major, minor, advice));
        library.find(count_architectures, "nvrtcGetNumSupportedArchs");
        library.find(list_architectures, "nvrtcGetSupportedArchs");
        library.find(create, "nvrtcCreateProgram");
        library.find(destroy, "nvrtcDestroyProgram");
        library.find(compile, "nvrtcCompileProgram");
        library.find(log.size, "nvrtcGetProgramLogSize");
        library.find(log.get, "nvrtcGetProgramLog");
        library.find(ptx.size, "nvrtcGetPTXSize");
        library.find(ptx.get, "nvrtcGetPTX");
        library.find(cubin.size, "nvrtcGetCUBINSize");
        library.find(cubin.get, "nvrtcGetCUBIN");
        // NVRTC asks for this by name alone, which fails outside the loader's path unless it is
        // there already.
        const fs::path builtins =
            fs::path(path).parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
        std::ignore = dlopen(builtins.c_str(), RTLD_LAZY | RTLD_LOCAL);

        int count = 0;
        check(count_architectures(&count));
        std::vector<int> known(count);
        check(list_architectures(known.data()));
        std::erase_if(known, [&](int other) { return other > architecture; });
        if (known.empty())
            throw Unavailable(
                fmt::format("NVRTC {}.{} no longer compiles for sm_{}; install NVRTC 12", major,
                            minor, architecture));
        // For a GPU that NVRTC does not know, the driver finishes the PTX of the nearest that it
        // does.
        const int nearest = std::ranges::max(known);
        has_cubin = nearest == architecture;
        options = {fmt::format("--gpu-architecture={}_{}", has_cubin ? "sm" : "compute", nearest),
                   "--std=c++17", "-w", "--modify-stack-limit=false"};
        if (std::pair(major, minor) >= std::pair(12, 4)) options.emplace_back("--minimal");
        if (std::pair(major, minor) >= std::pair(12, 9)) options.emplace_back("--no-cache");
    }

    static void check(int status) {
        if (status != 0) throw Error(fmt::format("NVRTC failed with error {}", status));
    }

    struct Output {
        int (*size)(Program, std::size_t*) = nullptr;
        int (*get)(Program, char*) = nullptr;

        std::string of(Program program) const {
            std::size_t bytes = 0;
            check(size(program, &bytes));
            std::string text(bytes, '\0');
            check(get(program, text.data()));
            return text;
        }
    };

    int major = 0;
    int minor = 0;
    bool has_cubin = false;
    std::vector<std::string> options;
    int (*create)(Program*, const char*, const char*, int, const char* const*,
                  const char* const*) = nullptr;
    int (*destroy)(Program*) = nullptr;
    int (*compile)(Program, int, const char* const*) = nullptr;
    Output log, ptx, cubin;
};

Nvrtc::Nvrtc(int architecture, const Options& options, int driver_version)
    : architecture_(architecture), path_(options.nvrtc_library) {
    if (path_.empty()) path_ = environment("GK_NVRTC");
    if (path_.empty()) path_ = locate(architecture, driver_version, options.nvrtc_folders);
    if (std::error_code ignored; !fs::is_regular_file(path_, ignored))
        throw Unavailable(fmt::format("there is no NVRTC at {}; {}", path_, advice));
    // The file stands for the version, and with it for the options, so a warm cache never loads it.
    identity_ = fmt::format("nvrtc {} sm_{} options 1", file_identity(path_), architecture);
}

Nvrtc::~Nvrtc() = default;

const Nvrtc::Functions& Nvrtc::functions() const {
    const std::scoped_lock lock(loading_);
    if (!functions_) functions_ = std::make_unique<Functions>(path_, architecture_);
    return *functions_;
}

bool Nvrtc::works() const {
    try {
        functions();
        return true;
    } catch (const Error&) {
        return false;
    }
}

std::string Nvrtc::version() const {
    return fmt::format("{}.{}", functions().major, functions().minor);
}

cache::Module Nvrtc::compile(const std::string& source, const StopSignal& /*stop*/) const {
    const Functions& nvrtc = functions();
    Functions::Program program = nullptr;
    Functions::check(nvrtc.create(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
    const std::unique_ptr<Functions::Program, int (*)(Functions::Program*)> owner(&program,
                                                                                  nvrtc.destroy);
    std::vector<const char*> options;
    for (const std::string& option : nvrtc.options) options.push_back(option.c_str());
    // Code for the architecture "90a" runs on sm_90 alone, so only what needs that is built for it.
    // Its instructions come before the first name of a file.
    const std::size_t first_line = source.find("\n#line ");
    if (source.find("wgmma.") < first_line) options[0] = "--gpu-architecture=sm_90a";
    if (first_line != std::string::npos) options.push_back("--generate-line-info");
    const int status = with_ample_stack(
        [&] { return nvrtc.compile(program, static_cast<int>(options.size()), options.data()); });
    if (status != 0) {
        throw Error(fmt::format("NVRTC failed on a generated kernel:\n{:.2000}",
                                nvrtc.log.of(program).c_str()));
    }
    std::string ptx = nvrtc.ptx.of(program);
    if (ptx.ends_with('\0')) ptx.pop_back();
    return {nvrtc.has_cubin ? nvrtc.cubin.of(program) : "", std::move(ptx)};
}

}  // namespace cuda

std::unique_ptr<cache::Compiler> cuda_compiler(int architecture, const Options& options) {
    return std::make_unique<cuda::Nvrtc>(architecture, options, 0);
}

std::string cuda_compiler_version(int architecture) {
    return cuda::Nvrtc(architecture, {}, 0).version();
}

}  // namespace gk::device
