// The loops of the top level, which runs each pass statement by statement.
#include <algorithm>
#include <array>

#include "runtime/session/session.hpp"
#include "support/setting.hpp"

namespace gk::runtime {
namespace {

using check::Use;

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
    const auto [entry, is_new] = loop_counts_.try_emplace(&loop);
    if (is_new || std::ranges::any_of(entry->second.consulted, [&](const auto& variable) {
            return describe(variable.first) != variable.second;
        })) {
        for (const auto& count : entry->second.widened) compiled_.erase(&count);
        entry->second = check::find_loop_counts(request(), loop);
        std::erase_if(variables_, [](const auto& loaded) { return loaded.first.starts_with('#'); });
    }
    widen_counts(loop);
}

void Session::widen_counts(const dsl::Stmt& loop) {
    for (const auto& count : loop_counts_.at(&loop).widened) {
        if (!check::needs_widening(variables_.at(count.first).description, count.second)) continue;
        run_checked(&count, [&] {
            return check::check_widening(request(), count.first, count.second, loop.span);
        });
    }
}

bool Session::run_pass(const dsl::Stmt& loop, const dsl::Block& body) {
    const Flow flow = execute(body);
    widen_counts(loop);
    return flow != Flow::leave_loop;
}

void Session::execute(const dsl::Stmt& statement, const dsl::While& loop) {
    const Setting inside(loops_, loops_ + 1);
    enter_loop(statement);
    while (evaluate_scalar(loop.condition, Use::condition).bits != 0 &&
           run_pass(statement, loop.body)) {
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
    run_passes(statement, loop, count, [&](std::uint64_t pass) {
        return Value::number(ir::Scalar::of_int(static_cast<std::int64_t>(start + pass * step)));
    });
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
        const dsl::Expr row = indexing(loop.items->span, "#rows", "#position");
        run_passes(statement, loop, whole.shape()[0], [&](std::uint64_t pass) {
            variables_["#rows"] = whole;
            variables_["#position"] =
                Value::number(ir::Scalar::of_int(static_cast<std::int64_t>(pass)));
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
