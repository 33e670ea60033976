// The loops of the top level. The first passes run statement by statement, and the rest as one
// program where they can: see top_level_loops.hpp.
#include <algorithm>
#include <array>

#include "compiler/check/walk.hpp"
#include "runtime/session/session.hpp"
#include "support/setting.hpp"

namespace gk::runtime {
namespace {

using check::Use;

/// One program is not worth its compile for fewer passes than these.
constexpr std::uint64_t least_passes_together = 32;
/// A `while` is taken to have so many left once it has made this many.
constexpr std::uint64_t passes_of_a_long_while = 16;

struct NotOneProgram {};

bool contains(std::span<const dsl::Stmt> block, const dsl::Stmt& wanted) {
    bool is_found = false;
    check::for_each_statement(
        block, [&](const dsl::Stmt& each) { is_found = is_found || &each == &wanted; });
    return is_found;
}

Value integer(__int128 value) {
    return Value::number(ir::Scalar::of_int(static_cast<std::int64_t>(value)));
}

/// A row of a list that the host holds.
Value row_of(const check::Description& list, std::span<const ir::Scalar> numbers,
             std::uint64_t position) {
    const std::size_t length = numbers.size() / list.shape[0];
    const std::span part = numbers.subspan(position * length, length);
    Value row = list.rank == 1 ? Value::number(part[0])
                               : Value::list(list.dtype, {list.shape.begin() + 1, list.shape.end()},
                                             {part.begin(), part.end()});
    row.description.untyped = list.untyped;
    row.description.origin = list.origin;
    row.description.stray = list.stray;
    return row;
}

/// `array[position]`, of two variables.
dsl::Expr indexing(const dsl::Span& span, const std::string& array, const std::string& position) {
    const auto named = [&](const std::string& name) {
        return std::make_unique<dsl::Expr>(dsl::Expr{span, dsl::Name{name}});
    };
    dsl::Index index{named(array)};
    index.subscripts.push_back({span, named(position)});
    return {span, std::move(index)};
}

}  // namespace

void Session::enter_loop(const dsl::Stmt& loop) {
    const auto [entry, is_new] = kept_.loop_counts.try_emplace(&loop);
    if (is_new || std::ranges::any_of(entry->second.consulted, [&](const auto& variable) {
            return describe(variable.first) != variable.second;
        })) {
        for (const auto& count : entry->second.widened) kept_.compiled.erase(&count);
        entry->second = check::find_loop_counts(request(), loop);
        std::erase_if(variables_, [](const auto& loaded) { return loaded.first.starts_with('#'); });
    }
    widen_counts(loop);
}

void Session::widen_counts(const dsl::Stmt& loop) {
    for (const auto& count : kept_.loop_counts.at(&loop).widened) {
        if (!check::needs_widening(variables_.at(count.first).description, count.second)) continue;
        run_checked(&count, [&] {
            return check::check_widening(request(), count.first, count.second, loop.span);
        });
    }
}

Session::Flow Session::resume(const dsl::Block& block, const dsl::Stmt& pause) {
    auto next = std::ranges::find_if(
        block, [&](const dsl::Stmt& each) { return contains({&each, 1}, pause); });
    Flow flow = Flow::onward;
    if (const auto* choice = std::get_if<dsl::If>(&next->node)) {
        const auto taken = std::ranges::find_if(
            choice->branches, [&](const dsl::Branch& each) { return contains(each.body, pause); });
        flow = resume(taken != choice->branches.end() ? taken->body : choice->otherwise, pause);
        ++next;
    }
    for (; flow == Flow::onward && next != block.end(); ++next) flow = execute(*next);
    return flow;
}

bool Session::run_pass(const dsl::Stmt& loop, const dsl::Block& body, const dsl::Stmt* pause) {
    const Flow flow = pause != nullptr ? resume(body, *pause) : execute(body);
    widen_counts(loop);
    return flow != Flow::leave_loop;
}

std::optional<Session::Outcome> Session::run_together(const check::TopLevelLoop& loop) {
    using check::TopLevelLoop;
    const auto take = [&](const char* name) {
        const auto variable = variables_.extract(name);
        return variable ? variable.mapped().numbers()[0].as_int() : 0;
    };
    const auto checked = [&] {
        // It may load a file or run a string's fields on the way.
        const Setting restored(variables_, variables_);
        std::optional<check::Checked> passes = check::check_passes(request(), loop);
        if (!passes) throw NotOneProgram{};
        return std::move(*passes);
    };
    try {
        run_checked(loop.statement, checked);
    } catch (const NotOneProgram&) {
        for (const char* name : {TopLevelLoop::first, TopLevelLoop::end, TopLevelLoop::step})
            take(name);
        return std::nullopt;
    }
    const std::int64_t pause = take(TopLevelLoop::pause);
    return Outcome{pause > 0 ? loop.pauses[pause - 1] : nullptr, take(TopLevelLoop::position)};
}

void Session::execute(const dsl::Stmt& statement, const dsl::While& loop) {
    const Setting inside(loops_, loops_ + 1);
    enter_loop(statement);
    std::optional<check::TopLevelLoop> whole;
    for (std::uint64_t pass = 0, next_try = passes_of_a_long_while;; ++pass) {
        if (pass == passes_of_a_long_while) whole = check::as_one_program(module_, statement);
        std::optional<Outcome> outcome;
        if (whole && pass >= next_try) {
            outcome = run_together(*whole);
            if (!outcome) next_try = 2 * pass;
        }
        const bool has_pass = outcome ? outcome->pause != nullptr
                                      : evaluate_scalar(loop.condition, Use::condition).bits != 0;
        if (!has_pass || !run_pass(statement, loop.body, outcome ? outcome->pause : nullptr))
            return;
    }
}

void Session::execute(const dsl::Stmt& statement, const dsl::For& loop) {
    loop.items ? go_over_items(statement, loop) : go_over_range(statement, loop);
}

void Session::go_over_range(const dsl::Stmt& statement, const dsl::For& loop) {
    const auto bound = [&](const dsl::ExprPtr& written, std::int64_t missing) -> __int128 {
        return written ? evaluate_scalar(*written, Use::integer).as_int() : missing;
    };
    const __int128 start = bound(loop.start, 0);
    const __int128 stop = bound(loop.stop, 0);
    const __int128 step = bound(loop.step, 1);
    if (step == 0)
        dsl::fail(dsl::ErrorKind::value, loop.step->span, "the step of 'range' cannot be 0");
    const auto count = static_cast<std::uint64_t>(
        std::max<__int128>((stop - start + step + (step > 0 ? -1 : 1)) / step, 0));
    const Setting inside(loops_, loops_ + 1);
    std::optional<check::TopLevelLoop> whole;
    if (count > least_passes_together) whole = check::as_one_program(module_, statement);
    const bool leaves_last = whole && !whole->temporaries.empty();
    if (count == 0) enter_loop(statement);
    for (std::uint64_t pass = 0, next_try = 1; pass < count; ++pass) {
        executor_.check_interrupt();
        std::optional<Outcome> outcome;
        if (whole && pass >= next_try && count - pass >= least_passes_together) {
            variables_[check::TopLevelLoop::first] = integer(start + pass * step);
            variables_[check::TopLevelLoop::end] =
                integer(leaves_last ? start + (count - 1) * step : stop);
            variables_[check::TopLevelLoop::step] = integer(step);
            outcome = run_together(*whole);
            if (!outcome) next_try = 2 * pass;
        }
        if (outcome && outcome->pause == nullptr && !leaves_last) return;
        if (outcome)
            pass = leaves_last ? count - 1
                               : static_cast<std::uint64_t>((outcome->position - start) / step);
        const dsl::Stmt* const pause = outcome ? outcome->pause : nullptr;
        if (pause == nullptr) variables_[loop.counter.text] = integer(start + pass * step);
        if (pass == 0) enter_loop(statement);
        if (!run_pass(statement, loop.body, pause)) return;
    }
}

void Session::go_over_items(const dsl::Stmt& statement, const dsl::For& loop) {
    const Value whole = evaluate(std::array<const dsl::Expr*, 1>{loop.items.get()}, Use::bind)[0];
    if (whole.is_tuple()) {
        const std::vector<Value> items = whole.items();
        run_passes(statement, loop, items.size(), [&](std::uint64_t pass) { return items[pass]; });
    } else if (!whole.is_numeric() || whole.description.rank == 0) {
        check::refuse_to_go_over(loop, to_string(whole.description));
    } else if (whole.description.kind != check::Description::Kind::array) {
        const std::vector<ir::Scalar> numbers = whole.numbers();
        run_passes(statement, loop, whole.shape()[0],
                   [&](std::uint64_t pass) { return row_of(whole.description, numbers, pass); });
    } else {
        const dsl::Expr row = indexing(loop.items->span, "#rows", "#row");
        run_passes(statement, loop, whole.shape()[0], [&](std::uint64_t pass) {
            variables_["#rows"] = whole;
            variables_["#row"] = integer(pass);
            return evaluate(std::array{&row}, Use::bind)[0];
        });
    }
}

void Session::run_passes(const dsl::Stmt& statement, const dsl::For& loop, std::uint64_t count,
                         const std::function<Value(std::uint64_t)>& item_at) {
    const Setting inside(loops_, loops_ + 1);
    if (count == 0) enter_loop(statement);
    for (std::uint64_t pass = 0; pass < count; ++pass) {
        executor_.check_interrupt();
        variables_[loop.counter.text] = item_at(pass);
        // With the first item at hand, the types of the files that it names can be found.
        if (pass == 0) enter_loop(statement);
        if (!run_pass(statement, loop.body)) break;
    }
}

}  // namespace gk::runtime
