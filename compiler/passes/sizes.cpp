#include "compiler/passes/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/ir/tracer.hpp"

namespace gk::passes {
namespace {

using ir::DType;
using ir::NodeId;
using ir::NodeKind;
using ir::Op;

/// Host loops are followed pass by pass for this many nodes, which takes a few milliseconds and
/// covers a loop that halves an axis until nothing is left.
constexpr std::size_t max_followed_nodes = 50'000;

/// Nothing if it is unknown.
using Formula = std::optional<ir::Size>;
using Shape = std::vector<Formula>;

struct Value {
    Formula number;  ///< of a host scalar
    Shape shape;
};

/// Empty where nothing has been assigned.
using Slots = std::vector<std::optional<Value>>;

std::optional<std::int64_t> constant_of(const Formula& formula) {
    return formula ? formula->constant() : std::nullopt;
}

/// The formulas of a segment's nodes.
class Algebra {
public:
    Algebra(const ir::Sites& sites, ir::Tracer& tracer) : sites_(sites), tracer_(tracer) {}

    /// `is_sure` says that every run comes to the node, so that a mistake in it is an error.
    Value value_of(const ir::Node& node, const std::vector<Value>& earlier, bool is_sure) {
        node_ = &node;
        earlier_ = &earlier;
        is_sure_ = is_sure;
        if (node.kind == NodeKind::require) check(ir::RequireParts(node));
        return node.host ? Value{number()} : Value{.shape = shape()};
    }

private:
    [[nodiscard]] const Formula& number(NodeId id) const { return (*earlier_)[id].number; }
    [[nodiscard]] const Shape& shape(NodeId id) const { return (*earlier_)[id].shape; }
    [[nodiscard]] Shape numbers(ir::NodeSpan nodes) const {
        Shape all;
        for (const NodeId id : nodes) all.push_back(number(id));
        return all;
    }

    Formula apply(Op op, DType dtype, const Shape& operands) {
        if (op == Op::select && constant_of(operands[0]))
            return operands[constant_of(operands[0]) != 0 ? 1 : 2];
        ir::Shape known;
        for (const Formula& operand : operands) {
            if (!operand) return std::nullopt;
            known.push_back(*operand);
        }
        const bool is_constant =
            std::ranges::all_of(known, [](ir::Size size) { return size.constant().has_value(); });
        const auto is_plain = [](DType type) {
            return type == DType::i64 || type == DType::boolean;
        };
        const bool stays_plain = is_plain(dtype) && std::ranges::all_of(known, [&](ir::Size size) {
                                     return is_plain(tracer_.expr(size.id).dtype);
                                 });
        if (!is_foldable(op) || !(is_constant || stays_plain)) return std::nullopt;
        return tracer_.apply(op, dtype, known);
    }
    Formula plus(const Formula& a, const Formula& b) { return apply(Op::add, DType::i64, {a, b}); }

    void check(const ir::RequireParts& parts) const {
        if (!is_sure_ || constant_of(number(parts.condition)) != 0) return;
        std::string message = node_->text;
        for (const Formula& shown : numbers(parts.shown))
            message.replace(message.find("{}"), 2,
                            shown && shown->constant() ? to_string(tracer_.peek(*shown)) : "_");
        fail_at(sites_, node_->site, parts.error, message);
    }

    Formula number() {
        const ir::Node& node = *node_;
        if (node.kind == NodeKind::constant) return tracer_.constant(constant_value(node));
        if (node.kind == NodeKind::opaque) return number(source_of(node));
        if (node.kind == NodeKind::dim)
            return shape(ir::DimParts(node).array)[ir::DimParts(node).axis];
        if (node.kind != NodeKind::elementwise) unexpected(node);
        return apply(node.op, node.dtype, numbers(node.operands));
    }

    /// The sizes that have been broadcast together to give this one.
    std::set<ir::ExprId> members_of(ir::Size size) const {
        const auto found = members_.find(size.id);
        return found != members_.end() ? found->second : std::set{size.id};
    }

