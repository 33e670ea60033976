#include "compiler/check/statements.hpp"

#include <exception>
#include <ranges>

#include "compiler/check/elementwise.hpp"
#include "compiler/check/expressions.hpp"
#include "compiler/check/joins.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/loops.hpp"
#include "compiler/check/names.hpp"
#include "compiler/check/storing.hpp"
#include "compiler/check/top_level_loops.hpp"
#include "compiler/check/tuples.hpp"
#include "compiler/check/types.hpp"
#include "compiler/check/walk.hpp"

namespace gk::check {
namespace {

/// A tuple's items, or the rows of an array, which must be `count`.
std::vector<Value> unpack_into(Context& cx, const Value& value, std::size_t count) {
    const auto* array = value.as<Array>();
    std::vector<Value> items;
    if (array != nullptr && array->rank > 0 && !array->elements) {
        ir::GraphBuilder& g = cx.graph;
        const NodeId rows = g.dim(array->node, 0);
        cx.require(g.apply(Op::equal, {rows, g.integer(count)}), ErrorKind::shape,
                   fmt::format("{} names cannot unpack an array of length {{}}", count), {rows});
        for (std::size_t row = 0; row < count; ++row) {
            items.emplace_back(
                read_part(cx, *array, {{Selector::Kind::index, cx.untyped(g.integer(row))}}));
        }
        return items;
    }
    items = unpack(cx, value);
    if (items.size() != count) {
        cx.fail(ErrorKind::type, fmt::format("{} names cannot unpack {} value{}", count,
                                             items.size(), items.size() == 1 ? "" : "s"));
    }
    return items;
}

/// `base` with a part replaced by `value`, or with `op` by what that makes of the two.
Array with_part(Context& cx, const Array& base, const dsl::Index& target,
                std::optional<dsl::BinaryOp> op, Value value) {
    const Selectors selectors = evaluate_selectors(cx, target, base);
    const Array& first = selectors[0].index;
    if (op && selectors.size() == 1 && first.type.dtype == DType::boolean &&
        as_array(cx, value).rank == 0) {
        // The chosen elements need not be gathered to be changed.
        const Array typed = settle(cx, base);
        const Array changed = binary(cx, *op, typed, value);
        const Array none = cast(cx, cx.untyped(cx.graph.integer(0)), DType::boolean);
        const Array everywhere =
            cx.typed(cx.graph.broadcast(cx.graph.boolean(true), cx.graph.shape(base.node)));
        const NodeId is_kept = replace_part(cx, everywhere, selectors, none).node;
        return store_into(cx, typed, changed, [&](const Array& old, const Array& fresh) {
            return cx.graph.select(is_kept, old.node, fresh.node);
        });
    }
    if (op) value = binary(cx, *op, read_part(cx, base, selectors), value);
    return replace_part(cx, base, selectors, as_array(cx, value, "the assigned value"),
                        op ? EqualIndices::refused : EqualIndices::last_wins);
}

/// Assigns to a target such as `p.w[0]`. The items that it leaves alone keep their marks for
/// `grad`.
void assign_part(Context& cx, const dsl::Expr& target, std::optional<dsl::BinaryOp> op,
                 const Value& value) {
    std::vector<const dsl::Expr*> steps;
    const dsl::Expr* root = &target;
    for (; base_of(*root) != nullptr; root = base_of(*root)) steps.push_back(root);
    const std::string& name = std::get<dsl::Name>(root->node).text;
    Value whole = read_name(cx, name);
    Value* part = &whole;
    const dsl::Index* elements = nullptr;
    for (const dsl::Expr* step : std::views::reverse(steps)) {
        if (elements != nullptr) {
            cx.fail(ErrorKind::syntax, "only a name or a part of one can be assigned to",
                    "write x[i, j], not x[i][j]");
        }
        if (part->as<Strings>() != nullptr) *part = Tuple{items_of(*part)};
        auto* const tuple = std::get_if<Tuple>(part);
        if (const auto* member = std::get_if<dsl::Member>(&step->node)) {
            const std::size_t position = position_in(cx, tuple_before(cx, *part, *member), *member);
            part = &std::get<Tuple>(*part).items[position];
        } else if (tuple != nullptr) {
            part = &tuple->items[position_in(cx, *tuple, std::get<dsl::Index>(step->node))];
        } else {
            elements = &std::get<dsl::Index>(step->node);
        }
    }
    const Value fresh =
        elements != nullptr
            ? with_part(cx, as_array(cx, *part, "what is assigned to"), *elements, op, value)
        : op ? operate(cx, *op, *part, value)
             : value;
    *part = as_bound(cx, name, fresh);
    cx.frame->path.variables[name] = std::move(whole);
}

void assign_to(Context& cx, const dsl::Expr& target, std::optional<dsl::BinaryOp> op,
               const Value& value) {
    if (const auto* name = std::get_if<dsl::Name>(&target.node)) {
        bind_name(cx, name->text, op ? operate(cx, *op, read_name(cx, name->text), value) : value);
        if (name->text != "_") note_value(cx, target.span, cx.frame->path.variables.at(name->text));
        return;
    }
    const auto place = cx.at(target.span);
    if (base_of(target) != nullptr) {
        assign_part(cx, target, op, value);
        return;
    }
    const std::vector<dsl::Expr>& targets = std::get<dsl::Tuple>(target.node).items;
    const std::vector<Value> items = unpack_into(cx, value, targets.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
        assign_to(cx, targets[i], std::nullopt, items[i]);
        if (cx.at_top_level()) collect_targets(targets[i], cx.rebound);
    }
}

class Executor {
public:
    Executor(Context& cx, dsl::Span span) : cx_(cx), frame_(*cx.frame), span_(std::move(span)) {}

