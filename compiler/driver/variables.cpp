#include "compiler/driver/variables.hpp"

#include <fmt/core.h>

namespace gk::driver {

std::optional<check::Description> Variables::describe(std::string_view name) const {
    const auto found = all.find(name);
    if (found == all.end()) return std::nullopt;
    if (!found->second) throw Unknown{};
    return found->second->description;
}

std::uint64_t Variables::peek(std::string_view name, std::size_t slot) const {
    const std::vector<ir::InputFacts>& slots = all.find(name)->second->slots;
    if (slots.empty()) throw Unknown{};
    return slots[slot].bits;
}

std::optional<std::int64_t> Variables::peek_size(std::string_view name, std::size_t slot, int axis,
                                                 bool is_needed) const {
    const Example& example = *all.find(name)->second;
    if (example.stands_for_all_sizes || (example.slots.empty() && !is_needed)) return std::nullopt;
    if (example.slots.empty()) throw Unknown{};
    return example.slots[slot].sizes[axis];
}

std::vector<std::string> Variables::names() const {
    std::vector<std::string> found;
    for (const auto& variable : all) found.push_back(variable.first);
    return found;
}

check::Description Variables::load(const dsl::Span& /*call*/, const std::string& /*variable*/,
                                   const std::string& /*path*/, const check::FilePart& /*part*/) {
    throw Unknown{};
}

std::vector<check::CallArgument> Variables::pass(const Examples& arguments) {
    std::vector<check::CallArgument> given;
    for (const auto& [parameter, example] : arguments) {
        given.push_back({parameter, fmt::format("#{}", given.size())});
        all[given.back().variable] = example;
    }
    return given;
}

std::optional<std::vector<ir::InputFacts>> Variables::arguments_of(
    const check::Checked& checked) const {
    std::vector<ir::InputFacts> arguments;
    for (const check::Checked::Input& input : checked.inputs) {
        const Example& example = *all.at(input.variable);
        if (example.slots.size() != example.description.slot_count()) return std::nullopt;
        arguments.insert(arguments.end(), example.slots.begin(), example.slots.end());
    }
    return arguments;
}

}  // namespace gk::driver