    Formula broadcast(const Formula& a, const Formula& b) {
        const std::optional<std::int64_t> left = constant_of(a);
        const std::optional<std::int64_t> right = constant_of(b);
        if (left == 1 || right == 1) return left == 1 ? b : a;
        if (left && right && left != right && is_sure_)
            fail_at(sites_, node_->site, dsl::ErrorKind::shape,
                    fmt::format("the sizes {} and {} do not broadcast together", *left, *right));
        if (left && (right || !b)) return a;
        if (!a || !b) return right ? b : std::nullopt;
        std::set<ir::ExprId> members = members_of(*a);
        std::set<ir::ExprId> others = members_of(*b);
        if (std::ranges::includes(members, others)) return a;
        if (std::ranges::includes(others, members)) return b;
        // Beside a constant, a symbol stays wherever it is right, since a host may have labels for
        // it.
        const auto [open, other] = left ? std::pair(*b, *a) : std::pair(*a, *b);
        const ir::Size both = tracer_.apply(Op::select, DType::i64,
                                            left || right ? std::array{open == other, open, other}
                                                          : std::array{open == 1, other, open});
        members.merge(others);
        members_[both.id] = std::move(members);
        return both;
    }

    Shape common(ir::NodeSpan nodes) {
        Shape all;
        for (const NodeId id : nodes) {
            const Shape& own = shape(id);
            if (own.size() > all.size())
                all.insert(all.begin(), own.size() - all.size(), tracer_.size(1));
            auto place = all.end() - std::ssize(own);
            for (const Formula& size : own) {
                *place = broadcast(*place, size);
                ++place;
            }
        }
        return all;
    }

    Shape shape() {
        const ir::Node& node = *node_;
        Shape sizes = node.operands.empty() ? Shape{} : shape(node.operands[0]);
        switch (node.kind) {
            case NodeKind::table:
                for (const std::int64_t size : ir::TableParts(node).shape)
                    sizes.emplace_back(tracer_.size(size));
                return sizes;
            case NodeKind::rearrange: {
                Shape arranged;
                for (const std::int64_t axis : ir::RearrangeParts(node).axes)
                    arranged.push_back(axis < 0 ? tracer_.size(1) : sizes[axis]);
                return arranged;
            }
            case NodeKind::iota:
            case NodeKind::broadcast:
            case NodeKind::reshape: return numbers(sizes_of(node));
            case NodeKind::slice: {
                const ir::SliceParts slice(node);
                sizes[slice.axis] = number(slice.range.count);
                return sizes;
            }
            case NodeKind::concat: {
                const ir::ConcatParts concat(node);
                for (const NodeId piece : concat.pieces.subspan(1))
                    sizes[concat.axis] = plus(sizes[concat.axis], shape(piece)[concat.axis]);
                return sizes;
            }
            case NodeKind::pad: {
                const ir::PadParts pad(node);
                sizes[pad.axis] =
                    plus(sizes[pad.axis], plus(number(pad.before), number(pad.after)));
                return sizes;
            }
            case NodeKind::windows: {
                const ir::WindowsParts windows(node);
                sizes.push_back(number(windows.length));
                sizes[windows.axis] =
                    apply(Op::subtract, DType::i64,
                          {plus(sizes[windows.axis], tracer_.size(1)), sizes.back()});
                return sizes;
            }
            case NodeKind::reduce: {
                const ir::FoldParts fold(node);
                for (std::size_t i = fold.axes.size(); i-- > 0;)
                    sizes.erase(sizes.begin() + fold.axes[i]);
                return sizes;
            }
            case NodeKind::sort: sizes.back() = number(ir::SortParts(node).count); return sizes;
            case NodeKind::group_reduce:
                sizes[0] = plus(shape(*ir::FoldParts(node).offsets)[0], tracer_.size(-1));
                return sizes;
            case NodeKind::fourier:
                sizes.back() = number(ir::FourierParts(node).count);
                return sizes;
            case NodeKind::gather: return common(ir::GatherParts(node).positions);
            case NodeKind::update:
            case NodeKind::scatter:
            case NodeKind::mark:
            case NodeKind::stop_gradient:
            case NodeKind::scan:
            case NodeKind::result: return sizes;
            case NodeKind::elementwise:
            case NodeKind::stretch:
            case NodeKind::position:
            case NodeKind::variable:
            case NodeKind::loop: return common(node.operands);
            case NodeKind::require:
            case NodeKind::print:
            case NodeKind::assertion: return {};
            case NodeKind::input:
            case NodeKind::constant:
            case NodeKind::opaque:
            case NodeKind::dim:
            case NodeKind::gradient: break;
        }
        unexpected(node);
    }

