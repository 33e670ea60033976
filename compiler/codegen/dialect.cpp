#include "compiler/codegen/dialect.hpp"

#include <fmt/core.h>

namespace gk::codegen {
namespace {

using program::Routine;

std::string cuda_signature(const Routine& routine) {
    const std::string cluster =
        routine.cluster > 1 ? fmt::format("__cluster_dims__({}, 1, 1) ", routine.cluster) : "";
    const std::string resident =
        routine.resident_blocks > 0 ? fmt::format(", {}", routine.resident_blocks) : "";
    return fmt::format("__global__ void {}__launch_bounds__({}{}) gk_kernel(const Args{} args)",
                       cluster, routine.threads, resident, routine.is_indirect ? "*" : "");
}

std::string cuda_must_stop(const Routine& routine, const std::string& /*work*/) {
    return fmt::format("must_stop(passes, {})", routine[routine.faults.value().record].name);
}

std::string cpu_signature(const Routine& /*routine*/) {
    return "void gk_kernel(const Args* args, i64 task, bool (*poll)(const void*), const void* "
           "signal)";
}

std::string cpu_must_stop(const Routine& /*routine*/, const std::string& work) {
    return fmt::format("stop.must_stop({})", work);
}

constexpr Dialect cuda{.signature = cuda_signature,
                       .opening = "await_earlier_launch();",
                       .block = "blockIdx.x",
                       .unroll = "#pragma unroll",
                       .stop_counter = "int passes = 0;",
                       .must_stop = cuda_must_stop};

constexpr Dialect cpu{.signature = cpu_signature,
                      .block = "task",
                      .unroll = "#pragma GCC unroll",
                      .stop_counter = "StopCheck stop(poll, signal);",
                      .must_stop = cpu_must_stop};

}  // namespace

const Dialect& dialect_of(program::Machine machine) {
    return machine == program::Machine::gpu ? cuda : cpu;
}

}  // namespace gk::codegen
