#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "bench/bench.hpp"
#include "compiler/driver/dry_run.hpp"
#include "dsl/parser.hpp"
#include "runtime/device/system.hpp"
#include "runtime/io/io.hpp"
#include "runtime/session/measure.hpp"
#include "runtime/session/sources.hpp"
#include "runtime/session/words.hpp"

namespace gk::bench {
namespace {

std::vector<std::string> split(const std::string& text, char separator) {
    std::vector<std::string> parts;
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
    return parts;
}

struct Workload {
    std::string name;
    std::string kernel;
    /// Each is a number, or is written as "normal:f32[64,3]".
    std::vector<std::string> arguments;
};

std::vector<Workload> chosen_workloads(const Settings& settings, bool on_gpu) {
    std::vector<Workload> workloads;
    const std::vector<std::string> lines = split(io::read_file(settings.workloads + ".tsv"), '\n');
    for (const std::string& line : std::span(lines).subspan(1)) {
        const std::vector<std::string> cells = split(line, '\t');
        if (settings.wants(cells[0]))
            workloads.push_back({cells[0], cells[1], split(cells[on_gpu ? 3 : 4], ' ')});
    }
    return workloads;
}

/// The expression that makes an array.
std::string maker_of(const std::string& argument, std::size_t seed) {
    const std::size_t colon = argument.find(':');
    const std::size_t bracket = argument.find('[');
    const std::string type = argument.substr(colon + 1, bracket - colon - 1);
    const std::string shape = argument.substr(bracket);
    if (argument.starts_with("labels"))
        return fmt::format("{}(uniform({}, seed={}) * 1000)", type, shape, seed);
    // As in "keys-1000" and "skewed_offsets-1000", whose number is the keys' limit or the last
    // offset.
    if (const std::size_t dash = argument.find('-'); dash < colon) {
        const std::string fractions = argument.find("keys") < dash
                                          ? fmt::format("f64(uniform({}, seed={}))", shape, seed)
                                          : fmt::format("linspace(0, 1, {}[0], dtype=f64)", shape);
        return fmt::format("{}({} ** {} * {})", type, fractions,
                           argument.starts_with("skewed") ? 16 : 1,
                           argument.substr(dash + 1, colon - dash - 1));
    }
    if (argument.starts_with("positive"))
        return fmt::format("{}(1 + uniform({}, seed={}))", type, shape, seed);
    return fmt::format("{}({}({}, seed={}))", type, argument.substr(0, colon), shape, seed);
}

/// The argument without its elements.
runtime::Value described(const std::string& argument) {
    if (const auto number = runtime::parse_scalar(argument)) return runtime::Value::number(*number);
    return runtime::described_array(argument.substr(argument.find(':') + 1));
}

/// A session on the device with nothing compiled but what is in that folder.
std::unique_ptr<runtime::Session> fresh_session(const Settings& settings,
                                                const std::string& folder) {
    auto session = std::make_unique<runtime::Session>(device::open(
        settings.device, {std::make_shared<cache::ModuleCache>(cache::Options{folder})}));
    session->define(runtime::read_source(settings.workloads + ".gk"));
    return session;
}

/// Checking, planning, compiling and loading: all that a first call does before it launches.
double first_call_milliseconds(runtime::Session& session, const std::string& kernel,
                               const Arguments& arguments,
                               const std::vector<runtime::Value>& values) {
    runtime::Executor& executor = session.executor();
    // The device's memory pool grows now, so that its growth is not timed.
    executor.allocate(std::array{std::int64_t{1} << 31}, ir::DType::u8);
    executor.only_prepares = true;
    const double total = milliseconds_of([&] { session.prepare(kernel, arguments)(values); });
    executor.only_prepares = false;
    return total;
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
    const auto maker = fresh_session(settings, "");
    runtime::Executor& executor = maker->executor();
    const bool on_gpu = executor.device().limits().kind == plan::DeviceLimits::Kind::cuda;
    const double copy_rate = runtime::copy_rate(executor);
    fmt::print("# {}: a copy moves {:.0f} GB/s\n", executor.device().model(), copy_rate / 1e9);
    fmt::print("name\tus\tof_copy_rate\tcold_ms\tfrom_disk_ms\n");

    for (const Workload& workload : chosen_workloads(settings, on_gpu)) {
        Arguments arguments;
        std::vector<runtime::Value> values;
        double bytes = 0;
        for (const std::string& argument : workload.arguments) {
            const std::optional<ir::Scalar> number = runtime::parse_scalar(argument);
            values.push_back(number ? runtime::Value::number(*number)
                                    : evaluate(*maker, maker_of(argument, values.size())));
            arguments.emplace_back("", values.back());
            bytes += bytes_of(values.back());
        }

        const std::string cache = folder.path(workload.name);
        const double cold = first_call_milliseconds(*fresh_session(settings, cache),
                                                    workload.kernel, arguments, values);
        const auto session = fresh_session(settings, cache);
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

std::vector<DescribedCall> described_workloads(const Settings& settings, bool on_gpu) {
    const dsl::SourcePtr source = runtime::read_source(settings.workloads + ".gk");
    std::vector<DescribedCall> calls;
    for (const Workload& workload : chosen_workloads(settings, on_gpu)) {
        calls.push_back({workload.name, source, workload.kernel});
        for (const std::string& argument : workload.arguments)
            calls.back().arguments.emplace_back("", described(argument));
    }
    return calls;
}

void run_planning(const Settings& settings) {
    check::Module module = runtime::make_module();
    module.add(dsl::parse(runtime::read_source(settings.workloads + ".gk")));
    fmt::print("name\tcheck_ms\tplan_ms\tprint_ms\n");
    for (const DescribedCall& workload : described_workloads(settings, true)) {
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
