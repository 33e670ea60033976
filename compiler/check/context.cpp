#include "compiler/check/context.hpp"

#include <algorithm>

#include "compiler/check/lists.hpp"

namespace gk::check {
namespace {

constexpr int max_depth = 1000;
constexpr std::size_t max_steps = 2'000'000;

bool is_literal(const ir::GraphBuilder& g, NodeId id) {
    const ir::Node& node = g[id];
    if (node.kind != ir::NodeKind::elementwise || node.op != Op::complex)
        return node.kind == ir::NodeKind::constant;
    return g.constant_of(node.operands[0]) && g.constant_of(node.operands[1]);
}

Value value_of(Context& cx, const Description& description) {
    using enum Description::Kind;
    ir::GraphBuilder& g = cx.graph;
    const Type type{description.dtype, description.untyped, description.stray, description.origin};
    const DType working = working_type(type.dtype);
    const auto next_slot = [&](int rank, bool on_host) {
        const DType held = on_host ? part_type(type.dtype) : type.dtype;
        g.program.arguments.push_back(g.new_slot({held, rank, on_host}));
        return g.cast(g.input(g.program.arguments.back()), working_type(held));
    };
    Elements elements{description.shape};
    switch (description.kind) {
        case array: {
            Array result = cx.array(next_slot(description.rank, false), type);
            if (description.shape.empty()) return result;
            for (std::int64_t i = 0; i < description.shape[0]; ++i) {
                const NodeId one = g.integer(1);
                elements.items.push_back(
                    g.rearrange(g.slice(result.node, 0, g.integer(i), one, one), {}));
            }
            result.elements = std::make_shared<Elements>(std::move(elements));
            return result;
        }
        case host:
            while (elements.items.size() < description.slot_count()) {
                elements.items.push_back(next_slot(0, true));
            }
            if (is_complex(type.dtype))
                return cx.array(g.complex(elements.items[0], elements.items[1]), type);
            return list_of(cx, std::move(elements), type);
        case constant:
            for (const Scalar& element : description.elements) {
                elements.items.push_back(g.constant(element.cast(working)));
            }
            return list_of(cx, std::move(elements), type);
        case tuple: {
            if (description.strings) return Strings{description.strings};
            Tuple result{.names = description.names};
            for (const Description& item : description.items)
                result.items.push_back(value_of(cx, item));
            return result;
        }
        case string: return description.text;
        case dtype: return description.dtype;
        case function: return description.function;
        case none: break;
    }
    return None{};
}

}  // namespace

Context::Context(const Request& request) : request(request) {
    graph.math = request.math;
    top.scope = &scopes().main;
    guard = top.outer_guard = top.path.reached = graph.boolean(true);
}

Setting<ir::SiteId> Context::at(const dsl::Span& span) {
    graph.program.sites.push_back({span, frame->call, frame->name});
    return {graph.site, static_cast<ir::SiteId>(graph.program.sites.size() - 1)};
}

dsl::Span Context::here() const { return ir::user_span(graph.program.sites, graph.site); }

Setting<int> Context::descend() {
    if (depth >= max_depth) {
        fail(ErrorKind::limit,
             fmt::format("with its calls inlined, this nests more than {} deep", max_depth));
    }
    stop_.throw_if_stopped();
    if (++steps_ > max_steps) {
        fail(
            ErrorKind::limit,
            fmt::format("with its calls inlined, this has more than {} operations", ir::max_nodes));
    }
    return {depth, depth + 1};
}

void Context::fail(ErrorKind kind, std::string message, std::string hint) const {
    ir::fail_at(graph.program.sites, graph.site, kind, std::move(message), std::move(hint));
}

void Context::require(NodeId condition, ErrorKind kind, const std::string& message,
                      const Nodes& shown) {
    if (graph.is(condition, 1)) return;
    // The library's checks of ranks and options must stop the checking of what follows them.
    if (graph.is(condition, 0) && shown.empty() && frame->scope->is_library) fail(kind, message);
    graph.require(condition, kind, message, shown);
}

void Context::require_if_needed(NodeId condition, ErrorKind kind, const std::string& message,
                                const Nodes& shown) {
    if (graph.is(condition, 1)) return;
    const NodeId needed = guard_terms([](const ir::Node& term) { return term.host; });
    require(graph.either(graph.negation(needed), condition), kind, message, shown);
}

void Context::assert_all(NodeId condition, const std::string& message) {
    const NodeId fine = graph.either(graph.negation(scalar_guard()), condition);
    graph.assertion(fine, message);
}

NodeId Context::scalar_guard() {
    return guard_terms([](const ir::Node& term) { return term.rank == 0; });
}

NodeId Context::on_host(NodeId scalar) {
    if (in_fn() && !graph[scalar].host) {
        fail(ErrorKind::context,
             "in a fn, sizes and bounds come from constants and other sizes, and this one varies",
             "choose with where(...), index with i + arange(n), or make the definition a kernel");
    }
    return graph.to_host(scalar);
}

NodeId Context::guard_terms(const std::function<bool(const ir::Node&)>& keep) {
    NodeId kept = graph.boolean(true);
    for (Nodes pending{guard}; !pending.empty();) {
        const NodeId term = pending.back();
        pending.pop_back();
        if (keep(graph[term])) {
            kept = graph.both(kept, term);
        } else if (is_operation(graph[term], Op::bit_and)) {
            pending.insert(pending.end(), graph[term].operands.begin(), graph[term].operands.end());
        }
    }
    return kept;
}

Array Context::array(NodeId node, Type type) const {
    return {node, std::move(type), graph.rank(node), graph[node].host, is_literal(graph, node)};
}

std::optional<Value> Context::read_environment(const std::string& name) {
    const std::optional<Description> description = request.environment.describe(name);
    if (description) return top.path.variables[name] = add_input(name, *description);
    if (std::ranges::find(checked.absent, name) == checked.absent.end())
        checked.absent.push_back(name);
    return std::nullopt;
}

Value Context::add_input(const std::string& name, const Description& description) {
    const Setting<ir::BlockId> at_entry(graph.block, 0);
    checked.inputs.push_back({name, description});
    return value_of(*this, description);
}

Scalar Context::present_value(NodeId node, const dsl::Expr& written) {
    if (const std::optional<Scalar> fixed = fixed_value(node)) return *fixed;
    return ahead_of_statement(written).scalar_now(written);
}

Environment& Context::ahead_of_statement(const dsl::Expr& written) {
    // It would see the value from before the statement.
    visit_names(written, [&](const std::string& name, const dsl::Span& /*span*/) {
        if (std::ranges::count(rebound, name) == 0) return;
        fail(ErrorKind::context,
             fmt::format("'{}' chooses an item in the statement that assigns it", name),
             "assign it in a statement of its own");
    });
    checked.has_read_data = true;
    return request.environment;
}

std::optional<Scalar> Context::fixed_value(NodeId node) {
    const auto deeper = descend();
    const ir::Node found = graph[node];
    if (found.kind == ir::NodeKind::opaque) return fixed_value(source_of(found));
    if (found.kind == ir::NodeKind::elementwise && found.host) {
        std::vector<Scalar> operands;
        for (const NodeId operand : found.operands) {
            const std::optional<Scalar> value = fixed_value(operand);
            if (!value) return std::nullopt;
            operands.push_back(*value);
        }
        return evaluate(found.op, found.dtype, operands);
    }
    if (found.kind != ir::NodeKind::input || !found.host) return graph.constant_of(node);

    const auto& arguments = graph.program.arguments;
    const std::size_t argument =
        std::ranges::find(arguments, input_index(found)) - arguments.begin();
    std::size_t slot = argument;
    for (const Checked::Input& input : checked.inputs) {
        if (slot < input.description.slot_count()) {
            const Scalar value{found.dtype, request.environment.peek(input.variable, slot)};
            checked.pins.push_back({argument, value});
            return value;
        }
        slot -= input.description.slot_count();
    }
    return std::nullopt;
}

}  // namespace gk::check
