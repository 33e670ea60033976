#include "compiler/check/prints.hpp"

#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

/// How often a loop keeps a line of its own, and one of an inner loop's. Each takes registers.
constexpr int times_kept = 8;
constexpr int times_kept_again = 2;

void add_array(Context& cx, const Array& given, Line& line) {
    if (cx.in_fn() && given.rank > 0) {
        cx.fail(ErrorKind::rank, "in a fn, 'print' takes single numbers",
                "print the array's elements, as in print(v[0], v[1])");
    }
    const Array x = given.rank > 0 ? settle(cx, given) : given;
    constexpr char gap = ir::PrintParts::gap;
    if (is_complex(x.type.dtype)) {
        line.operands.insert(line.operands.end(),
                             {cx.graph.part(x.node, 0), cx.graph.part(x.node, 1)});
        line.text += fmt::format("complex({0}, {0})", gap);
    } else {
        line.operands.push_back(stored(cx, x));
        line.text += gap;
    }
}

void add_value(Context& cx, const Value& value, Line& line) {
    if (const auto* array = value.as<Array>()) {
        add_array(cx, *array, line);
    } else if (const auto* text = value.as<std::string>()) {
        std::ranges::remove_copy(*text, std::back_inserter(line.text), ir::PrintParts::gap);
    } else if (const auto* type = value.as<DType>()) {
        line.text += name_of(*type);
    } else if (const auto* tuple = value.as<Tuple>()) {
        std::vector<std::string> items;
        for (const Value& item : tuple->items) {
            Line part{std::move(line.operands)};
            add_value(cx, item, part);
            line.operands = std::move(part.operands);
            items.push_back(std::move(part.text));
        }
        line.text += spell_tuple(items, tuple->names);
    } else {
        line.text += to_string(value);
    }
}

}  // namespace

void print_values(Context& cx, std::span<const Value> values) {
    Line line{{cx.in_fn() ? cx.guard : cx.scalar_guard()}};
    for (const Value& value : values) {
        if (&value != values.data()) line.text += ' ';
        add_value(cx, value, line);
    }
    add_line(cx, std::move(line));
}

void add_line(Context& cx, Line line) {
    if (cx.waiting_lines != nullptr) {
        cx.waiting_lines->push_back(std::move(line));
    } else {
        cx.graph.print(line.operands[0], ir::NodeSpan(line.operands).subspan(1),
                       std::move(line.text));
    }
}

std::vector<Line> keep_lines(ir::GraphBuilder& g, std::span<const Line> lines,
                             const AddVariable& add) {
    std::vector<NodeId> counts;  // of each line's times so far
    for (const Line& line : lines) {
        add(g.integer(0), [&](NodeId count) {
            counts.push_back(count);
            return g.apply(Op::add, {count, g.cast(line.operands[0], DType::i64)});
        });
    }
    std::vector<Line> kept;
    for (int time = 0; time < times_kept; ++time) {
        for (std::size_t i = 0; i < lines.size(); ++i) {
            const Line& line = lines[i];
            if (line.was_kept && time >= times_kept_again) continue;
            const NodeId is_now =
                g.both(line.operands[0], g.apply(Op::equal, {counts[i], g.integer(time)}));
            Line& copy = kept.emplace_back(Line{{}, line.text, true});
            for (const NodeId operand : line.operands) {
                copy.operands.push_back(add(g.number(0, g.dtype(operand)), [&](NodeId held) {
                    return g.select(is_now, operand, held);
                }));
            }
        }
    }
    return kept;
}

}  // namespace gk::check