    const ir::Sites& sites_;
    ir::Tracer& tracer_;
    std::map<ir::ExprId, std::set<ir::ExprId>> members_;
    const ir::Node* node_ = nullptr;
    const std::vector<Value>* earlier_ = nullptr;
    bool is_sure_ = true;
};

/// Runs the program on formulas. Where a branch cannot be told, or a loop goes on for long, it
/// takes every way until nothing new is learned.
class Follower {
public:
    Follower(const ir::SegmentedProgram& program, std::size_t symbol_count)
        : program_(program), symbols_(symbol_count), ways_in_(program.segments.size()) {
        ++ways_in_[0];
        for (const ir::Segment& segment : program.segments) {
            if (segment.exit.next) ++ways_in_[*segment.exit.next];
            if (segment.exit.condition) ++ways_in_[segment.exit.otherwise];
        }
    }

    SizeFormulas follow(std::span<const OpenArgument> arguments) && {
        Slots at_end(program_.slots.size());
        pending_.emplace_back(0, slots_of(arguments));
        while (!pending_.empty()) {
            auto [block, slots] = std::move(pending_.back());
            pending_.pop_back();
            const ir::Segment& segment = program_.segments[block];
            run(segment, slots);
            if (segment.exit.next) {
                leave(segment.exit, *segment.exit.next, slots);
            } else {
                for (const ir::SlotId slot : program_.results) widen(at_end[slot], slots[slot]);
            }
        }
        return formulas_of(at_end);
    }

    std::vector<NodeSizes> node_sizes(std::span<const OpenArgument> arguments) && {
        merges_ = true;
        Slots slots = slots_of(arguments);
        std::vector<NodeSizes> all;
        for (const Value& value : run(program_.segments[0], slots)) {
            NodeSizes& sizes = all.emplace_back();
            if (value.number) sizes.number = tracer_.peek(*value.number);
            for (const Formula& size : value.shape)
                sizes.shape.push_back(constant_of(size).value_or(0));
        }
        return all;
    }

private:
    [[nodiscard]] Value unknown(ir::SlotId slot) const {
        return {.shape = Shape(program_.slots[slot].rank)};
    }

    Slots slots_of(std::span<const OpenArgument> arguments) {
        const auto either = [&](std::optional<std::uint32_t> symbol, ir::Scalar value) {
            return symbol ? tracer_.fact(ir::Expr::Kind::scalar, DType::i64, *symbol)
                          : tracer_.constant(value);
        };
        Slots slots(program_.slots.size());
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            const ir::Slot& form = program_.slots[program_.arguments[i]];
            const auto& [facts, symbols] = arguments[i];
            Value& value = slots[program_.arguments[i]].emplace();
            if (form.host && (!symbols[0] || form.dtype == DType::i64))
                value.number = either(symbols[0], {form.dtype, facts.bits});
            for (int axis = 0; axis < form.rank; ++axis)
                value.shape.emplace_back(
                    either(symbols[axis], ir::Scalar::of_int(facts.sizes[axis])));
        }
        return slots;
    }

    /// Gives the value of each node.
    std::vector<Value> run(const ir::Segment& segment, Slots& slots) {
        std::vector<Value> values;
        values.reserve(segment.graph.size());
        for (const ir::Node& node : segment.graph) {
            if (node.kind == NodeKind::input) {
                const ir::SlotId slot = segment.inputs[input_index(node)].slot;
                values.push_back(slots[slot].value_or(unknown(slot)));
            } else {
                values.push_back(algebra_.value_of(node, values, !merges_));
            }
        }
        for (const auto& [slot, node] : segment.outputs) {
            Value& value = slots[slot].emplace(values[node]);
            if (!program_.slots[slot].host) value.number.reset();
        }
        followed_nodes_ += segment.graph.size() + 1;
        return values;
    }

