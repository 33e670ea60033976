#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <gk/gk.hpp>
#include <map>

#include "bench/bench.hpp"
#include "runtime/device/cuda/context.hpp"

namespace gk::bench {
namespace {

constexpr const char* empty_kernel =
    ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry nothing(.param .align 8 .b8 "
    "arguments[32]) { ret; }\n";

}  // namespace

void run_overhead(const Settings& settings) {
    constexpr int calls = 2000;
    constexpr std::size_t batches_each = 21;
    const Context context({.device = settings.device == "auto" ? "cuda" : settings.device});
    const Kernel saxpy = context.formula("a * x + y", {"a", "x", "y"});
    const auto [x, y, z] = context.eval("ones(1024), ones(1024), ones(1024)").unpack<3>();

    const device::cuda::Driver driver("");
    const device::cuda::Context gpu(driver,
                                    std::stoi(context.device().substr(std::strlen("cuda:"))));
    const device::cuda::Owned module =
        gpu.own("load a kernel", driver.module_unload, driver.module_load, empty_kernel);
    void* function = nullptr;
    gpu.call("find a kernel", driver.module_function, &function, module.get(), "nothing");
    std::array<std::byte, 32> arguments{};
    void* parameter = arguments.data();
    void* const stream = context.stream();

    const std::map<std::string, std::function<void()>> ways{
        {"cuLaunchKernel of an empty kernel",
         [&] {
             driver.check(
                 driver.launch(function, 1, 1, 1, 256, 1, 1, 0, stream, &parameter, nullptr),
                 "launch");
         }},
        {"launch", [&, &x = x, &y = y, &z = z] { saxpy.launch({2.5, x, y}, {z}); }},
        {"with its output allocated", [&, &x = x, &y = y] { saxpy(2.5, x, y); }}};
    // The ways take turns, so that a change of clock speed meets them all.
    std::map<std::string, std::vector<double>> batches;
    const auto measure = [&] {
        for (std::size_t batch = 0; batch < batches_each; ++batch) {
            for (const auto& way : ways) {
                batches[way.first].push_back(milliseconds_of([&] {
                    for (int call = 0; call < calls; ++call) way.second();
                    context.synchronize();
                }));
            }
        }
        return 0;
    };
    // A raw launch needs the context to be current already.
    gpu.call("time launches", +[](const decltype(measure)* work) { return (*work)(); }, &measure);
    fmt::print("name\tus\n");
    for (auto& [name, times] : batches) {
        std::ranges::sort(times);
        fmt::print("{}\t{:.2f}\n", name, times[batches_each / 2] * 1e3 / calls);
    }
}

}  // namespace gk::bench
