// Coordinates that may be out of range, as those of a pad or a roll are at its edges.
#include <algorithm>

#include "compiler/ir/kernel_builder.hpp"

namespace gk::ir {
namespace {

/// A vector of bytes.
constexpr std::int64_t longest_run = 16;

Size confined_on_host(Size x, Size size, Confinement how) {
    if (how == Confinement::wrapped) return x % size;
    if (how == Confinement::reflected) return size - 1 - abs(size - 1 - abs(x));
    return min(max(x, 0), size - 1);
}

}  // namespace

std::optional<Size> KernelBuilder::range_of(ValueId id) {
    const auto noted = inside_.find(id);
    return noted == inside_.end() ? std::nullopt : std::optional(tracer.at(noted->second));
}

std::optional<bool> KernelBuilder::is_less(ValueId a, ValueId b) {
    const std::optional<Size> range =
        kernel.values[a].kind == ValueKind::affine ? range_of(a) : std::nullopt;
    const ValueKind kind = kernel.values[b].kind;
    if (!range || (kind != ValueKind::constant && kind != ValueKind::argument)) return std::nullopt;
    const Affine bound = affine(b);
    if (!bound.terms.empty()) return std::nullopt;
    if (bound.offset.is(0)) return false;
    return bound.offset.id == range->id ? std::optional(true) : std::nullopt;
}

/// Where the size is whole runs, the run is confined and not each lane. The lanes then stay
/// neighbours, and can be loaded as a vector.
std::optional<Affine> KernelBuilder::confined_run(const Affine& index, Size size, Confinement how) {
    const std::int64_t shift = tracer.constant_term(index.offset);
    const Size base = index.offset - shift;
    for (std::int64_t run = longest_run; run > 1; run /= 2) {
        const auto divides = [&](Size other) { return allows(other % run == 0); };
        const auto may_divide = [&](const Affine::Term& term) {
            return term.second.constant().value_or(0) % run == 0;
        };
        const auto is_constant = [](const Affine::Term& term) {
            return term.second.constant().has_value();
        };
        if (std::ranges::none_of(index.terms, is_constant) ||
            !std::ranges::all_of(index.terms, may_divide) || !divides(size) || !divides(base) ||
            !std::ranges::all_of(index.terms, divides, &Affine::Term::second))
            continue;
        Affine runs = fixed(base / run + tracer.size(shift) / run);
        for (const auto& [term, factor] : index.terms) runs.add_term(term, factor / run);
        return confined(runs, size / run, how) * run + tracer.size(shift) % run;
    }
    return std::nullopt;
}

Affine KernelBuilder::confined(const Affine& index, Size size, Confinement how) {
    if (size.is(1)) return fixed(0);
    if (index.terms.empty()) return fixed(confined_on_host(index.offset, size, how));
    const ValueId x = value(index);
    if (const std::optional<Size> range = range_of(x); range && allows(*range <= size))
        return index;
    if (how == Confinement::any || how == Confinement::wrapped) {
        if (std::optional<Affine> whole = confined_run(index, size, how)) return *whole;
    }
    return affine(add({ValueKind::confined,
                       kernel.index_type,
                       {x, literal_or_argument(size)},
                       static_cast<std::uint64_t>(how)}));
}

}  // namespace gk::ir
