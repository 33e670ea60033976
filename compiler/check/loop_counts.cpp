#include "compiler/check/loop_counts.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/check/scopes.hpp"
#include "compiler/check/types.hpp"
#include "compiler/check/walk.hpp"

namespace gk::check {
namespace {

using Kind = Description::Kind;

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

    /// No element type depends on a size either.
    [[nodiscard]] std::optional<std::int64_t> peek_size(std::string_view name, std::size_t slot,
                                                        int axis, bool is_needed) const override {
        if (!is_needed) return std::nullopt;
        return assigned.contains(name) ? 1 : real_.peek_size(name, slot, axis, true);
    }

    [[nodiscard]] std::vector<std::string> names() const override { return {}; }

    Description load(const dsl::Span& call, const std::string& variable, const std::string& path,
                     const FilePart& part) override {
        return real_.load(call, variable, path, part);
    }

    /// Only a choice among strings or items is asked for, and the first will do where the real one
    /// cannot be known yet.
    Scalar scalar_now(const dsl::Expr& /*expression*/) override { return Scalar::of_int(0); }

    /// It may name a file, whose type counts.
    std::string text_now(const dsl::Expr& expression, const std::string& spec) override {
        return real_.text_now(expression, spec);
    }

private:
    Environment& real_;
    LoopCounts& counts_;
};

bool is_integers(const Description& value) {
    return value.kind <= Kind::constant && is_integer(value.dtype);
}

bool is_untyped_integer(const Description& value) {
    return is_integers(value) && value.untyped && value.rank == 0;
}

bool has_untyped_integer(const Description& value) {
    return is_untyped_integer(value) || std::ranges::any_of(value.items, has_untyped_integer);
}

/// Adds to `wider` each integer that was untyped at the loop's entry and is typed now. Returns
/// whether any was new.
bool note_counts(const Description& entry, const Description& now, Description& wider) {
    if (is_untyped_integer(entry) && is_integers(now) && !now.untyped && wider.kind == Kind::none) {
        const Type type = count_type({.dtype = now.dtype, .origin = now.origin});
        wider = {.kind = Kind::host, .dtype = type.dtype, .origin = type.origin};
        return true;
    }
    if (entry.items.empty() || entry.items.size() != now.items.size()) return false;
    if (wider.kind == Kind::none)
        wider = Description::tuple(std::vector<Description>(now.items.size()));
    bool has_new = false;
    for (std::size_t i = 0; i < now.items.size(); ++i)
        has_new = note_counts(entry.items[i], now.items[i], wider.items[i]) || has_new;
    return has_new;
}

Description with_counts(Description variable, const Description& wider) {
    if (wider.kind == Kind::host) return wider;
    for (std::size_t i = 0; i < wider.items.size(); ++i)
        variable.items[i] = with_counts(variable.items[i], wider.items[i]);
    return variable;
}

/// What a `for` over this value binds, with no type twice in a row.
std::vector<Description> items_in(Description value) {
    if (value.kind == Kind::tuple) {
        std::vector<Description>& items = value.items;
        items.erase(std::unique(items.begin(), items.end()), items.end());
        return items;
    }
    if (value.rank == 0) return {};
    const bool is_number = value.kind != Kind::array && value.rank == 1;
    return {{.kind = is_number ? Kind::host : Kind::array,
             .dtype = value.dtype,
             .rank = value.rank - 1,
             .untyped = value.untyped && is_number,
             .origin = value.origin}};
}

/// Checks a loop's statements in turn, and notes what they make of the integers that it carries.
class CountFinder {
public:
    CountFinder(const Request& request, LoopCounts& counts)
        : counts_(counts),
          variables_(request.environment, counts),
          request_{request.module, variables_, request.math, request.should_stop} {}

    void find(const dsl::Stmt& loop) {
        for_each_statement({&loop, 1}, [&](const dsl::Stmt& statement) {
            if (const auto* assignment = std::get_if<dsl::Assign>(&statement.node))
                collect_targets(assignment->target, carried_);
        });
        std::erase_if(carried_, [&](const std::string& name) {
            return !has_untyped_integer(variables_.at_entry(name).value_or(Description{}));
        });
        // One that has widened may widen another in the next pass.
        for (has_new_ = !carried_.empty(); std::exchange(has_new_, false);) {
            for (const auto& [name, wider] : counts_.widened)
                variables_.assigned[name] = with_counts(*variables_.at_entry(name), wider);
            rehearse(loop);
        }
    }

private:
    void rehearse(const dsl::Block& block) {
        for (const dsl::Stmt& statement : block) rehearse(statement);
    }

    void rehearse(const dsl::Stmt& statement) {
        if (const auto* assignment = std::get_if<dsl::Assign>(&statement.node)) {
            rehearse(*assignment);
        } else if (const auto* choice = std::get_if<dsl::If>(&statement.node)) {
            for (const dsl::Branch& branch : choice->branches) rehearse(branch.body);
            rehearse(choice->otherwise);
        } else if (const auto* counted = std::get_if<dsl::For>(&statement.node)) {
            for (const Description& item : items_of(*counted)) {
                variables_.assigned[counted->counter.text] = item;
                rehearse(counted->body);
            }
        } else if (const auto* loop = std::get_if<dsl::While>(&statement.node)) {
            rehearse(loop->body);
        }
    }

    void rehearse(const dsl::Assign& assignment) {
        Checked checked;
        try {
            checked = check_assignment(request_, assignment);
        } catch (const dsl::ScriptError&) {
            return;
        }
        for (std::size_t i = 0; i < checked.targets.size(); ++i) {
            const std::string& name = checked.targets[i];
            variables_.assigned[name] = checked.results[i];
            if (std::ranges::count(carried_, name) == 0) continue;
            const auto known = counts_.widened.find(name);
            Description wider = known != counts_.widened.end() ? known->second : Description{};
            if (!note_counts(*variables_.at_entry(name), checked.results[i], wider)) continue;
            counts_.widened[name] = std::move(wider);
            has_new_ = true;
        }
    }

    std::vector<Description> items_of(const dsl::For& loop) try {
        if (!loop.items) return {Description::number(DType::i64)};
        const std::array<const dsl::Expr*, 1> items{loop.items.get()};
        return items_in(check_expressions(request_, items, Use::bind).results[0]);
    } catch (const dsl::ScriptError&) {
        return {};
    }

    LoopCounts& counts_;
    Rehearsal variables_;
    Request request_;
    std::vector<std::string> carried_;  ///< that hold an untyped integer at the loop's entry
    bool has_new_ = false;
};

}  // namespace

LoopCounts find_loop_counts(const Request& request, const dsl::Stmt& loop) {
    LoopCounts counts;
    CountFinder(request, counts).find(loop);
    return counts;
}

bool needs_widening(const Description& variable, const Description& wider) {
    for (std::size_t i = 0; i < std::min(variable.items.size(), wider.items.size()); ++i) {
        if (needs_widening(variable.items[i], wider.items[i])) return true;
    }
    return wider.kind == Kind::host && is_integers(variable) &&
           (variable.untyped || size_of(variable.dtype) < size_of(wider.dtype));
}

}  // namespace gk::check
