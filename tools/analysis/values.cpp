#include "tools/analysis/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "compiler/driver/dry_run.hpp"
#include "compiler/ir/dense.hpp"
#include "compiler/plan/planner.hpp"

namespace gk::tools {
namespace {

using Facts = std::vector<std::optional<ir::InputFacts>>;
using Kind = check::Description::Kind;

/// A program that came to the watched value, with arguments to try it on.
struct Witness {
    check::Checked checked;
    std::optional<std::vector<ir::InputFacts>> arguments;
    const dsl::Definition* definition = nullptr;
};

/// Those of the watched value's slots, where a real run is sure to have them.
Facts watched_facts(const check::Checked& checked, std::span<const ir::InputFacts> arguments) {
    Facts facts(checked.watched->slot_count());
    const driver::PlannedCall planned =
        driver::dry_run(driver::run_passes(checked.program), arguments, {});
    const auto slots = std::span(planned.program.results).last(facts.size());
    for (const auto& [block, part] : planned.parts) {
        const ir::Segment& segment = planned.program.segments[block];
        for (std::size_t i = 0; i < segment.outputs.size() && !part.is_guessed; ++i) {
            const auto slot = std::ranges::find(slots, segment.outputs[i].slot);
            if (slot != slots.end())
                facts[slot - slots.begin()] =
                    plan::infer_outputs(planned.program, segment, part.inputs)[i];
        }
    }
    return facts;
}

/// Finds each size of the watched value by two dry runs, in which every size that an annotation
/// leaves open differs. What is the same in both is a number.
class Speller {
public:
    explicit Speller(const Witness& witness)
        : first_(witness.checked.watched->slot_count()), second_(first_) {
        if (!witness.arguments || first_.empty()) return;
        first_ = watched_facts(witness.checked, *witness.arguments);
        second_ = witness.definition != nullptr
                      ? watched_facts(witness.checked, other_arguments(*witness.definition))
                      : first_;
    }

    /// Takes the slots in order.
    std::string spell(const check::Description& value) {
        std::vector<std::string> parts;
        if (value.kind == Kind::tuple && !value.items.empty()) {
            for (const check::Description& item : value.items) parts.push_back(spell(item));
            return check::spell_tuple(parts, value.names);
        }
        const std::size_t slot = std::exchange(next_slot_, next_slot_ + value.slot_count());
        if (value.rank == 0) return to_string(value);
        for (int axis = 0; axis < value.rank; ++axis)
            parts.push_back(value.kind == Kind::array ? spell_size(slot, axis)
                                                      : std::to_string(value.shape[axis]));
        return fmt::format("{}[{}]",
                           !value.untyped            ? name_of(value.dtype)
                           : is_complex(value.dtype) ? "untyped complex numbers "
                           : is_float(value.dtype)   ? "untyped floats "
                                                     : "untyped integers ",
                           fmt::join(parts, ", "));
    }

private:
    /// A multiple, so that a reshape that fits the first size fits this one.
    static std::int64_t other_size(std::int64_t size) { return 3 * size; }

    std::vector<ir::InputFacts> other_arguments(const dsl::Definition& definition) {
        driver::Examples examples = driver::annotated_examples(definition, {});
        for (auto& [name, example] : examples) {
            const auto parameter = std::ranges::find(
                definition.parameters, name, [](const dsl::Parameter& p) { return p.name.text; });
            const std::vector<dsl::Dimension>& written = parameter->annotation->dimensions;
            ir::InputFacts& facts = example.slots[0];
            const auto shape = std::span(facts.sizes).first(example.description.rank);
            const std::size_t leading = shape.size() - written.size();
            for (std::size_t axis = 0; axis < shape.size(); ++axis) {
                const dsl::Dimension size =
                    axis < leading ? dsl::Dimension{} : written[axis - leading];
                if (size.size) continue;
                // Sizes without a name must not pass for one that has the same example.
                if (!size.name.empty()) named_[size.name] = shape[axis];
                shape[axis] = size.name.empty() ? 2 * shape[axis] : other_size(shape[axis]);
            }
            facts = ir::dense_facts(std::vector(shape.begin(), shape.end()));
        }
        return driver::slots_of(examples);
    }

    [[nodiscard]] std::string spell_size(std::size_t slot, int axis) const {
        if (!first_[slot] || !second_[slot]) return "_";
        const std::int64_t size = first_[slot]->sizes[axis];
        const std::int64_t other = second_[slot]->sizes[axis];
        if (size == other) return std::to_string(size);
        for (const auto& [name, example] : named_) {
            const std::int64_t more = size - example;
            if (other - other_size(example) != more) continue;
            return more == 0 ? name
                             : fmt::format("{} {} {}", name, more > 0 ? '+' : '-', std::abs(more));
        }
        return "_";
    }

    Facts first_;
    Facts second_;
    std::map<std::string, std::int64_t> named_;  ///< the first run's size for each name
    std::size_t next_slot_ = 0;
};

}  // namespace

std::optional<check::Typed> value_at(const Analysis& analysis, std::uint32_t offset) {
    const Mending& mending = analysis.mending();
    const std::optional<std::uint32_t> place = mending.to_mended(offset);
    if (!place) return std::nullopt;
    const dsl::Span focus{mending.mended(), *place, *place};
    std::optional<check::Typed> typed =
        analysis.inquire({.focus = focus}).type_at(mending.mended(), *place);
    if (!typed) return std::nullopt;

    std::optional<Witness> best;
    const auto consider = [&](const driver::CheckedPart& part) {
        const bool is_around = part.span.begin <= *place && *place < part.span.end;
        if (!part.checked.watched || (part.definition != nullptr && !is_around)) return;
        if (!best || (best->definition == nullptr && (part.arguments || !best->arguments)))
            best = {part.checked, part.arguments, part.definition};
    };
    analysis.inquire({.watched = typed->span, .on_checked = consider, .focus = focus});
    if (best) typed->type = Speller(*best).spell(*best->checked.watched);
    typed->span = mending.to_original(typed->span);
    return typed->span ? typed : std::nullopt;
}

}  // namespace gk::tools
