// Each workload beside its *neighbours*: the same with one size, the element type or a layout
// changed. A neighbour that takes much longer for each unit of work stands on a cliff.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <ranges>

#include "bench/table.hpp"
#include "dsl/diagnostic.hpp"
#include "runtime/device/system.hpp"
#include "runtime/session/measure.hpp"
#include "runtime/session/sources.hpp"

namespace gk::bench {
namespace {

/// Work that would take less at the original's rate does not fill a GPU. It is about ten launches.
constexpr double least_seconds = 40e-6;

enum class Layout : std::uint8_t { dense, misaligned, transposed };

struct Neighbour {
    std::string change;
    Workload workload;
    Layout layout = Layout::dense;  ///< of the largest argument
};

bool is_prime(std::int64_t number) {
    for (std::int64_t divisor = 2; divisor * divisor <= number; ++divisor) {
        if (number % divisor == 0) return false;
    }
    return true;
}

std::vector<std::string> other_types(const std::string& type) {
    const std::map<std::string, std::vector<std::string>> others{{"bf16", {"f16", "f32"}},
                                                                 {"f32", {"bf16", "f64"}},
                                                                 {"f64", {"f32"}},
                                                                 {"c64", {"c128"}},
                                                                 {"i32", {"i64"}}};
    return others.contains(type) ? others.at(type) : std::vector<std::string>{"i32"};
}

std::size_t largest_of(const Arguments& arguments) {
    return std::ranges::max_element(arguments, {},
                                    [](const auto& each) { return bytes_of(each.second); }) -
           arguments.begin();
}

/// The original comes first.
std::vector<Neighbour> neighbours_of(const Workload& original) {
    std::vector<Neighbour> all{{"as it is", original}};
    for (const auto& [name, size] : original.sizes) {
        std::int64_t prime = size * 9 / 10;
        while (!is_prime(prime)) --prime;
        for (const std::int64_t other :
             std::set{size + 1, size - 1, size * 3 / 4, prime, size / 100}) {
            if (other < 1) continue;
            all.push_back({fmt::format("{}={}", name, other), original});
            all.back().workload.sizes[name] = other;
        }
    }
    const Arguments arguments = original.described().arguments;
    const int rank = arguments[largest_of(arguments)].second.description.rank;
    if (rank == 0) return all;
    for (const std::string& type : other_types(original.type)) {
        all.push_back({type, original});
        all.back().workload.type = type;
    }
    all.push_back({"misaligned", original, Layout::misaligned});
    if (rank > 1) all.push_back({"transposed", original, Layout::transposed});
    return all;
}

/// With an executor, the elements move too. Those of a transposed array are random, and need not.
void lay_out(Arguments& arguments, Layout layout, runtime::Executor* executor) {
    runtime::Value& array = arguments[largest_of(arguments)].second;
    if (layout == Layout::dense) return;
    runtime::Datum& datum = array.slots[0];
    if (layout == Layout::transposed) {
        const int last = array.description.rank - 1;
        datum.facts.strides[last - 1] = 1;
        datum.facts.strides[last] = datum.facts.sizes[last - 1];
        return;
    }
    const int element = size_of(array.description.dtype);
    if (executor != nullptr) {
        const runtime::Datum room =
            executor->allocate(std::array{array.size() + 1}, array.description.dtype);
        executor->stream().copy(room.data() + element, datum.data(), array.size() * element);
        datum.memory = room.memory;
        datum.facts.address = room.facts.address;
    }
    datum.facts.address += element;
}

DescribedCall described(const Neighbour& neighbour) {
    DescribedCall call = neighbour.workload.described();
    call.name += " " + neighbour.change;
    lay_out(call.arguments, neighbour.layout, nullptr);
    return call;
}

struct Measurement {
    double seconds, work, bytes;
};

Measurement measure(const Neighbour& neighbour, runtime::Session& session) {
    const Workload& workload = neighbour.workload;
    Arguments arguments = workload.made(session);
    lay_out(arguments, neighbour.layout, &session.executor());
    const auto values = std::views::values(arguments);
    const std::vector<runtime::Value> given(values.begin(), values.end());
    runtime::Call call = session.prepare(workload.kernel, arguments);
    Measurement found{.work = evaluate(session, "1.0 * " + workload.spelled_out(workload.work))
                                  .numbers()[0]
                                  .as_float(),
                      .bytes = bytes_of(call(given))};
    for (const runtime::Value& value : given) found.bytes += bytes_of(value);
    device::Stream& stream = session.executor().stream();
    stream.synchronize();
    const auto once = [&] { return stream.time([&] { call(given); }); };
    found.seconds = once();
    if (found.seconds < 2e-3)
        found.seconds = stream.time([&] {
            for (int i = 0; i < 4; ++i) call(given);
        }) / 4;
    return found;
}

}  // namespace

std::vector<DescribedCall> described_neighbours(const Settings& settings, bool on_gpu) {
    std::vector<DescribedCall> calls;
    for (const Workload& workload : read_workloads(settings, on_gpu)) {
        for (const Neighbour& neighbour : neighbours_of(workload))
            calls.push_back(described(neighbour));
    }
    return calls;
}

void run_neighbours(const Settings& settings) {
    const device::PrivateFolder folder;
    const std::string kept = device::environment("GK_CACHE_DIR");
    const auto device = device::open(
        settings.device, {std::make_shared<cache::ModuleCache>(
                             cache::Options{kept.empty() ? folder.path("cache") : kept})});
    std::vector<std::vector<Neighbour>> families;
    std::vector<DescribedCall> calls;
    for (const Workload& workload :
         read_workloads(settings, device->limits().kind == plan::DeviceLimits::Kind::cuda)) {
        for (const Neighbour& neighbour : families.emplace_back(neighbours_of(workload))) {
            calls.push_back(described(neighbour));
            std::ranges::copy(neighbour.workload.fillings(), std::back_inserter(calls));
        }
    }
    compile_side_by_side(*device, calls);

    fmt::print("workload\tchange\tus\tof_original\tfills_device\n");
    for (const std::vector<Neighbour>& family : families) {
        runtime::Session session(device);
        session.define(runtime::read_source(family[0].workload.file));
        const Measurement original = measure(family[0], session);
        for (const Neighbour& neighbour : std::span(family).subspan(1)) {
            try {
                const Measurement own = measure(neighbour, session);
                // A unit is one of the workload's operations or one byte, whichever has grown more.
                const double expected = original.seconds * std::max(own.work / original.work,
                                                                    own.bytes / original.bytes);
                fmt::print("{}\t{}\t{:.1f}\t{:.2f}\t{}\n", neighbour.workload.name,
                           neighbour.change, own.seconds * 1e6, own.seconds / expected,
                           expected >= least_seconds);
            } catch (const dsl::ScriptError& error) {
                fmt::print(stderr, "{} with {}: {}\n", neighbour.workload.name, neighbour.change,
                           error.diagnostic().message);
            }
        }
        std::ignore = std::fflush(stdout);
    }
}

}  // namespace gk::bench
