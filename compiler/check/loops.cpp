// The types at a loop's head depend on its body and the body's on them, so a loop is checked again
// from a checkpoint until they stop widening.
#include "compiler/check/loops.hpp"

#include <algorithm>

#include "compiler/check/expressions.hpp"
#include "compiler/check/joins.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/mapping/body.hpp"
#include "compiler/check/prints.hpp"
#include "compiler/check/statements.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

/// A nest of fn loops that is known to make no more passes than this ends soon by itself. It is
/// spared the few instructions a pass that it takes to notice a request to stop.
constexpr std::int64_t max_unstoppable_passes = 4096;

struct Loop {
    const dsl::Block& body;
    std::function<NodeId()> condition;
    std::function<void()> begin_pass = [] {};
    std::vector<std::string> assigned;  ///< beyond what the body binds
    std::optional<std::int64_t> unrolled_passes;
    std::optional<std::int64_t> known_passes;
    /// Of a loop over a tuple, which is always unrolled: the name whose type each pass sets anew.
    std::optional<std::string> item_name;
};

bool same_form(const Value& a, const Value& b) {
    const auto* x = a.as<Array>();
    const auto* y = b.as<Array>();
    if (x != nullptr && y != nullptr) {
        return is_one_type(x->type, y->type) && x->host == y->host;
    }
    if (a.as<Tuple>() != nullptr && b.as<Tuple>() != nullptr) {
        return std::ranges::equal(a.as<Tuple>()->items, b.as<Tuple>()->items, same_form);
    }
    return a.index() == b.index();
}

/// `form` with `change` applied to each array, which also gets the array's type in `before`.
template <typename Change>
Value compared_with(const Value& form, const Value& before, Change change) {
    std::vector<Type> types;
    map_arrays(before, [&](const Array& x) {
        types.push_back(x.type);
        return x;
    });
    std::size_t next = 0;
    return map_arrays(form, [&](Array x) {
        change(x.type, types[next++]);
        return x;
    });
}

class LoopChecker {
public:
    LoopChecker(Context& cx, Loop loop)
        : cx_(cx),
          g_(cx.graph),
          frame_(*cx.frame),
          loop_(std::move(loop)),
          outer_breaks_(frame_.breaks, {}),
          outer_continues_(frame_.continues, {}) {
        collect_bindings(loop_.body, loop_.assigned);
        std::erase(loop_.assigned, loop_.item_name);
    }

    bool check() {
        const Path entry = current_path(cx_);
        const ir::GraphBuilder::Checkpoint start = g_.checkpoint();
        const Setting<ir::BlockId> from_here(start_, g_.block);
        const std::size_t returns_before = frame_.returns.size();
        const std::size_t breaks_before = frame_.breaks.size();
        const std::int64_t bodies_before = cx_.unrolling.bodies;
        const std::size_t lines_before =
            cx_.waiting_lines != nullptr ? cx_.waiting_lines->size() : 0;
        if (exceeds_budget()) loop_.unrolled_passes.reset();
        const Setting<bool> tentative(cx_.is_tentative, cx_.is_tentative || loop_.unrolled_passes);
        head_.clear();
        keeps_blanks_ = true;
        for (const std::string& name : loop_.assigned) {
            const auto found = entry.variables.find(name);
            if (found != entry.variables.end()) head_[name] = widened(found->second, found->second);
        }
        while (true) {
            const std::optional<bool> goes_on = is_unrolled() ? unrolled()
                                                : cx_.in_fn() ? per_element()
                                                              : on_host();
            const bool is_last_try = !std::exchange(has_kept_a_blank_, false);
            if (goes_on && is_last_try) return *goes_on;
            if (goes_on) {
                keeps_blanks_ = false;
                fits_head(entry);
            }
            g_.roll_back(start);
            frame_.returns.resize(returns_before);
            frame_.breaks.resize(breaks_before);
            cx_.unrolling.bodies = bodies_before;
            if (cx_.waiting_lines != nullptr) cx_.waiting_lines->resize(lines_before);
            resume(cx_, entry);
            if (exceeds_budget()) return check();
            if (!grown_.empty() && !peeled_) return with_first_pass_apart();
        }
    }

private:
    [[nodiscard]] bool is_unrolled() const {
        return loop_.unrolled_passes && (!cx_.in_fn() || frame_.unrolls_loops || loop_.item_name);
    }

