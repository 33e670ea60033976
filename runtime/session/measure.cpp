#include "runtime/session/measure.hpp"

#include <algorithm>
#include <chrono>

namespace gk::runtime {
namespace {

double mean_seconds(device::Stream& stream, const std::function<void()>& call, int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    stream.synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

}  // namespace

double seconds_per_call(device::Stream& stream, const std::function<void()>& call, int batch) {
    mean_seconds(stream, call, 1);
    const double once = mean_seconds(stream, call, 1);
    const int calls = once < 50e-6 ? 100 * batch : once < 0.01 ? batch : 1;
    std::array<double, 5> batches{};
    for (double& seconds : batches) seconds = mean_seconds(stream, call, calls);
    std::ranges::sort(batches);
    return batches[batches.size() / 2];
}

double copy_rate(Executor& executor) {
    const bool on_gpu = executor.device().limits().kind == plan::DeviceLimits::Kind::cuda;
    const std::array<std::int64_t, 1> bytes{on_gpu ? 1 << 30 : 1 << 28};
    const Datum from = executor.allocate(bytes, ir::DType::u8);
    const Datum to = executor.allocate(bytes, ir::DType::u8);
    device::Stream& stream = executor.stream();
    stream.clear(from.data(), bytes[0]);
    return 2.0 * static_cast<double>(bytes[0]) /
           seconds_per_call(stream, [&] { stream.copy(to.data(), from.data(), bytes[0]); });
}

}  // namespace gk::runtime
