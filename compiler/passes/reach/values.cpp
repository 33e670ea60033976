#include "compiler/passes/reach/values.hpp"

#include <algorithm>
#include <utility>

namespace gk::passes::reach {
namespace {

using ir::Combiner;
using ir::NodeId;
using ir::NodeKind;
using ir::Op;
using Shape = std::vector<Number>;
using Nodes = std::span<const NodeId>;

constexpr std::string_view uses_size = "uses the length of an axis that is cut into chunks";
constexpr std::string_view uses_positions =
    "uses positions along an axis that is cut into chunks, as arange and random numbers do";
constexpr std::string_view reduces = "reduces an axis that is cut into chunks";
constexpr std::string_view scans = "scans an axis that is cut into chunks";
constexpr std::string_view picks = "picks elements from an axis that is cut into chunks";
constexpr std::string_view strides = "reverses or steps over an axis that is cut into chunks";
constexpr std::string_view scatters = "scatters along with an axis that is cut into chunks";
constexpr std::string_view reshapes = "merges or divides an axis that is cut into chunks";
constexpr std::string_view misaligns =
    "lines up an axis that is cut into chunks with one that is not cut in the same way";

/// Works out one node.
class Step {
public:
    Step(const ir::Node& node, const std::vector<Value>& earlier, const Lengths& lengths)
        : node_(node), earlier_(earlier), lengths_(lengths) {}

    Value take() {
        if (node_.host) {
            host_scalar();
        } else {
            array();
            settle();
        }
        return std::move(own_);
    }

private:
    [[nodiscard]] const Value& operand(std::size_t index) const {
        return earlier_[node_.operands[index]];
    }
    [[nodiscard]] const Number& number(std::size_t index) const { return operand(index).number; }
    [[nodiscard]] Nodes operands_from(std::size_t first) const {
        return Nodes(node_.operands).subspan(first);
    }
    [[nodiscard]] Shape numbers_from(std::size_t first) const {
        Shape numbers;
        for (const NodeId id : operands_from(first)) numbers.push_back(earlier_[id].number);
        return numbers;
    }
    [[nodiscard]] int axis() const { return static_cast<int>(node_.attributes[0]); }
    [[nodiscard]] Number plus(const Number& a, const Number& b) const {
        return lengths_.apply(Op::add, a, b);
    }
    void block(std::string_view deed) { own_.block({node_.site, deed}); }

    void host_scalar() {
        switch (node_.kind) {
            case NodeKind::constant:
                own_.number =
                    Number::of({node_.dtype, static_cast<std::uint64_t>(node_.attributes[0])});
                break;
            case NodeKind::opaque: own_.number = number(0); break;
            case NodeKind::dim: own_.number = operand(0).shape[axis()]; break;
            default: own_.number = lengths_.apply(node_.op, node_.dtype, numbers_from(0));
        }
        if (own_.number.is_common()) return;
        if (node_.kind != NodeKind::dim || own_.number.kind == Number::Kind::varying)
            inherit_obstacles(node_.operands);
        block(uses_size);
    }

    void array() {
        switch (node_.kind) {
            case NodeKind::table:
                for (int i = 0; i < node_.rank; ++i)
                    own_.shape.push_back(Number::of(node_.attributes[i]));
                break;
            case NodeKind::iota:
                own_.shape = {number(0)};
                if (number(0).has_slope(1)) own_.shift = 0;
                if (!number(0).is_common()) block(uses_positions);
                break;
            case NodeKind::elementwise:
            case NodeKind::position:
                combine(node_.operands);
                follow_positions();
                break;
            case NodeKind::stretch:
                own_ = operand(0);
                for (const NodeId other : operands_from(1)) stretch_to(earlier_[other].shape);
                break;
            case NodeKind::broadcast:
                own_ = operand(0);
                stretch_to(numbers_from(1));
                break;
            case NodeKind::rearrange: rearrange(); break;
            case NodeKind::reshape: reshape(); break;
            case NodeKind::slice: slice(); break;
            case NodeKind::concat: concat(); break;
            case NodeKind::pad: pad(); break;
            case NodeKind::windows: windows(); break;
            case NodeKind::gather: gather(); break;
            case NodeKind::update: update(); break;
            case NodeKind::reduce:
            case NodeKind::scan: fold(); break;
            case NodeKind::scatter:
                start_from(operand(0));
                inherit_obstacles(node_.operands);
                refuse_cut_axes(node_.operands, scatters);
                break;
            case NodeKind::variable:
            case NodeKind::loop:
            case NodeKind::result:
            case NodeKind::assertion: combine(node_.operands); break;
            case NodeKind::input:
            case NodeKind::constant:
            case NodeKind::opaque:
            case NodeKind::dim:
            case NodeKind::require: break;
        }
    }

    /// Checks that at most one axis is cut, and keeps the run within it.
    void settle() {
        own_.number = {};
        const std::optional<int> cut = own_.cut_axis();
        if (!cut) {
            own_.run = {};
            own_.shift.reset();
            return;
        }
        const Number& size = own_.shape[*cut];
        if (size.slope < 1 || std::ranges::count(own_.shape, false, &Number::is_common) > 1) {
            block(misaligns);
            own_.shift.reset();
        }
        own_.run.keep_within({0, size.offset()});
    }