    [[nodiscard]] bool exceeds_budget() const {
        return loop_.unrolled_passes &&
               cx_.unrolling.exceeded_by.contains({&loop_.body, *loop_.unrolled_passes});
    }

    /// Checks the body once. Returns whether any path goes on to a next pass.
    bool pass() {
        const ir::BlockId start = g_.block;
        frame_.continues.clear();
        loop_.begin_pass();
        if (execute(cx_, loop_.body)) frame_.continues.push_back(current_path(cx_));
        return join(cx_, start, std::move(frame_.continues));
    }

    /// The form that holds both what the head had and what a pass brings.
    Value widened(const Value& form, const Value& brought) {
        return compared_with(common_form(cx_, form, brought), form,
                             [&](Type& type, const Type& was) {
                                 if (was.untyped && !type.untyped && is_integer(type.dtype))
                                     type = count_type(type);
                                 if (keeps_blanks_ && type.stray && is_float(type.dtype) &&
                                     (was.origin == Origin::blank || was.twins)) {
                                     type = {.dtype = DType::f32, .origin = Origin::blank};
                                     has_kept_a_blank_ = true;
                                 }
                             });
    }

    /// Widens the head to hold what the path brings. Returns whether it already did.
    bool fits_head(const Path& path) {
        bool fits = true;
        for (auto& [name, form] : head_) {
            Value brought = path.variables.at(name);
            auto* array = std::get_if<Array>(&brought);
            auto* before = std::get_if<Array>(&form);
            if (array != nullptr && before != nullptr && before->rank == 0 && array->rank > 0 &&
                cx_.frame->kind == Frame::Kind::kernel && !peeled_) {
                if (!loop_.unrolled_passes) grown_.insert(name);
                fits = fits && loop_.unrolled_passes;
                before->rank = array->rank;
            }
            if (array != nullptr && before != nullptr && loop_.unrolled_passes) {
                array->host = before->host;
                if (array->rank == 0) array->rank = before->rank;
            }
            Value wider = widened(form, brought);
            fits = fits && same_form(wider, form);
            form = std::move(wider);
        }
        return fits;
    }

    bool all_fit_head(bool goes_on) {
        bool fit = !goes_on || fits_head(frame_.path);
        for (const Path& path : frame_.breaks) fit = fits_head(path) && fit;
        return fit;
    }

    /// The arrays that the current path carries, in the head's types. A kernel rounds its halves.
    std::vector<Array> carried() {
        std::vector<Array> arrays;
        for (const auto& [name, form] : head_) {
            for (const Array& x : conform(cx_, frame_.path.variables.at(name), form)) {
                arrays.push_back(cx_.in_fn() ? x : round_half(cx_, x));
            }
        }
        return arrays;
    }

    /// Binds the carried names, taking their arrays in order from `next_array`.
    void bind_carried(const std::function<Array(const Array& form)>& next_array) {
        for (const auto& [name, form] : head_) bind_name(cx_, name, map_arrays(form, next_array));
    }

    void conform_to_head() {
        const std::vector<Array> arrays = carried();
        auto next = arrays.begin();
        bind_carried([&](const Array& /*form*/) { return *next++; });
    }

    bool join_exits(std::vector<Path> exits) {
        for (Path& path : frame_.breaks) {
            resume(cx_, std::move(path));
            conform_to_head();
            exits.push_back(current_path(cx_));
        }
        frame_.breaks.clear();
        return join(cx_, start_, std::move(exits));
    }

    std::optional<bool> unrolled() {
        UnrollingBudget& budget = cx_.unrolling;
        // The library's loops run over axes, and cannot be anything but unrolled.
        const bool counts = budget.applies && !frame_.scope->is_library && !loop_.item_name;
        const std::int64_t at_start = budget.bodies;
        bool goes_on = true;
        for (std::int64_t done = 0; goes_on; ++done) {
            conform_to_head();
            if (done == *loop_.unrolled_passes) break;
            const std::int64_t at_pass = budget.bodies;
            goes_on = pass();
            if (counts && budget.bodies == at_pass) ++budget.bodies;
            if (counts && budget.bodies - at_start > max_unrolled_bodies) {
                budget.exceeded_by.emplace(&loop_.body, *loop_.unrolled_passes);
                return std::nullopt;
            }
            if (!all_fit_head(goes_on)) return std::nullopt;
        }
        return join_exits(goes_on ? std::vector{current_path(cx_)} : std::vector<Path>{});
    }

