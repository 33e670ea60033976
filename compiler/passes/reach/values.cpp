#include "compiler/passes/reach/values.hpp"

#include <algorithm>
#include <array>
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
constexpr std::string_view sorts = "sorts or selects along an axis that is cut into chunks";
constexpr std::string_view picks = "picks elements from an axis that is cut into chunks";
constexpr std::string_view strides = "reverses or steps over an axis that is cut into chunks";
constexpr std::string_view scatters = "scatters along with an axis that is cut into chunks";
constexpr std::string_view groups = "forms groups of an array that is cut into chunks";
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
            follow_ends();
        }
        return std::move(own_);
    }

private:
    [[nodiscard]] const Value& source() const { return earlier_[source_of(node_)]; }
    [[nodiscard]] const Number& number(NodeId id) const { return earlier_[id].number; }
    [[nodiscard]] Shape numbers(Nodes nodes) const {
        Shape all;
        for (const NodeId id : nodes) all.push_back(number(id));
        return all;
    }
    [[nodiscard]] Number plus(const Number& a, const Number& b) const {
        return lengths_.apply(Op::add, a, b);
    }
    void block(std::string_view deed) { own_.block({node_.site, deed}); }

    void host_scalar() {
        if (node_.kind == NodeKind::constant) {
            own_.number = Number::of(constant_value(node_));
        } else if (node_.kind == NodeKind::opaque) {
            own_.number = source().number;
        } else if (node_.kind == NodeKind::dim) {
            const ir::DimParts dim(node_);
            own_.number = earlier_[dim.array].shape[dim.axis];
        } else if (node_.kind == NodeKind::elementwise) {
            own_.number = lengths_.apply(node_.op, node_.dtype, numbers(node_.operands));
        } else {
            unexpected(node_);
        }
        if (own_.number.is_common()) return;
        if (node_.kind != NodeKind::dim || own_.number.kind == Number::Kind::varying)
            inherit_obstacles(node_.operands);
        block(uses_size);
    }

    void array() {
        switch (node_.kind) {
            case NodeKind::table:
                for (const std::int64_t size : ir::TableParts(node_).shape)
                    own_.shape.push_back(Number::of(size));
                break;
            case NodeKind::iota:
                own_.shape = numbers(sizes_of(node_));
                if (own_.shape[0].has_slope(1)) own_.shift = 0;
                if (!own_.shape[0].is_common()) block(uses_positions);
                break;
            case NodeKind::elementwise:
            case NodeKind::position:
                combine(node_.operands);
                follow_positions();
                break;
            case NodeKind::mark:
            case NodeKind::stop_gradient: own_ = source(); break;
            case NodeKind::stretch:
                own_ = source();
                for (const NodeId other : node_.operands) stretch_to(earlier_[other].shape);
                break;
            case NodeKind::broadcast:
                own_ = source();
                stretch_to(numbers(sizes_of(node_)));
                break;
            case NodeKind::rearrange: rearrange(); break;
            case NodeKind::reshape: reshape(); break;
            case NodeKind::slice: slice(ir::SliceParts(node_)); break;
            case NodeKind::concat: concat(ir::ConcatParts(node_)); break;
            case NodeKind::pad: pad(ir::PadParts(node_)); break;
            case NodeKind::windows: windows(ir::WindowsParts(node_)); break;
            case NodeKind::gather: gather(ir::GatherParts(node_)); break;
            case NodeKind::update: update(ir::UpdateParts(node_)); break;
            case NodeKind::reduce:
            case NodeKind::scan: fold(); break;
            case NodeKind::sort: sort(ir::SortParts(node_)); break;
            case NodeKind::group_reduce:
                start_from(earlier_[node_.operands[0]]);
                inherit_obstacles(node_.operands);
                refuse_cut_axes(node_.operands, groups);
                own_.shape[0] =
                    plus(earlier_[*ir::FoldParts(node_).offsets].shape[0], Number::of(-1));
                break;
            case NodeKind::fourier: fourier(ir::FourierParts(node_)); break;
            case NodeKind::scatter:
                start_from(source());
                inherit_obstacles(node_.operands);
                refuse_cut_axes(node_.operands, scatters);
                break;
            case NodeKind::variable:
            case NodeKind::loop:
            case NodeKind::result:
            case NodeKind::print:
            case NodeKind::assertion: combine(node_.operands); break;
            case NodeKind::input:
            case NodeKind::constant:
            case NodeKind::opaque:
            case NodeKind::dim:
            case NodeKind::gradient:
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

    /// The depth grows by every count that the node has along the cut axis, which is ample.
    void follow_ends() {
        Ends& ends = own_.ends;
        for (const NodeId id : node_.operands) ends.take_in(earlier_[id].ends);
        const std::optional<int> cut = own_.cut_axis();
        const auto deepen = [&](const Shape& counts) {
            for (const Number& count : counts)
                ends.depth += std::max(Exact{count.offset()}, -Exact{count.offset()});
        };
        const auto lies_at_an_end = [&](const Value& part) {
            if (!ends.obstacle) ends.obstacle = part.reduction ? part.reduction : part.obstacle;
        };
        if (own_.shift && !is_view(node_.kind)) {
            deepen(numbers(node_.operands));
            ends.wraps = ends.wraps || node_.kind == NodeKind::position || node_.op == Op::modulo;
        } else if (node_.kind == NodeKind::slice && ir::SliceParts(node_).axis == cut) {
            const ir::SliceParts parts(node_);
            deepen({number(parts.range.start), number(parts.range.count)});
        } else if (node_.kind == NodeKind::windows && ir::WindowsParts(node_).axis == cut) {
            deepen({number(ir::WindowsParts(node_).length)});
        } else if (node_.kind == NodeKind::pad && ir::PadParts(node_).axis == cut) {
            const ir::PadParts parts(node_);
            deepen({number(parts.before), number(parts.after)});
            ends.wraps = ends.wraps || parts.mode == ir::PadMode::wrap;
            if (parts.filler) lies_at_an_end(earlier_[*parts.filler]);
        } else if (node_.kind == NodeKind::update && cut) {
            const ir::UpdateParts parts(node_);
            deepen({number(parts.ranges[*cut].start), number(parts.ranges[*cut].count)});
            lies_at_an_end(earlier_[parts.value]);
        } else if (node_.kind == NodeKind::concat && ir::ConcatParts(node_).axis == cut) {
            int long_parts = 0;
            for (const NodeId id : ir::ConcatParts(node_).pieces) {
                deepen({earlier_[id].shape[*cut]});
                lies_at_an_end(earlier_[id]);
                long_parts += earlier_[id].shape[*cut].is_common() ? 0 : 1;
            }
            ends.wraps = ends.wraps || long_parts > 1;
        }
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
        auto [left, right] =
            is_position ? std::pair(ir::PositionParts(node_).index, ir::PositionParts(node_).size)
                        : std::pair(node_.operands[0], node_.operands[1]);
        if (commutes && !earlier_[left].shift) std::swap(left, right);
        const Number& other = number(right);
        if (!earlier_[left].shift) {
            if (is_position && !other.is_common()) own_.obstacle = Obstacle{node_.site, picks};
            return;
        }
        const Exact shift = *earlier_[left].shift;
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
        own_ = source();
        own_.shape.clear();
        for (const std::int64_t axis : ir::RearrangeParts(node_).axes)
            own_.shape.push_back(axis < 0 ? Number::of(1) : source().shape[axis]);
        if (source().cut_axis() && !own_.cut_axis()) block(picks);
    }

    void reshape() {
        const Value& x = source();
        start_from(x);
        own_.shape = numbers(sizes_of(node_));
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

    /// Starts a view along an axis. Along any but the cut axis, its other operands must be the
    /// same for every chunk.
    bool starts_along_cut_axis(int axis) {
        start_from(source());
        if (own_.cut_axis() == axis) return true;
        inherit_obstacles(node_.operands);
        return false;
    }

    void slice(const ir::SliceParts& parts) {
        const auto [start, step, count] = parts.range;
        if (number(count).is(0)) {
            // No element is left that could depend on the chunk.
            own_.shape = source().shape;
        } else if (starts_along_cut_axis(parts.axis)) {
            if (!number(step).is(1)) block(strides);
            if (!number(start).is_known() || !number(count).has_slope(1)) block(picks);
            own_.run = own_.run.moved(-Exact{number(start).offset()});
        }
        own_.shape[parts.axis] = number(count);
    }

    void pad(const ir::PadParts& parts) {
        const Number& size = source().shape[parts.axis];
        const Number& before = number(parts.before);
        if (starts_along_cut_axis(parts.axis)) {
            // A roll towards the front pads with nearly all of the axis.
            const Number moved = parts.mode == ir::PadMode::wrap && !before.is_common()
                                     ? lengths_.apply(Op::subtract, before, size)
                                     : before;
            if (!moved.is_known()) block(uses_size);
            own_.run = own_.run.moved(moved.offset());
        }
        own_.shape[parts.axis] = plus(size, plus(before, number(parts.after)));
    }

    void windows(const ir::WindowsParts& parts) {
        const Number& length = number(parts.length);
        if (starts_along_cut_axis(parts.axis)) {
            if (!length.is_known()) block(uses_size);
            own_.run.end -= Exact{length.offset()} - 1;
        }
        Number& size = own_.shape[parts.axis];
        size = plus(lengths_.apply(Op::subtract, size, length), Number::of(1));
        own_.shape.push_back(length);
    }

    /// Along the cut axis only one part is followed. Those before and after it are its edges.
    void concat(const ir::ConcatParts& parts) {
        Number total = Number::of(0);
        bool has_followed = false;
        for (const NodeId id : parts.pieces) {
            const Value& part = earlier_[id];
            if (!has_followed && !part.shape[parts.axis].is_common()) {
                has_followed = true;
                own_.obstacle = part.obstacle;
                own_.reduction = part.reduction;
                own_.run = part.run.moved(total.offset());
            } else if (!has_followed) {
                own_.inherit_obstacles(part);
                own_.run.keep_within(part.run);
            }
            Shape others = part.shape;
            total = plus(total, std::exchange(others[parts.axis], Number::of(1)));
            stretch_to(others);
        }
        own_.shape[parts.axis] = total;
    }

    void gather(const ir::GatherParts& parts) {
        const Value& x = source();
        const std::optional<int> cut = x.cut_axis();
        own_.inherit_obstacles(x);
        for (int axis = 0; axis < std::ssize(x.shape); ++axis) {
            const Value& positions = earlier_[parts.positions[axis]];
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

    void update(const ir::UpdateParts& parts) {
        const Value& base = source();
        const Value& value = earlier_[parts.value];
        start_from(base);
        const std::optional<int> cut = base.cut_axis();
        for (int axis = 0; axis < node_.rank; ++axis) {
            if (axis == cut) continue;
            const ir::Range& range = parts.ranges[axis];
            inherit_obstacles(std::array{range.start, range.step, range.count});
            if (!value.shape[axis].is_common()) block(misaligns);
        }
        if (!cut) {
            own_.inherit_obstacles(value);
            return;
        }
        const Number& start = number(parts.ranges[*cut].start);
        const Number& count = number(parts.ranges[*cut].count);
        if (!number(parts.ranges[*cut].step).is(1)) {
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

    void sort(const ir::SortParts& parts) {
        combine(std::array{parts.keys});
        if (!own_.shape.back().is_common()) block(sorts);
        inherit_obstacles(std::array{parts.count, parts.limit});
        own_.shape.back() = number(parts.count);
        if (parts.ranks) combine(std::array{*parts.ranks});
    }

    void fourier(const ir::FourierParts& parts) {
        combine(Nodes(&parts.source, 1));
        inherit_obstacles(node_.operands);
        if (own_.cut_axis() == node_.rank - 1) block("transforms an axis that is cut into chunks");
        own_.shape.back() = number(parts.count);
    }

    void fold() {
        const ir::FoldParts parts(node_);
        combine(parts.arrays);
        const Nodes others = Nodes(node_.operands).subspan(parts.arrays.size());
        inherit_obstacles(others);
        refuse_cut_axes(others, misaligns);
        settle();
        const std::optional<int> cut = own_.cut_axis();
        if (cut && std::ranges::count(parts.axes, *cut) > 0) {
            const bool is_plain =
                !gives_position(parts.combiner) && parts.combiner != Combiner::deviation;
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

void Ends::take_in(const Ends& other) {
    depth = std::max(depth, other.depth);
    wraps = wraps || other.wraps;
    if (!obstacle) obstacle = other.obstacle;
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
