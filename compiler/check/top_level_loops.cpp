#include "compiler/check/top_level_loops.hpp"

#include <algorithm>
#include <set>

#include "compiler/check/exports.hpp"
#include "compiler/check/joins.hpp"
#include "compiler/check/loops.hpp"
#include "compiler/check/statements.hpp"
#include "compiler/check/walk.hpp"

namespace gk::check {
namespace {

using Names = std::set<std::string>;

template <typename... Kinds>
bool is_one_of(const dsl::Stmt& statement) {
    return (std::holds_alternative<Kinds>(statement.node) || ...);
}

std::vector<const dsl::Stmt*> host_calls_in(const Module& module,
                                            std::span<const dsl::Stmt> block) {
    std::vector<const dsl::Stmt*> calls;
    for_each_statement(block, [&](const dsl::Stmt& statement) {
        if (host_call_of(module, statement) != nullptr) calls.push_back(&statement);
    });
    return calls;
}

void collect_names(const dsl::Expr& expression, Names& names) {
    visit_names(expression,
                [&](const std::string& name, const dsl::Span& /*span*/) { names.insert(name); });
}

/// All that the statement reads or binds, at any depth.
Names names_in(const dsl::Stmt& statement) {
    std::vector<std::string> bound;
    collect_bindings({&statement, 1}, bound);
    Names names(bound.begin(), bound.end());
    walk({&statement, 1}, [&](const dsl::Expr& part) {
        if (const auto* name = std::get_if<dsl::Name>(&part.node)) names.insert(name->text);
        if (const auto* call = std::get_if<dsl::Call>(&part.node)) names.insert(call->callee.text);
    });
    return names;
}

void collect_whole_targets(const dsl::Expr& target, std::vector<std::string>& whole, Names& read) {
    if (const auto* name = std::get_if<dsl::Name>(&target.node)) {
        whole.push_back(name->text);
    } else if (const auto* tuple = std::get_if<dsl::Tuple>(&target.node)) {
        for (const dsl::Expr& item : tuple->items) collect_whole_targets(item, whole, read);
    } else {
        collect_names(target, read);
    }
}

std::vector<std::string> temporaries_of(const dsl::For& loop) {
    std::vector<std::string> found{loop.counter.text};
    Names seen{loop.counter.text};
    for (const dsl::Stmt& statement : loop.body) {
        const auto* assignment = std::get_if<dsl::Assign>(&statement.node);
        if (assignment != nullptr && !assignment->op) {
            std::vector<std::string> whole;
            collect_names(assignment->value, seen);
            collect_whole_targets(assignment->target, whole, seen);
            std::ranges::copy_if(whole, std::back_inserter(found),
                                 [&](const std::string& name) { return !seen.contains(name); });
        }
        seen.merge(names_in(statement));
    }
    return found;
}

bool have_one_type(const Description& a, const Description& b) {
    return a.kind == b.kind && a.dtype == b.dtype && a.rank == b.rank && a.untyped == b.untyped &&
           a.origin == b.origin && static_cast<bool>(a.stray) == static_cast<bool>(b.stray) &&
           std::ranges::equal(a.items, b.items, have_one_type);
}

NodeId integer_variable(Context& cx, const std::string& name) {
    return cx.read_environment(name).value().as<Array>()->node;
}

void run_passes(Context& cx, const TopLevelLoop& loop) {
    const auto* counted = std::get_if<dsl::For>(&loop.statement->node);
    const Value zero = cx.untyped(cx.graph.integer(0));
    std::vector<std::string> own;
    if (!loop.pauses.empty()) own = {TopLevelLoop::pause, TopLevelLoop::position};
    for (const std::string& name : own) bind_name(cx, name, zero);
    if (counted == nullptr) {
        execute_loop(cx, std::get<dsl::While>(loop.statement->node), own);
        return;
    }
    const NodeId first = integer_variable(cx, TopLevelLoop::first);
    const NodeId end = integer_variable(cx, TopLevelLoop::end);
    const Scalar step = cx.fixed_value(integer_variable(cx, TopLevelLoop::step)).value();
    const Range range{first, end, cx.graph.constant(step)};
    const auto item_at = [&](NodeId position) {
        if (!own.empty()) bind_name(cx, TopLevelLoop::position, cx.untyped(position));
        return cx.untyped(position);
    };
    execute_over_range(cx, *counted, range, item_at, own);
}

}  // namespace

std::optional<TopLevelLoop> as_one_program(const Module& module, const dsl::Stmt& loop) {
    const auto* counted = std::get_if<dsl::For>(&loop.node);
    if (counted != nullptr && counted->items) return std::nullopt;
    const dsl::Block& body =
        counted != nullptr ? counted->body : std::get<dsl::While>(loop.node).body;
    bool always_pauses = std::ranges::any_of(body, [&](const dsl::Stmt& statement) {
        return host_call_of(module, statement) != nullptr;
    });
    bool jumps = false;
    for_each_statement(body, [&](const dsl::Stmt& statement) {
        jumps = jumps || is_one_of<dsl::Break, dsl::Continue>(statement);
        always_pauses = always_pauses || (is_one_of<dsl::For, dsl::While>(statement) &&
                                          !host_calls_in(module, {&statement, 1}).empty());
    });
    if (always_pauses) return std::nullopt;
    TopLevelLoop whole{.statement = &loop, .pauses = host_calls_in(module, body)};
    if (counted != nullptr && !jumps && whole.pauses.empty())
        whole.temporaries = temporaries_of(*counted);
    return whole;
}

void add_passes(Context& cx, const TopLevelLoop& loop) {
    const auto place = cx.at(loop.statement->span);
    const auto refuse = [&] { cx.fail(ErrorKind::context, "the loop's passes differ"); };
    std::vector<std::string> bound;
    collect_bindings({loop.statement, 1}, bound);
    Names targets(bound.begin(), bound.end());
    Names read = names_in(*loop.statement);
    targets.erase("_");
    for (const std::string& name : loop.temporaries) {
        targets.erase(name);
        read.erase(name);
    }
    // A variable that one path alone had read would seem to be unassigned on the others.
    for (const std::string& name : read) {
        if (!cx.read_environment(name) && targets.contains(name)) refuse();
    }
    cx.top_level_loop = &loop;
    run_passes(cx, loop);
    if (cx.checked.has_read_data) refuse();

    if (!loop.pauses.empty()) targets.insert({TopLevelLoop::pause, TopLevelLoop::position});
    for (const std::string& name : targets) {
        const Value value = cx.top.path.variables.at(name);
        if (value.as<Unreadable>() != nullptr) refuse();
        cx.checked.targets.push_back(name);
        const Description& after =
            cx.checked.results.emplace_back(export_value(cx, value, Use::bind));
        if (!name.starts_with('#') && !have_one_type(after, *cx.request.environment.describe(name)))
            refuse();
    }
}

bool pauses_at(Context& cx, const dsl::Stmt& statement) {
    if (cx.top_level_loop == nullptr) return false;
    const std::vector<const dsl::Stmt*>& pauses = cx.top_level_loop->pauses;
    const auto found = std::ranges::find(pauses, &statement);
    if (found == pauses.end()) return false;
    bind_name(cx, TopLevelLoop::pause, cx.untyped(cx.graph.integer(found - pauses.begin() + 1)));
    cx.frame->breaks.push_back(current_path(cx));
    return true;
}

void finish_assignment(Context& cx, const dsl::Assign& assignment) {
    std::vector<std::string> targets;
    collect_targets(assignment.target, targets);
    std::erase(targets, "_");
    for (const std::string& name : targets) {
        Value& value = cx.top.path.variables.at(name);
        value = as_exported(cx, value);
    }
}

}  // namespace gk::check