    /// Leaves the current path on the side that makes another pass, and notes the other.
    void test_condition(std::vector<Path>& exits) {
        const NodeId condition = loop_.condition();
        if (g_.is(condition, 1)) return;
        const auto leave_unless = [&](NodeId wanted) {
            auto [yes, no] = fork(cx_, wanted);
            exits.push_back(std::move(no));
            resume(cx_, std::move(yes));
        };
        // In `while error > 1e-6 and steps < 100`, the device's part is then the same work in each
        // pass, and the host knows of the last pass without it.
        const ir::Node both = g_[condition];
        if (!is_operation(both, Op::bit_and) ||
            g_[both.operands[0]].host == g_[both.operands[1]].host) {
            leave_unless(condition);
            return;
        }
        const std::size_t on_host = g_[both.operands[0]].host ? 0 : 1;
        const NodeId read_back = g_.to_host(both.operands[1 - on_host]);
        leave_unless(both.operands[on_host]);
        leave_unless(read_back);
    }

    std::optional<bool> on_host() {
        std::vector<ir::SlotId> slots;
        for (const auto& entry : head_) {
            map_arrays(entry.second, [&](const Array& form) {
                slots.push_back(g_.new_slot({form.type.dtype, form.rank, form.host}));
                return form;
            });
        }
        const auto hand_on = [&] {
            auto slot = slots.begin();
            for (const Array& x : carried()) g_.assign(*slot++, stored(cx_, x));
        };
        hand_on();
        const ir::RegionId body = g_.begin_loop(slots);
        auto slot = slots.begin();
        bind_carried([&](const Array& form) {
            return cx_.array(g_.cast(g_.input(*slot++), working_type(form.type.dtype)), form.type);
        });

        std::vector<Path> exits;
        test_condition(exits);
        const bool goes_on = pass();
        if (!all_fit_head(goes_on)) return std::nullopt;
        if (goes_on) {
            hand_on();
            g_.repeat(body);
        }
        return join_exits(std::move(exits));
    }

    /// Scalars become arrays in the first pass, so the loop proper starts after it.
    bool with_first_pass_apart() {
        const std::string passed = "#passed";
        peeled_ = true;
        for (auto& [name, form] : head_) {
            if (grown_.contains(name) && form.as<Array>() != nullptr) {
                bind_name(cx_, name, conform(cx_, frame_.path.variables.at(name), form)[0]);
            }
        }
        const Variables forms = head_;
        std::vector<Path> exits;
        test_condition(exits);
        for (Path& skipped : exits) {
            const Setting<ir::BlockId> there(g_.block, skipped.block);
            skipped.variables[passed] = cx_.typed(g_.boolean(false));
            for (const std::string& name : grown_) {
                const auto* form = forms.at(name).as<Array>();
                const Array& scalar = *skipped.variables.at(name).as<Array>();
                if (form != nullptr)
                    skipped.variables[name] =
                        cx_.array(g_.expand(scalar.node, form->rank), scalar.type);
            }
        }
        bind_name(cx_, passed, cx_.typed(g_.boolean(true)));
        const bool goes_on = pass();
        std::ranges::move(frame_.breaks, std::back_inserter(exits));
        frame_.breaks.clear();
        if (goes_on && check()) exits.push_back(current_path(cx_));
        if (!join(cx_, start_, std::move(exits))) return false;
        Variables& variables = frame_.path.variables;
        const NodeId had_a_pass = variables.extract(passed).mapped().as<Array>()->node;
        for (const std::string& name : grown_) {
            if (auto* array = std::get_if<Array>(&variables.at(name))) array->defined = had_a_pass;
        }
        return true;
    }

