#include <fmt/format.h>

#include <algorithm>

#include "bench/table.hpp"
#include "compiler/driver/dry_run.hpp"
#include "dsl/parser.hpp"
#include "runtime/device/system.hpp"
#include "runtime/session/measure.hpp"
#include "runtime/session/sources.hpp"
#include "support/setting.hpp"

namespace gk::bench {
namespace {

/// A session on the device with nothing compiled but what is in that folder.
std::unique_ptr<runtime::Session> fresh_session(const Settings& settings, const std::string& folder,
                                                const std::string& file) {
    auto session = std::make_unique<runtime::Session>(device::open(
        settings.device, {std::make_shared<cache::ModuleCache>(cache::Options{folder})}));
    session->define(runtime::read_source(file));
    return session;
}

/// Checking, planning, compiling and loading: all that a first call does before it launches.
double first_call_milliseconds(runtime::Session& session, const std::string& kernel,
                               const Arguments& arguments,
                               const std::vector<runtime::Value>& values) {
    runtime::Executor& executor = session.executor();
    // The device's memory pool grows now, so that its growth is not timed.
    executor.allocate(std::array{std::int64_t{1} << 31}, ir::DType::u8);
    std::optional<runtime::Call> call;
    const double total = milliseconds_of([&] {
        call.emplace(session.prepare(kernel, arguments));
        const Setting preparing(executor.only_prepares, !call->reads_back());
        (*call)(values);
    });
    // What it compiles depends on what it reads back, so it has had to run.
    return call->reads_back() ? total - milliseconds_of([&] { (*call)(values); }) : total;
}

double median_milliseconds(const std::function<void()>& work) {
    std::array<double, 51> times{};
    std::ranges::generate(times, [&] { return milliseconds_of(work); });
    std::ranges::sort(times);
    return times[times.size() / 2];
}

}  // namespace

void run_workloads(const Settings& settings) {
    const device::PrivateFolder folder;
    const auto maker = fresh_session(settings, "", "bench/workloads/inputs.gk");
    runtime::Executor& executor = maker->executor();
    const bool on_gpu = executor.device().limits().kind == plan::DeviceLimits::Kind::cuda;
    const double copy_rate = runtime::copy_rate(executor);
    fmt::print("# {}: a copy moves {:.0f} GB/s\n", executor.device().model(), copy_rate / 1e9);
    fmt::print("name\tus\tof_copy_rate\tcold_ms\tfrom_disk_ms\n");

    for (const Workload& workload : read_workloads(settings, on_gpu)) {
        const Arguments arguments = workload.made(*maker);
        std::vector<runtime::Value> values;
        double bytes = 0;
        for (const auto& [name, value] : arguments) bytes += bytes_of(values.emplace_back(value));

        const std::string cache = folder.path(workload.name);
        const double cold = first_call_milliseconds(*fresh_session(settings, cache, workload.file),
                                                    workload.kernel, arguments, values);
        const auto session = fresh_session(settings, cache, workload.file);
        const double from_disk =
            first_call_milliseconds(*session, workload.kernel, arguments, values);
        runtime::Call call = session->prepare(workload.kernel, arguments);
        bytes += bytes_of(call(values));
        const double seconds =
            runtime::seconds_per_call(session->executor().stream(), [&] { call(values); });
        fmt::print("{}\t{:.1f}\t{:.3f}\t{:.1f}\t{:.2f}\n", workload.name, seconds * 1e6,
                   bytes / seconds / copy_rate, cold, from_disk);
        std::ignore = std::fflush(stdout);
    }
}

void run_planning(const Settings& settings) {
    fmt::print("name\tcheck_ms\tplan_ms\tprint_ms\n");
    for (const DescribedCall& workload : described_workloads(settings, true)) {
        check::Module module = runtime::make_module();
        module.add(dsl::parse(workload.source));
        const Arguments& arguments = workload.arguments;
        constexpr auto math = ir::MathMode::standard;
        const driver::Examples examples = runtime::examples_of(arguments);
        driver::PlannedCall planned;
        const double checking = median_milliseconds(
            [&] { driver::check_call(module, workload.kernel, examples, math); });
        const double with_planning = median_milliseconds(
            [&] { planned = driver::plan_call(module, workload.kernel, examples, math, {}); });
        const double printing = median_milliseconds([&] { sources_of(planned); });
        fmt::print("{}\t{:.3f}\t{:.3f}\t{:.3f}\n", workload.name, checking,
                   with_planning - checking, printing);
    }
}

}  // namespace gk::bench