    bool operator()(const dsl::ExprStmt& statement) {
        const Value value = evaluate(cx_, statement.value);
        if (value.as<None>() == nullptr &&
            !std::holds_alternative<dsl::Call>(statement.value.node)) {
            cx_.fail(ErrorKind::context, "this value is not used",
                     "assign it to a name, or return it");
        }
        return true;
    }

    bool operator()(const dsl::Assign& assignment) {
        assign(cx_, assignment);
        if (cx_.at_top_level()) finish_assignment(cx_, assignment);
        return true;
    }

    bool operator()(const dsl::If& choice) {
        const NodeId reached = frame_.path.reached;
        const ir::BlockId start = cx_.graph.block;
        const std::size_t exits_before = exits();
        std::vector<Path> ends;
        const auto run = [&](const dsl::Block& body) {
            if (execute(cx_, body)) ends.push_back(current_path(cx_));
        };
        const dsl::Block* last = &choice.otherwise;
        for (const dsl::Branch& branch : choice.branches) {
            const NodeId condition = evaluate_condition(cx_, branch.condition);
            if (cx_.graph.is(condition, 0)) continue;
            if (cx_.graph.is(condition, 1)) {
                last = &branch.body;
                break;
            }
            auto [yes, no] = fork(cx_, condition);
            resume(cx_, std::move(yes));
            run(branch.body);
            resume(cx_, std::move(no));
        }
        run(*last);
        if (!join(cx_, start, std::move(ends))) return false;
        if (exits() == exits_before) frame_.path.reached = reached;
        return true;
    }

    bool operator()(const dsl::For& loop) { return execute_loop(cx_, loop); }
    bool operator()(const dsl::While& loop) { return execute_loop(cx_, loop); }

    bool operator()(const dsl::Break& /*statement*/) {
        frame_.breaks.push_back(current_path(cx_));
        return false;
    }

    bool operator()(const dsl::Continue& /*statement*/) {
        frame_.continues.push_back(current_path(cx_));
        return false;
    }