    /// The operands of a `loop` node, gathered one variable at a time.
    struct State {
        Nodes initial, variables, next;
        std::vector<Nodes> shapes;

        /// A variable for arrays of the type and shape of `like`.
        void add(ir::GraphBuilder& g, NodeId first, NodeId like) {
            initial.push_back(first);
            variables.push_back(g.variable(g.dtype(like)));
            shapes.push_back(g.shape(like));
        }

        /// A value that is only wanted as the last pass leaves it. Each node becomes its place
        /// here.
        Value add_outcome(ir::GraphBuilder& g, const Value& value) {
            return map_arrays(value, [&](const Array& x) {
                add(g, g.number(0, g.dtype(x.node)), x.node);
                next.push_back(packed(g, x.node));
                return Array{static_cast<NodeId>(next.size() - 1), x.type};
            });
        }
    };

    std::optional<bool> per_element() {
        const std::int64_t passes = loop_.known_passes.value_or(INT64_MAX);
        const bool is_short = passes <= max_unstoppable_passes / cx_.unstoppable_passes;
        // The library's own loops run over an array.
        const bool is_stoppable = !is_short && !frame_.scope->is_library;
        const Setting<std::int64_t> nest(
            cx_.unstoppable_passes,
            is_short ? cx_.unstoppable_passes * std::max<std::int64_t>(passes, 1) : 1);
        const Path entry = current_path(cx_);
        const NodeId at_entry = loop_.condition();
        State state{.next = {0}};
        state.add(g_, g_.both(cx_.guard, at_entry), at_entry);
        for (const Array& x : carried()) state.add(g_, packed(g_, x.node), x.node);
        std::size_t bound = 0;
        bind_carried([&](const Array& form) {
            ++bound;
            return cx_.array(unpacked(g_, state.variables[bound], state.shapes[bound]), form.type);
        });

        // Guarded by the loop's own flag, no index in the body is checked outside the loop.
        std::optional<Setting<NodeId>> inside(std::in_place, frame_.outer_guard,
                                              state.variables[0]);
        std::vector<Returned> earlier_returns = std::exchange(frame_.returns, {});
        const Variables at_head = frame_.path.variables;
        resume(cx_, {at_head, g_.boolean(true)});
        std::vector<Line> lines;
        std::optional<Setting<std::vector<Line>*>> collecting(std::in_place, cx_.waiting_lines,
                                                              &lines);
        const bool goes_on = pass();
        std::swap(earlier_returns, frame_.returns);
        const std::vector<Returned>& returns = earlier_returns;
        if (!all_fit_head(goes_on)) return std::nullopt;

        std::vector<Path> ends;
        const bool skips_or_breaks = !frame_.breaks.empty() || !g_.is(at_entry, 1);
        bool condition_ends = false;
        state.next[0] = g_.boolean(false);
        if (goes_on) {
            conform_to_head();
            cx_.guard = g_.both(frame_.outer_guard, frame_.path.reached);
            const NodeId again = loop_.condition();
            condition_ends = !g_.is(again, 1);
            state.next[0] = g_.both(frame_.path.reached, again);
            ends.push_back(current_path(cx_));
        }
        Variables late;
        // A name that the loop itself brings in can be read after it only if every way out assigns
        // it.
        std::vector<Path> ways_out = frame_.breaks;
        if (condition_ends) ways_out.push_back(ends[0]);
        if (g_.is(at_entry, 1) && join(cx_, start_, std::move(ways_out)))
            late = frame_.path.variables;
        if (!join_exits(std::move(ends))) resume(cx_, {at_head, g_.boolean(true)});
        for (const Array& x : carried()) state.next.push_back(packed(g_, x.node));
        std::erase_if(
            late, [&](const auto& variable) { return entry.variables.contains(variable.first); });
        for (auto& variable : late) variable.second = state.add_outcome(g_, variable.second);
        Value outcome = None{};
        if (!returns.empty()) {
            NodeId returned = g_.boolean(false);
            for (const Returned& way : returns) returned = g_.either(returned, way.path.reached);
            outcome = state.add_outcome(
                g_, Tuple{{cx_.typed(returned), join_returns(cx_, start_, returns)}});
        }
        inside.reset();
        collecting.reset();
        lines = keep_lines(g_, lines, [&](NodeId first, const std::function<NodeId(NodeId)>& next) {
            state.add(g_, first, first);
            state.next.push_back(next(state.variables.back()));
            return static_cast<NodeId>(state.next.size() - 1);
        });

        const NodeId loop =
            g_.loop(state.initial, state.variables, state.next, state.variables[0], is_stoppable);
        const auto result = [&](const Array& x, std::size_t index) {
            const NodeId last = g_.result(loop, index, working_type(x.type.dtype));
            return cx_.array(unpacked(g_, last, state.shapes[index]), x.type);
        };
        const auto outcome_of = [&](const Array& x) { return result(x, x.node); };

        resume(cx_, entry);
        for (Line& line : lines) {
            for (NodeId& place : line.operands)
                place = g_.result(loop, place, g_.dtype(state.variables[place]));
            add_line(cx_, std::move(line));
        }
        for (const std::string& name : loop_.assigned) {
            if (entry.variables.contains(name)) continue;
            bind_name(
                cx_, name,
                late.contains(name)
                    ? map_arrays(late.at(name), outcome_of)
                    : Unreadable{ErrorKind::name, "is not assigned on every path that leads here",
                                 "give it a value before the loop"});
        }
        bound = 1;
        bind_carried([&](const Array& form) { return result(form, bound++); });
        if (!returns.empty()) {
            const std::vector<Value> parts = items_of(map_arrays(outcome, outcome_of));
            auto [left, stayed] = fork(cx_, parts[0].as<Array>()->node);
            frame_.returns.push_back({std::move(left), parts[1], returns.back().span});
            resume(cx_, std::move(stayed));
        }
        return skips_or_breaks || condition_ends;
    }