    void start_from(const Value& x) {
        own_ = x;
        own_.shift.reset();
    }

    void inherit_obstacles(Nodes nodes) {
        for (const NodeId id : nodes) own_.inherit_obstacles(earlier_[id]);
    }

    void refuse_cut_axes(Nodes nodes, std::string_view deed) {
        if (std::ranges::any_of(nodes,
                                [&](NodeId id) { return earlier_[id].cut_axis().has_value(); }))
            block(deed);
    }

    static Number broadcast(const Number& a, const Number& b) {
        if (a.is(1) || b.is(1)) return a.is(1) ? b : a;
        if (a.is_common() && b.is_common()) return a.is_known() ? a : b;
        return either(a, b);
    }

    void stretch_to(const Shape& other) {
        Shape& shape = own_.shape;
        if (other.size() > shape.size())
            shape.insert(shape.begin(), other.size() - shape.size(), Number::of(1));
        auto size = shape.end() - std::ssize(other);
        for (const Number& wanted : other) {
            *size = broadcast(*size, wanted);
            ++size;
        }
    }

    /// Each element comes from those at the same place in the nodes.
    void combine(Nodes nodes) {
        inherit_obstacles(nodes);
        for (const NodeId id : nodes) {
            stretch_to(earlier_[id].shape);
            own_.run.keep_within(earlier_[id].run);
        }
    }

    /// Keeps track of `arange(n) + k` where it is then clamped, wrapped or checked as an index.
    void follow_positions() {
        const bool is_position = node_.kind == NodeKind::position;
        if (node_.dtype != ir::DType::i64 || (!is_position && node_.operands.size() != 2)) return;
        const bool commutes = !is_position && (node_.op == Op::add || node_.op == Op::minimum ||
                                               node_.op == Op::maximum);
        const std::size_t first = commutes && !operand(0).shift ? 1 : 0;
        const Number& other = number(1 - first);
        if (!operand(first).shift) {
            if (is_position && !other.is_common()) own_.obstacle = Obstacle{node_.site, picks};
            return;
        }
        const Exact shift = *operand(first).shift;
        const Op op = is_position ? Op::modulo : node_.op;
        if ((op == Op::add || op == Op::subtract) && other.is_known()) {
            own_.shift = op == Op::add ? shift + other.offset() : shift - other.offset();
        } else if (op == Op::maximum && other.is_known()) {
            own_.shift = shift;
            own_.run.keep_within({other.offset() - shift});
        } else if (op == Op::minimum && other.has_slope(1)) {
            own_.shift = shift;
            own_.run.keep_within({0, other.offset() - shift + 1});
        } else if (op == Op::modulo && other.has_slope(1)) {
            own_.shift = shift;
            own_.run.keep_within(Run{0, other.offset()}.moved(-shift));
        }
    }

    void rearrange() {
        own_ = operand(0);
        own_.shape.clear();
        for (const std::int64_t source : node_.attributes)
            own_.shape.push_back(source < 0 ? Number::of(1) : operand(0).shape[source]);
        if (operand(0).cut_axis() && !own_.cut_axis()) block(picks);
    }

    void reshape() {
        const Value& x = operand(0);
        start_from(x);
        own_.shape = numbers_from(1);
        const std::optional<int> from = x.cut_axis();
        const std::optional<int> to = own_.cut_axis();
        if (!from && !to) return;
        const auto elements_before = [&](const Shape& shape, int axis) {
            Number product = Number::of(1);
            for (int i = 0; i < axis; ++i)
                product = lengths_.apply(Op::multiply, product, shape[i]);
            return product;
        };
        if (!from || !to || x.shape[*from] != own_.shape[*to] ||
            !elements_before(x.shape, *from).is_known() ||
            elements_before(x.shape, *from) != elements_before(own_.shape, *to))
            block(reshapes);
    }

    /// Starts a view along `axis()`. Along any but the cut axis, its other operands must be the
    /// same for every chunk.
    bool starts_along_cut_axis() {
        start_from(operand(0));
        if (own_.cut_axis() == axis()) return true;
        inherit_obstacles(operands_from(1));
        return false;
    }

    void slice() {
        if (starts_along_cut_axis()) {
            if (!number(2).is(1)) block(strides);
            if (!number(1).is_known() || !number(3).has_slope(1)) block(picks);
            own_.run = own_.run.moved(-Exact{number(1).offset()});
        }
        own_.shape[axis()] = number(3);
    }

    void pad() {
        const Number& size = operand(0).shape[axis()];
        if (starts_along_cut_axis()) {
            // A roll towards the front pads with nearly all of the axis.
            const bool wraps = static_cast<ir::PadMode>(node_.attributes[1]) == ir::PadMode::wrap;
            const Number moved = wraps && !number(1).is_common()
                                     ? lengths_.apply(Op::subtract, number(1), size)
                                     : number(1);
            if (!moved.is_known()) block(uses_size);
            own_.run = own_.run.moved(moved.offset());
        }
        own_.shape[axis()] = plus(size, plus(number(1), number(2)));
    }

