#include "runtime/session/kernel_prints.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/session/format.hpp"

namespace gk::runtime {
namespace {

/// Of one run.
constexpr std::int64_t most_lines = 100;
/// The guard is searched in pieces of this many elements.
constexpr std::int64_t piece = 1 << 20;

Value value_in(Executor& executor, const PrintRequest& request, executable::SlotId slot) {
    const auto [type, rank, is_on_host] = request.program.slots[slot];
    const Datum& datum = request.slots[slot];
    if (is_on_host) return {{.kind = check::Description::Kind::host, .dtype = type}, {datum}};
    return {check::Description::array(type, rank),
            {is_dense(datum.facts, rank) ? datum : executor.copy(datum, type, rank)}};
}

Value element_of(Value array, std::int64_t place) {
    array.description.rank = 0;
    array.slots[0].facts.address += place * size_of(array.description.dtype);
    return array;
}

}  // namespace

std::function<void(PrintRequest)> kernel_printer(std::function<void(const std::string&)> write) {
    return [write = std::move(write)](const PrintRequest& request) {
        if (request.lines > most_lines) return;
        Executor executor(request.executor, request.executor.stream());
        const Value guard = value_in(executor, request, request.print.guard);
        std::vector<Value> values;
        for (const executable::SlotId slot : request.print.values)
            values.push_back(value_in(executor, request, slot));
        for (std::int64_t first = 0; first < guard.size(); first += piece) {
            const std::vector<ir::Scalar> wanted =
                guard.elements(executor, first, std::min(piece, guard.size() - first));
            for (std::int64_t i = 0; i < std::ssize(wanted); ++i) {
                if (wanted[i].bits == 0) continue;
                if (++request.lines > most_lines)
                    return write(fmt::format("(this call prints more than {} lines)", most_lines));
                std::string line = request.print.texts[0];
                for (std::size_t k = 0; k < values.size(); ++k) {
                    line += format_value(executor, guard.description.rank > 0
                                                       ? element_of(values[k], first + i)
                                                       : values[k]);
                    line += request.print.texts[k + 1];
                }
                write(line);
            }
        }
    };
}

}  // namespace gk::runtime
