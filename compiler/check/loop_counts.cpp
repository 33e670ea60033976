#include "compiler/check/loop_counts.hpp"

#include <algorithm>

#include "compiler/check/scopes.hpp"
#include "compiler/check/types.hpp"
#include "compiler/check/walk.hpp"

namespace gk::check {
namespace {

/// The variables as a pass leaves them, with their types alone.
class Rehearsal final : public Environment {
public:
    Rehearsal(Environment& real, LoopCounts& counts) : real_(real), counts_(counts) {}

    std::map<std::string, Description, std::less<>> assigned;

    [[nodiscard]] std::optional<Description> at_entry(std::string_view name) const {
        return counts_.consulted.try_emplace(std::string(name), real_.describe(name)).first->second;
    }

    [[nodiscard]] std::optional<Description> describe(std::string_view name) const override {
        const auto found = assigned.find(name);
        return found != assigned.end() ? found->second : at_entry(name);
    }

    /// Only an axis or a flag is asked for, and no element type depends on those.
    [[nodiscard]] std::uint64_t peek(std::string_view name, std::size_t slot) const override {
        return assigned.contains(name) ? 0 : real_.peek(name, slot);
    }

    [[nodiscard]] std::vector<std::string> names() const override { return {}; }

    Description load(const dsl::Span& call, const std::string& variable, const std::string& path,
                     const FilePart& part) override {
        return real_.load(call, variable, path, part);
    }

private:
    Environment& real_;
    LoopCounts& counts_;
};

bool is_untyped_integer(const std::optional<Description>& variable) {
    return variable && variable->untyped && variable->rank == 0 && is_integer(variable->dtype);
}

/// Notes the type that the assignment gives each of its names. Returns those names.
std::vector<std::string> rehearse(const Request& request, const dsl::Assign& assignment,
                                  Rehearsal& variables) try {
    const Checked checked = check_assignment(request, assignment);
    for (std::size_t i = 0; i < checked.targets.size(); ++i)
        variables.assigned[checked.targets[i]] = checked.results[i];
    return checked.targets;
} catch (const dsl::ScriptError&) {
    return {};
}

}  // namespace

LoopCounts find_loop_counts(const Request& request, const dsl::Stmt& loop) {
    LoopCounts counts;
    Rehearsal variables(request.environment, counts);
    const Request rehearsed{request.module, variables, request.math, request.should_stop};

    std::vector<std::string> carried;
    for_each_statement({&loop, 1}, [&](const dsl::Stmt& statement) {
        if (const auto* assignment = std::get_if<dsl::Assign>(&statement.node))
            collect_targets(assignment->target, carried);
    });
    std::erase_if(carried, [&](const std::string& name) {
        return !is_untyped_integer(variables.at_entry(name));
    });

    const auto rehearse_statement = [&](const dsl::Stmt& statement) {
        if (const auto* counted = std::get_if<dsl::For>(&statement.node))
            variables.assigned[counted->counter.text] = Description::number(DType::i64);
        const auto* assignment = std::get_if<dsl::Assign>(&statement.node);
        if (assignment == nullptr) return;
        for (const std::string& name : rehearse(rehearsed, *assignment, variables)) {
            const Description& now = variables.assigned.at(name);
            const bool is_typed_integer =
                now.kind <= Description::Kind::constant && !now.untyped && is_integer(now.dtype);
            if (!is_typed_integer || std::ranges::count(carried, name) == 0) continue;
            const Type type = count_type({.dtype = now.dtype, .origin = now.origin});
            counts.widened.try_emplace(name, Description{.kind = Description::Kind::host,
                                                         .dtype = type.dtype,
                                                         .origin = type.origin});
        }
    };
    // One that has widened may widen another in the next pass.
    for (bool may_widen = !carried.empty(); may_widen;) {
        const std::size_t known = counts.widened.size();
        for (const auto& [name, description] : counts.widened)
            variables.assigned[name] = description;
        for_each_statement({&loop, 1}, rehearse_statement);
        may_widen = counts.widened.size() > known;
    }
    return counts;
}

}  // namespace gk::check
