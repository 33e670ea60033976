// NVTX has no library of its own. A profiler names its library in the environment, and that writes
// its functions into tables which each user of NVTX offers. These are the tables of version 3.
#include "runtime/device/profiler.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstdlib>

namespace gk::device {
namespace {

using Function = void (*)();

constexpr std::uint32_t nvtx_version = 3;
constexpr std::uint32_t table_of_callbacks = 1;
constexpr std::uint32_t table_of_version = 3;
constexpr int core_module = 1;
constexpr int domains_module = 5;
constexpr std::size_t range_push = 9;
constexpr std::size_t range_pop = 11;

/// The places for one module's functions, from number 1 on, which a profiler may keep and write.
struct Module {
    static constexpr unsigned size = 16;

    Module() {
        for (unsigned i = 1; i < size; ++i) places[i] = &functions[i];
    }

    std::array<Function, size> functions{};
    std::array<Function*, size + 1> places{};
};

Module& module_numbered(int number) {
    static Module core;
    static Module domains;
    return number == core_module ? core : domains;
}

int give_module(int number, Function*** places, unsigned* size) {
    if (number != core_module && number != domains_module) return 0;
    if (places != nullptr) *places = module_numbered(number).places.data();
    if (size != nullptr) *size = Module::size;
    return 1;
}

struct CallbackTable {
    std::size_t bytes = sizeof(CallbackTable);
    decltype(&give_module) give = give_module;
};

struct VersionTable {
    std::size_t bytes = sizeof(VersionTable);
    std::uint32_t version = nvtx_version;
    std::uint32_t reserved = 0;
    void (*hear_version)(std::uint32_t) = [](std::uint32_t /*of_profiler*/) {};
};

const void* give_table(std::uint32_t number) {
    static constexpr CallbackTable callbacks;
    static constexpr VersionTable version;
    if (number == table_of_callbacks) return &callbacks;
    return number == table_of_version ? &version : nullptr;
}

/// The library stays loaded, as the profiler expects.
bool attach() {
    const char* const path = secure_getenv("NVTX_INJECTION64_PATH");
    void* const library = path != nullptr && *path != '\0' ? dlopen(path, RTLD_LAZY) : nullptr;
    if (library == nullptr) return false;
    const auto initialise = reinterpret_cast<int (*)(decltype(&give_table))>(
        dlsym(library, "InitializeInjectionNvtx2"));
    return initialise != nullptr && initialise(give_table) != 0;
}

}  // namespace

bool is_profiled() {
    static const bool is_attached = attach();
    return is_attached;
}

void ProfilerRange::push(const std::string& name) {
    const Function function = module_numbered(core_module).functions[range_push];
    is_open_ = function != nullptr && !name.empty();
    if (is_open_) reinterpret_cast<int (*)(const char*)>(function)(name.c_str());
}

ProfilerRange::~ProfilerRange() {
    if (!is_open_) return;
    if (const Function function = module_numbered(core_module).functions[range_pop])
        reinterpret_cast<int (*)()>(function)();
}

}  // namespace gk::device