    Context& cx_;
    ir::GraphBuilder& g_;
    Frame& frame_;
    Loop loop_;
    ir::BlockId start_ = 0;  ///< where the loop, or what is left of it after its first pass, begins
    Setting<std::vector<Path>> outer_breaks_;
    Setting<std::vector<Path>> outer_continues_;
    Variables head_;               ///< the form of each carried name
    std::set<std::string> grown_;  ///< scalars that the first pass makes arrays
    bool peeled_ = false;
    /// At first a blank stays one, whatever arithmetic a pass does on it, since a later pass may
    /// make it f64. Only those that no pass does become default f32.
    bool keeps_blanks_ = true;
    bool has_kept_a_blank_ = false;
};

NodeId range_bound(Context& cx, const dsl::ExprPtr& written, std::int64_t missing) {
    if (!written) return cx.graph.integer(missing);
    const auto place = cx.at(written->span);
    const Value value = evaluate(cx, *written);
    const auto* number = value.as<Array>();
    if (!cx.in_fn() || number == nullptr || number->rank > 0 || !is_integer(number->type.dtype)) {
        return integer_argument(cx, value, "a bound of 'range'");
    }
    return cx.graph.cast(number->node, DType::i64);
}

/// No script can write this name. It holds the position of a `for` loop's next pass.
std::string position_name(const Context& cx) { return fmt::format("#next{}", cx.depth); }

bool run_from(Context& cx, Loop loop, NodeId start) {
    const std::string next = position_name(cx);
    loop.assigned.push_back(next);
    bind_name(cx, next, cx.untyped(start));
    const bool goes_on = LoopChecker(cx, std::move(loop)).check();
    cx.frame->path.variables.erase(next);
    return goes_on;
}

bool over_tuple(Context& cx, const dsl::For& loop, const Tuple& tuple) {
    ir::GraphBuilder& g = cx.graph;
    const std::string next = position_name(cx);
    Loop unrolled{loop.body};
    unrolled.unrolled_passes = std::ssize(tuple.items);
    unrolled.item_name = loop.counter.text;
    unrolled.begin_pass = [&] {
        const NodeId position = cx.frame->path.variables.at(next).as<Array>()->node;
        const std::int64_t done = g.constant_of(position).value().as_int();
        bind_name(cx, loop.counter.text, tuple.items[done]);
        bind_name(cx, next, cx.untyped(g.integer(done + 1)));
    };
    return run_from(cx, std::move(unrolled), g.integer(0));
}

