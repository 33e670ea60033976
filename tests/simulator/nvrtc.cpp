// NVRTC's entry points, on the host's compiler.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "runtime/device/cpu/host_compiler.hpp"
#include "tests/simulator/image.hpp"
#include "tests/simulator/simulator.hpp"

namespace gk::simulator {

/// Defined by gk_embed.
std::span<const std::pair<std::string_view, std::string_view>> embedded_shim();

namespace {

struct Program {
    std::string source, log, ptx, cubin;
};

std::vector<int> architectures() {
    std::vector<int> known{75, 80, 86, 89, 90};
    std::erase_if(known, [](int each) { return each > settings().newest_nvrtc_architecture; });
    return known;
}

int number_after(const std::string& text, std::string_view mark, int missing) {
    const std::size_t at = text.find(mark);
    return at == std::string::npos ? missing : std::stoi(text.substr(at + mark.size(), 8));
}

/// As comments, the lines by which real PTX names its kernel and waits for the launch before.
std::string entry_lines(const std::string& source, int architecture) {
    const bool waits =
        architecture >= 90 && source.find(" await_earlier_launch();") != std::string::npos;
    constexpr std::string_view mark = "#define gk_kernel ";
    return fmt::format("// {}\n// .visible .entry {}(\n", waits ? "griddepcontrol.wait;" : "",
                       source.starts_with(mark)
                           ? source.substr(mark.size(), source.find('\n') - mark.size())
                           : "gk_kernel");
}

void compile(Program& program, const std::string& target) {
    const int architecture = number_after(target, "_", 0);
    if (std::getenv("GK_TEST_SOURCE_AS_PTX") != nullptr) {
        program.ptx =
            std::string(source_mark) + entry_lines(program.source, architecture) + program.source;
        return;
    }
    const std::string object = compile_object(program.source, architecture);
    for (const bool is_ptx : {false, true}) {
        const ImageHeader header{object.size(), static_cast<std::uint32_t>(architecture), is_ptx};
        (is_ptx ? program.ptx : program.cubin) =
            std::string(reinterpret_cast<const char*>(&header), sizeof header) + object +
            entry_lines(program.source, architecture) + '\0';
    }
}

template <typename T, typename From>
int give(T* to, const From& from) {
    if constexpr (std::is_arithmetic_v<From>) {
        *to = static_cast<T>(from);
    } else {
        std::ranges::copy(from, to);
    }
    return 0;
}

}  // namespace

std::string compile_object(const std::string& source, int architecture) {
    const int cluster = number_after(source, "__cluster_dims__(", 1);
    if (cluster > 1 && architecture < 90) throw std::runtime_error("clusters need sm_90");
    std::string text;
    for (const auto& file : embedded_shim()) text += file.second;
    text += source + fmt::format(
                         "extern \"C\" const SimulatedEntry simulated_entry{{enter<gk::gk_kernel>, "
                         "sizeof(parameter_of(gk::gk_kernel)), {}, {}, SPELLED(gk_kernel)}};",
                         cluster, number_after(source, "__launch_bounds__(", 1024));
    static const device::HostCompiler compiler(
        "g++", {"-O1", "-fwrapv", "-fpermissive", "-UGK_VECTOR_MATH",
                "-fsanitize=kernel-address,alignment", "-Wl,-Bsymbolic"});
    return compiler.compile(text, {}).binary;
}

#define EXPORT extern "C" __attribute__((visibility("default"))) int

EXPORT nvrtcVersion(int* major, int* minor) { return give(major, 13) + give(minor, 0); }
EXPORT nvrtcGetNumSupportedArchs(int* count) { return give(count, architectures().size()); }
EXPORT nvrtcGetSupportedArchs(int* list) { return give(list, architectures()); }

EXPORT nvrtcCreateProgram(Program** program, const char* source, const char* /*name*/,
                          int /*headers*/, const char* const* /*texts*/,
                          const char* const* /*names*/) {
    *program = new Program{source};
    return 0;
}

EXPORT nvrtcDestroyProgram(Program** program) {
    delete *program;
    return 0;
}

EXPORT nvrtcCompileProgram(Program* program, int /*count*/, const char* const* options) {
    try {
        compile(*program, options[0]);
        return 0;
    } catch (const std::exception& error) {
        program->log = error.what();
        return 6;
    }
}

EXPORT nvrtcGetProgramLogSize(Program* program, std::size_t* size) {
    return give(size, program->log.size());
}
EXPORT nvrtcGetProgramLog(Program* program, char* text) { return give(text, program->log); }
EXPORT nvrtcGetPTXSize(Program* program, std::size_t* size) {
    return give(size, program->ptx.size());
}
EXPORT nvrtcGetPTX(Program* program, char* text) { return give(text, program->ptx); }
EXPORT nvrtcGetCUBINSize(Program* program, std::size_t* size) {
    return give(size, program->cubin.size());
}
EXPORT nvrtcGetCUBIN(Program* program, char* text) { return give(text, program->cubin); }

}  // namespace gk::simulator