    bool operator()(const dsl::Return& statement) {
        Value value = evaluate(cx_, statement.value);
        frame_.returns.push_back(
            {{{}, frame_.path.reached, cx_.graph.block}, std::move(value), span_});
        return false;
    }

    /// The parser keeps these at the top level.
    bool operator()(const dsl::Param& /*param*/) { return true; }

private:
    [[nodiscard]] std::size_t exits() const {
        return frame_.returns.size() + frame_.breaks.size() + frame_.continues.size();
    }

    Context& cx_;
    Frame& frame_;
    dsl::Span span_;
};

bool has_jump(const dsl::Stmt& outer) {
    bool found = false;
    for_each_statement({&outer, 1}, [&](const dsl::Stmt& statement) {
        found = found || std::holds_alternative<dsl::Return>(statement.node) ||
                std::holds_alternative<dsl::Break>(statement.node) ||
                std::holds_alternative<dsl::Continue>(statement.node);
    });
    return found;
}

/// After a mistake, goes on as if the statement had done nothing but spoil the names that it binds.
bool execute_leniently(Context& cx, const dsl::Stmt& statement) {
    const ir::GraphBuilder::Checkpoint start = cx.graph.checkpoint();
    Path before = current_path(cx);
    try {
        return std::visit(Executor(cx, statement.span), statement.node);
    } catch (const dsl::ScriptError& error) {
        cx.findings->note_error(error.diagnostic());
        // What follows a jump may be right only if the jump is not taken.
        if (error.kind() == ErrorKind::limit || has_jump(statement)) throw;
        cx.frame->mistake = std::current_exception();
    }
    cx.graph.roll_back(start);
    std::vector<std::string> bound;
    collect_bindings({&statement, 1}, bound);
    for (const std::string& name : bound)
        before.variables[name] = Unreadable{.cause = cx.frame->mistake};
    resume(cx, std::move(before));
    return true;
}

}  // namespace

bool execute(Context& cx, const dsl::Block& block) {
    for (const dsl::Stmt& statement : block) {
        const auto place = cx.at(statement.span);
        const auto deeper = cx.descend();
        cx.guard = cx.graph.both(cx.frame->outer_guard, cx.frame->path.reached);
        if (pauses_at(cx, statement)) return false;
        const bool is_lenient = cx.findings != nullptr && !cx.frame->scope->is_library;
        const bool goes_on = is_lenient ? execute_leniently(cx, statement)
                                        : std::visit(Executor(cx, statement.span), statement.node);
        if (!goes_on) return false;
    }
    return true;
}

void assign(Context& cx, const dsl::Assign& assignment) {
    const Value value = evaluate(cx, assignment.value);
    const auto place = cx.at(assignment.op ? assignment.op_span : assignment.value.span);
    assign_to(cx, assignment.target, assignment.op, value);
}

Value as_bound(Context& cx, const std::string& name, const Value& value) {
    Value named = as_named(cx, value);
    if (!cx.frame->differentiated.contains(name)) return named;
    return map_arrays(named, [&](const Array& array) {
        if (!is_float(array.type.dtype)) return array;
        const Array x = array.rank > 0 ? settle(cx, array) : array;
        Array marked = cx.array(cx.graph.mark(x.node), x.type);
        marked.defined = x.defined;
        cx.has_marks = true;
        return marked;
    });
}

void bind_name(Context& cx, const std::string& name, const Value& value) {
    if (name != "_") cx.frame->path.variables[name] = as_bound(cx, name, value);
}

NodeId evaluate_condition(Context& cx, const dsl::Expr& condition) {
    const auto place = cx.at(condition.span);
    const Array value = as_condition(cx, evaluate(cx, condition), "a condition");
    if (value.rank > 0) {
        cx.fail(ErrorKind::rank,
                fmt::format("a condition must be a scalar here, and this has rank {}", value.rank),
                "use any(...) or all(...); or choose per element, with where(...) or in a fn");
    }
    return value.node;
}

}  // namespace gk::check