bool over_items(Context& cx, const dsl::For& loop) {
    ir::GraphBuilder& g = cx.graph;
    const Value items = as_named(cx, evaluate(cx, *loop.items));
    if (const auto* tuple = items.as<Tuple>()) return over_tuple(cx, loop, *tuple);
    const auto* rows = items.as<Array>();
    if (rows == nullptr || rows->rank == 0) refuse_to_go_over(loop, to_string(items));
    const NodeId length =
        rows->elements ? g.integer(rows->elements->shape[0]) : g.dim(rows->node, 0);
    return execute_over_range(cx, loop, {g.integer(0), length, g.integer(1)}, [&](NodeId position) {
        return read_part(cx, *rows, {{Selector::Kind::index, cx.untyped(position)}});
    });
}

}  // namespace

bool execute_over_range(Context& cx, const dsl::For& loop, const Range& range,
                        const std::function<Array(NodeId)>& item_at,
                        std::vector<std::string> also_assigned) {
    ir::GraphBuilder& g = cx.graph;
    const NodeId start = range.start;
    const NodeId stop = range.stop;
    const NodeId step = range.step;
    const NodeId zero = g.integer(0);
    if (g[step].host)
        cx.require_if_needed(g.apply(Op::not_equal, {step, zero}), ErrorKind::value,
                             "the step of 'range' cannot be 0");

    const std::string next = position_name(cx);
    const auto position = [&] { return cx.frame->path.variables.at(next).as<Array>()->node; };
    Loop counted{loop.body};
    counted.assigned = std::move(also_assigned);
    counted.assigned.push_back(loop.counter.text);
    counted.condition = [&] {
        const NodeId downward =
            g.both(g.apply(Op::less, {step, zero}), g.apply(Op::greater, {position(), stop}));
        return g.select(
            g.apply(Op::greater, {step, zero}), g.apply(Op::less, {position(), stop}),
            g.constant_of(step) && g.constant_of(step)->as_int() > 0 ? g.boolean(false) : downward);
    };
    counted.begin_pass = [&] {
        bind_name(cx, loop.counter.text, item_at(position()));
        NodeId after = g.apply(Op::add, {position(), step});
        if (!g.is(step, 1) && !g.is(step, -1)) {
            const NodeId wrapped = g.apply(Op::not_equal, {g.apply(Op::less, {after, position()}),
                                                           g.apply(Op::less, {step, zero})});
            after = g.select(wrapped, stop, after);
        }
        bind_name(cx, next, cx.untyped(after));
    };
    if (g.constant_of(start) && g.constant_of(stop) && g.constant_of(step) && !g.is(step, 0)) {
        const auto value = [&](NodeId bound) { return exact_value(*g.constant_of(bound)); };
        const __int128 passes =
            (value(stop) - value(start) + value(step) + (value(step) > 0 ? -1 : 1)) / value(step);
        counted.known_passes =
            static_cast<std::int64_t>(std::clamp<__int128>(passes, 0, INT64_MAX));
        if (passes <= max_unrolled_passes) counted.unrolled_passes = counted.known_passes;
    }
    return run_from(cx, std::move(counted), start);
}

bool execute_loop(Context& cx, const dsl::While& loop, std::vector<std::string> also_assigned) {
    return LoopChecker(cx, {.body = loop.body,
                            .condition = [&] { return evaluate_condition(cx, loop.condition); },
                            .assigned = std::move(also_assigned)})
        .check();
}

bool execute_loop(Context& cx, const dsl::For& loop) {
    if (loop.items) return over_items(cx, loop);
    const Range range{range_bound(cx, loop.start, 0), range_bound(cx, loop.stop, 0),
                      range_bound(cx, loop.step, 1)};
    return execute_over_range(cx, loop, range,
                              [&](NodeId position) { return cx.untyped(position); });
}

void refuse_to_go_over(const dsl::For& loop, const std::string& found) {
    dsl::fail(
        ErrorKind::type, loop.items->span,
        fmt::format("'for' goes over a range, a tuple or an array's first axis, not {}", found),
        "to count, write 'for i in range(n)'");
}

}  // namespace gk::check
