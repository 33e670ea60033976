#include "compiler/plan/explain.hpp"

#include <fmt/core.h>

#include <map>

namespace gk::plan {
namespace {

std::string fused_lines(const Launch& launch, const ir::Sites& sites) {
    std::map<std::pair<std::string, std::size_t>, std::string_view> lines;
    for (const ir::SiteId site : launch.sites) {
        if (const dsl::Span span = ir::user_span(sites, site))
            lines[{span.source->name(), span.line()}] = span.source->line(span.line());
    }
    std::string text;
    for (auto [place, line] : lines) {
        line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
        text += fmt::format("    {}:{}: {:.100}\n", place.first, place.second, line);
    }
    return text;
}

}  // namespace

std::string in_units(std::uint64_t bytes) {
    const auto amount = static_cast<double>(bytes);
    if (bytes < 10'000) return fmt::format("{} bytes", bytes);
    return bytes < 10'000'000 ? fmt::format("{:.0f} KB", amount / 1e3)
                              : fmt::format("{:.0f} MB", amount / 1e6);
}

std::string explain(const Plan& plan, std::span<const std::uint64_t> values,
                    const ir::Sites& sites) {
    const auto bytes_of = [&](ir::BufferId id) {
        return values[plan.buffers[id].elements] * size_of(plan.buffers[id].dtype);
    };
    std::string text;
    int launches = 0;
    for (const Step& step : plan.steps) {
        if (const auto* fill = std::get_if<Fill>(&step))
            text += fmt::format("fill {}\n", in_units(bytes_of(fill->buffer)));
        if (const auto* fourier = std::get_if<Fourier>(&step)) {
            text += fmt::format("fourier transform: {}, {} rows of {}\n", name_of(fourier->kind),
                                values[fourier->rows], values[fourier->length]);
        }
        const auto* launch = std::get_if<Launch>(&step);
        if (launch == nullptr) continue;
        const auto [read, written] = traffic(*launch, values);
        const bool on_gpu = launch->routine.machine == program::Machine::gpu;
        text += fmt::format(
            "launch {}\n{}  schedule  {}\n  grid      {} {}\n  memory    reads {}, writes {}\n  "
            "ends      because {}\n",
            ++launches, fused_lines(*launch, sites), launch->layout, values[launch->blocks],
            on_gpu ? fmt::format("blocks of {} threads", launch->threads) : "tasks", in_units(read),
            in_units(written), launch->reason);
    }
    return text.empty() ? "no launch\n" : text;
}

}  // namespace gk::plan
