#include "compiler/driver/fingerprint.hpp"

#include <ranges>
#include <type_traits>

#include "compiler/driver/version.hpp"

namespace gk::driver {
namespace {

/// Each struct is taken apart whole, so that one with a new field does not compile until it is
/// here.
class Fingerprint {
public:
    template <typename... Parts>
    static std::string of(const Parts&... parts) {
        Fingerprint made;
        made.add_all(parts...);
        return std::move(made.bytes_);
    }

private:
    void add_all(const auto&... parts) { (add(parts), ...); }

    template <typename Number>
        requires std::is_integral_v<Number> || std::is_enum_v<Number>
    void add(Number number) {
        bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
    }

    void add(const std::ranges::sized_range auto& items) {
        add(items.size());
        for (const auto& item : items) add(item);
    }

    template <typename T>
    void add(const std::optional<T>& value) {
        add(value.has_value());
        if (value) add(*value);
    }

    void add(const ir::SegmentedProgram& program) {
        const auto& [segments, slots, arguments, results, sites] = program;
        add_all(segments, slots, arguments, results, sites);
    }

    /// Its prints and moves are the executor's work, and no plan's.
    void add(const ir::Segment& segment) {
        const auto& [graph, inputs, outputs, exit, repetition, prints, moves] = segment;
        const auto& [next, condition, otherwise] = exit;
        add_all(graph, inputs, outputs, next, condition, otherwise, repetition);
    }

    void add(const ir::Node& node) {
        const auto& [kind, dtype, rank, operands, attributes, op, math, host, site, text] = node;
        add_all(kind, dtype, rank, operands, attributes, op, math, host, site, text);
    }

    void add(const ir::Segment::Input& input) {
        const auto& [slot, last_use] = input;
        add_all(slot, last_use);
    }

    void add(const ir::Assignment& output) {
        const auto& [slot, value] = output;
        add_all(slot, value);
    }

    void add(const ir::Segment::Repetition& repetition) {
        const auto& [passes_left, count, successors] = repetition;
        add_all(passes_left, count, successors);
    }

    void add(const ir::Slot& slot) {
        const auto& [dtype, rank, host] = slot;
        add_all(dtype, rank, host);
    }

    /// What a kernel is named by.
    void add(const ir::Site& site) {
        const auto& [span, call, definition] = site;
        add_all(static_cast<bool>(span), span.in_library(), call, definition);
    }

    void add(const plan::DeviceLimits& limits) {
        const auto& [kind, architecture, processors, block, processor, shared, most_shared, cluster,
                     grid, argument_bytes, memory, is_generic, is_portable, line_info, narrow] =
            limits;
        add_all(kind, architecture, processors, block, processor, shared, most_shared, cluster,
                grid, argument_bytes, memory, is_generic, is_portable, line_info, narrow);
    }

    std::string bytes_;
};

}  // namespace

std::string fingerprint(const ir::SegmentedProgram& program) {
    return Fingerprint::of(std::string_view(version()), program);
}

std::optional<std::string> fingerprint(const plan::DeviceLimits& limits) {
    if (limits.wants_line_info) return std::nullopt;
    return Fingerprint::of(limits);
}

}  // namespace gk::driver
