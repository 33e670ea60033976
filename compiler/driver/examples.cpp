#include "compiler/driver/examples.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "compiler/ir/dense.hpp"
#include "dsl/diagnostic.hpp"

namespace gk::driver {
namespace {

/// What stands in for a size that an annotation only names. Other names get a little more, so that
/// no plan takes two of them for equal.
constexpr std::int64_t example_size = 4096;
constexpr std::int64_t example_size_above_rank_2 = 32;
constexpr std::int64_t between_names = 16;

using Sizes = std::map<std::string, std::int64_t>;

std::vector<std::int64_t> shape_of(const Example& example) {
    const check::Description& description = example.description;
    if (description.kind != check::Description::Kind::array) return description.shape;
    return {example.slots[0].sizes.begin(), example.slots[0].sizes.begin() + description.rank};
}

void note_sizes(const dsl::Annotation& annotation, std::vector<std::int64_t> shape, Sizes& sizes) {
    for (auto size = annotation.dimensions.rbegin();
         size != annotation.dimensions.rend() && !shape.empty(); ++size, shape.pop_back())
        sizes[size->name] = shape.back();
}

std::vector<std::int64_t> shape_for(const dsl::Annotation& annotation, dsl::DefinitionKind kind,
                                    Sizes& sizes) {
    const bool has_open_axis =
        annotation.leading_axes || (kind == dsl::DefinitionKind::fn && !annotation.has_shape);
    const std::int64_t base =
        annotation.dimensions.size() > 2 ? example_size_above_rank_2 : example_size;
    std::vector<std::int64_t> shape(has_open_axis ? 1 : 0, example_size);
    for (const dsl::Dimension& size : annotation.dimensions) {
        const auto named = sizes.try_emplace(size.name, base + between_names * std::ssize(sizes));
        shape.push_back(size.size.value_or(named.first->second));
    }
    if (shape.size() > ir::max_rank)
        dsl::fail(dsl::ErrorKind::limit, annotation.span,
                  fmt::format("an array has at most {} axes", ir::max_rank));
    return shape;
}

}  // namespace

bool Example::operator==(const Example& other) const {
    const auto values = [](const ir::InputFacts& facts) {
        return std::tie(facts.sizes, facts.strides, facts.bits);
    };
    return description == other.description &&
           std::ranges::equal(slots, other.slots, {}, values, values);
}

std::vector<ir::InputFacts> slots_of(const Examples& arguments) {
    std::vector<ir::InputFacts> all;
    for (const auto& [name, example] : arguments)
        all.insert(all.end(), example.slots.begin(), example.slots.end());
    return all;
}

Examples for_all_sizes(Examples arguments) {
    for (auto& [parameter, example] : arguments) example.stands_for_all_sizes = true;
    return arguments;
}

Examples annotated_examples(const dsl::Definition& definition, const Examples& given) {
    Sizes sizes;
    std::vector<const dsl::Parameter*> missing;
    for (const dsl::Parameter& parameter : definition.parameters) {
        if (!parameter.annotation) continue;
        const auto argument =
            std::ranges::find(given, parameter.name.text, &Examples::value_type::first);
        if (argument != given.end()) {
            note_sizes(*parameter.annotation, shape_of(argument->second), sizes);
        } else if (!parameter.default_value) {
            missing.push_back(&parameter);
        }
    }
    Examples made;
    for (const dsl::Parameter* parameter : missing) {
        const std::optional<ir::DType> type = ir::dtype_named(parameter->annotation->element.text);
        if (!type) continue;
        const std::vector<std::int64_t> shape =
            shape_for(*parameter->annotation, definition.kind, sizes);
        made.emplace_back(parameter->name.text,
                          Example{check::Description::array(*type, static_cast<int>(shape.size())),
                                  {ir::dense_facts(shape)}});
    }
    return made;
}

}  // namespace gk::driver