    void windows() {
        if (starts_along_cut_axis()) {
            if (!number(1).is_known()) block(uses_size);
            own_.run.end -= Exact{number(1).offset()} - 1;
        }
        Number& size = own_.shape[axis()];
        size = plus(lengths_.apply(Op::subtract, size, number(1)), Number::of(1));
        own_.shape.push_back(number(1));
    }

    /// Along the cut axis only one part is followed. Those before and after it are its edges.
    void concat() {
        Number total = Number::of(0);
        bool has_followed = false;
        for (const NodeId id : node_.operands) {
            const Value& part = earlier_[id];
            if (!has_followed && !part.shape[axis()].is_common()) {
                has_followed = true;
                own_.obstacle = part.obstacle;
                own_.reduction = part.reduction;
                own_.run = part.run.moved(total.offset());
            } else if (!has_followed) {
                own_.inherit_obstacles(part);
                own_.run.keep_within(part.run);
            }
            Shape others = part.shape;
            total = plus(total, std::exchange(others[axis()], Number::of(1)));
            stretch_to(others);
        }
        own_.shape[axis()] = total;
    }

    void gather() {
        const Value& x = operand(0);
        const std::optional<int> cut = x.cut_axis();
        own_.inherit_obstacles(x);
        for (int axis = 0; axis < std::ssize(x.shape); ++axis) {
            const Value& positions = operand(1 + axis);
            stretch_to(positions.shape);
            own_.run.keep_within(positions.run);
            if (axis != cut) {
                own_.inherit_obstacles(positions);
            } else if (positions.shift) {
                own_.run.keep_within(x.run.moved(-*positions.shift));
            } else {
                block(picks);
            }
        }
    }

    void update() {
        const Value& base = operand(0);
        const Value& value = operand(1);
        start_from(base);
        const std::optional<int> cut = base.cut_axis();
        for (int axis = 0; axis < node_.rank; ++axis) {
            if (axis == cut) continue;
            inherit_obstacles(operands_from(2 + 3 * axis).first(3));
            if (!value.shape[axis].is_common()) block(misaligns);
        }
        if (!cut) {
            own_.inherit_obstacles(value);
            return;
        }
        const Number& start = number(2 + 3 * *cut);
        const Number& count = number(4 + 3 * *cut);
        if (!number(3 + 3 * *cut).is(1)) {
            block(strides);
        } else if (start.is_known() && count.has_slope(1)) {
            if (broadcast(value.shape[*cut], count) != count) block(misaligns);
            own_.inherit_obstacles(value);
            own_.run.keep_within(value.run.moved(start.offset()));
            own_.run.keep_within(Run{0, count.offset()}.moved(start.offset()));
        } else if (start.is_known() && count.is_known()) {
            own_.run.keep_within({Exact{start.offset()} + count.offset()});
        } else if (start.has_slope(1) && count.is_known()) {
            own_.run.keep_within({0, start.offset()});
        } else {
            block(picks);
        }
    }

    void fold() {
        const ir::FoldParts parts(node_);
        combine(parts.arrays);
        const Nodes others = operands_from(parts.arrays.size());
        inherit_obstacles(others);
        refuse_cut_axes(others, misaligns);
        settle();
        const std::optional<int> cut = own_.cut_axis();
        if (cut && std::ranges::count(parts.axes, *cut) > 0) {
            const bool is_plain = parts.combiner != Combiner::argmin &&
                                  parts.combiner != Combiner::argmax &&
                                  parts.combiner != Combiner::deviation;
            if (node_.kind == NodeKind::scan) {
                block(scans);
            } else if (is_plain && own_.shape[*cut] == Number::length() && own_.run == Run{0, 0}) {
                own_.reduction = own_.reduction.value_or(Obstacle{node_.site, reduces});
            } else {
                block("reduces an axis that is cut into chunks, in a way that chunks cannot share");
            }
        }
        if (node_.kind == NodeKind::scan) return;
        for (std::size_t i = parts.axes.size(); i-- > 0;)
            own_.shape.erase(own_.shape.begin() + parts.axes[i]);
    }

    const ir::Node& node_;
    const std::vector<Value>& earlier_;
    const Lengths& lengths_;
    Value own_;
};

}  // namespace

void Run::keep_within(const Run& other) {
    first = std::max(first, other.first);
    end = std::min(end, other.end);
}

std::optional<int> Value::cut_axis() const {
    const auto found = std::ranges::find_if_not(shape, &Number::is_common);
    if (found == shape.end()) return std::nullopt;
    return static_cast<int>(found - shape.begin());
}

void Value::block(const Obstacle& found) {
    if (!obstacle) obstacle = found;
}

void Value::inherit_obstacles(const Value& other) {
    if (!obstacle) obstacle = other.obstacle;
    if (!reduction) reduction = other.reduction;
}

Value value_of(const ir::Node& node, const std::vector<Value>& earlier, const Lengths& lengths) {
    return Step(node, earlier, lengths).take();
}

}  // namespace gk::passes::reach