    void leave(const ir::Exit& exit, ir::BlockId next, const Slots& slots) {
        const std::optional<std::int64_t> condition =
            exit.condition ? constant_of(slots[*exit.condition].value_or(Value{}).number) : 1;
        merges_ = merges_ || !condition || followed_nodes_ > max_followed_nodes;
        if (condition != 0) go_to(next, slots);
        if (condition != 1) go_to(exit.otherwise, slots);
    }

    void go_to(ir::BlockId block, const Slots& slots) {
        if (!merges_ || ways_in_[block] == 1) {
            pending_.emplace_back(block, slots);
            return;
        }
        auto [entry, has_changed] = entries_.try_emplace(block, slots);
        for (std::size_t slot = 0; slot < slots.size(); ++slot)
            has_changed = widen(entry->second[slot], slots[slot]) || has_changed;
        if (has_changed) pending_.emplace_back(block, entry->second);
    }

    /// Makes `known` hold for `other` too. Returns whether that changed it. Two sizes that may be
    /// equal, such as n and max(n - 2, 0) + 2, are taken to be, under a guard.
    bool widen(std::optional<Value>& known, const std::optional<Value>& other) {
        if (!other) return false;
        if (!known) {
            known = other;
            return true;
        }
        bool has_changed = false;
        const auto merge = [&](Formula& own, const Formula& theirs, bool may_guard) {
            if (!own || (theirs && own->id == theirs->id)) return;
            if (may_guard && theirs && !(*own - *theirs).constant()) {
                guards_.insert((*own == *theirs).id);
            } else {
                own.reset();
                has_changed = true;
            }
        };
        merge(known->number, other->number, false);
        for (std::size_t axis = 0; axis < known->shape.size(); ++axis)
            merge(known->shape[axis], other->shape[axis], true);
        return has_changed;
    }

    SizeFormulas formulas_of(const Slots& slots) {
        SizeFormulas found;
        std::vector<ir::ExprId> wanted;
        for (const ir::SlotId slot : program_.results) {
            auto& sizes = found.shapes.emplace_back();
            const Value result = slots[slot].value_or(unknown(slot));
            for (const Formula& size : result.shape) {
                sizes.push_back(size ? std::optional(size->id) : std::nullopt);
                if (size) wanted.push_back(size->id);
            }
        }
        found.tape = std::move(tracer_).finish();
        found.tape.guards.assign(guards_.begin(), guards_.end());
        found.tape.prune(std::move(wanted));
        return found;
    }

    const ir::SegmentedProgram& program_;
    std::vector<ir::InputFacts> symbols_;  ///< the tracer needs values, which nothing looks at
    ir::Tracer tracer_{symbols_};
    Algebra algebra_{program_.sites, tracer_};
    std::vector<int> ways_in_;  ///< of each segment
    std::vector<std::pair<ir::BlockId, Slots>> pending_;
    std::map<ir::BlockId, Slots> entries_;  ///< what holds on every way into the block so far
    std::set<ir::ExprId> guards_;
    std::size_t followed_nodes_ = 0;
    bool merges_ = false;
};

}  // namespace

SizeFormulas size_formulas(const ir::SegmentedProgram& program,
                           std::span<const OpenArgument> arguments) {
    std::size_t symbol_count = 0;
    for (const OpenArgument& argument : arguments) {
        for (const std::optional<std::uint32_t> symbol : argument.symbols) {
            if (symbol) symbol_count = std::max<std::size_t>(symbol_count, *symbol + 1);
        }
    }
    return Follower(program, symbol_count).follow(arguments);
}

std::vector<NodeSizes> node_sizes(const ir::SegmentedProgram& program,
                                  std::span<const ir::InputFacts> arguments) {
    std::vector<OpenArgument> closed;
    for (const ir::InputFacts& facts : arguments) closed.push_back({facts});
    return Follower(program, 0).node_sizes(closed);
}

}  // namespace gk::passes
