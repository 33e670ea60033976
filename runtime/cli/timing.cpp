#include "runtime/cli/timing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "compiler/plan/explain.hpp"
#include "runtime/session/measure.hpp"
#include "support/setting.hpp"

namespace gk::cli {
namespace {

std::string duration(double seconds) {
    return seconds < 1e-3 ? fmt::format("{:.1f} µs", seconds * 1e6)
           : seconds < 1  ? fmt::format("{:.2f} ms", seconds * 1e3)
                          : fmt::format("{:.2f} s", seconds);
}

}  // namespace

void Profile::add(const runtime::TimedLaunch& timed) {
    dsl::Span last;
    for (const ir::SiteId site : timed.launch.sites) {
        const dsl::Span span = ir::user_span(timed.sites, site);
        if (span && (!last || (span.source == last.source && span.begin > last.begin))) last = span;
    }
    Line& line = lines_[{last ? last.source->name() : "", last.line()}];
    line = {last, line.seconds + timed.seconds, line.launches + 1, line.bytes + timed.bytes};
}

std::uint64_t Profile::bytes() const {
    std::uint64_t total = 0;
    for (const auto& entry : lines_) total += entry.second.bytes;
    return total;
}

std::string Profile::table() const {
    std::vector<Line> sorted;
    for (const auto& entry : lines_) sorted.push_back(entry.second);
    std::ranges::sort(sorted, std::greater(), &Line::seconds);
    std::string text =
        fmt::format("{:>10} {:>9} {:>11} {:>7}  line\n", "time", "launches", "bytes", "GB/s");
    for (const auto& [span, seconds, launches, bytes] : sorted) {
        std::string_view code = span ? span.source->line(span.line()) : "";
        code.remove_prefix(std::min(code.find_first_not_of(" \t"), code.size()));
        text +=
            fmt::format("{:>10} {:>9} {:>11} {:>7.1f}  {}\n", duration(seconds), launches,
                        plan::in_units(bytes), static_cast<double>(bytes) / seconds / 1e9,
                        span ? fmt::format("{}:{}: {:.60}", span.source->name(), span.line(), code)
                             : "the library");
    }
    return text;
}

std::string time_call(runtime::Executor& executor, const std::function<void()>& call,
                      double copy_rate) {
    const auto start = std::chrono::steady_clock::now();
    call();
    executor.stream().synchronize();
    const std::chrono::duration<double> first = std::chrono::steady_clock::now() - start;
    executor.report_faults();
    const double seconds = runtime::seconds_per_call(executor.stream(), call);

    Profile profile;
    std::string launches;
    int count = 0;
    const Setting<decltype(executor.on_launch)> timing(
        executor.on_launch, [&](const runtime::TimedLaunch& timed) {
            constexpr int most_listed = 12;
            profile.add(timed);
            if (++count <= most_listed)
                launches += fmt::format("launch {:<3} {}, {}, {}\n", count, duration(timed.seconds),
                                        plan::in_units(timed.bytes), timed.launch.layout);
            if (count == most_listed + 1) launches += "...\n";
        });
    call();
    const double rate = static_cast<double>(profile.bytes()) / seconds;
    return fmt::format(
        "compile    {}\nrun        {} in {} launch{}\nmemory     {}, {:.1f} GB/s, {:.0f}% of the "
        "copy rate\n{}",
        duration(std::max(first.count() - seconds, 0.0)), duration(seconds), count,
        count == 1 ? "" : "es", plan::in_units(profile.bytes()), rate / 1e9, 100 * rate / copy_rate,
        launches);
}

}  // namespace gk::cli
