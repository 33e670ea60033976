#include "compiler/plan/schedule/cpu/pair_writer.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace gk::plan::cpu {
namespace {

using namespace ir;
using program::Store;

Product transposed(Product product) {
    std::swap(product.left, product.right);
    return product;
}

}  // namespace

bool is_pointwise(const Kernel& kernel, const FoldedProducts& found, std::size_t fold) {
    return kernel.folds[fold].kind != Fold::Kind::exponentials &&
           std::ranges::count(found.seconds, fold, &FoldedProducts::Second::fold) == 0;
}

int products_in_room(const FoldedProducts& found) {
    return static_cast<int>(found.tables.size() + found.seconds.size()) + 1;
}

void PairWriter::write_job(Expression job, Size block_rows) {
    const Stretch rows = w_.take_stretch(job, found_.rows, w_.size(block_rows.id), layout_.columns);
    for (const Axis& axis : std::views::reverse(found_.batch))
        w_.bind(axis, w_.take_digit(job, w_.size(axis.extent)));
    const Stretch features =
        w_.stretch(found_.features, w_.index(0), w_.index(layout_.rows), layout_.rows);
    declare_states(rows);
    std::map<std::pair<ValueId, std::optional<ValueId>>, std::vector<std::size_t>> by_exponent;
    for (std::size_t i = 0; i < w_.kernel.folds.size(); ++i) {
        const Fold& fold = w_.kernel.folds[i];
        if (fold.kind == Fold::Kind::exponentials)
            by_exponent[{fold.inputs[0], fold.rate}].push_back(i);
    }
    const program::For each_block{
        .first = w_.index(0), .end = w_.size(found_.points.size.id), .step = step_};
    w_.repeat("point", each_block, [&](Expression first) {
        const Stretch points = w_.stretch(found_.points, first, w_.index(step_), step_);
        const Block block{rows, points, features};
        for (int table = 0; table < std::ssize(found_.tables); ++table) make_table(table, block);
        fold_pointwise(block);
        for (const auto& [shared, folds] : by_exponent) fold_exponentials(folds, block);
        for (int second = 0; second < std::ssize(found_.seconds); ++second) {
            if (w_.kernel.folds[found_.seconds[second].fold].kind != Fold::Kind::exponentials)
                multiply_second(second, std::nullopt, block);
        }
    });
    store_results(rows, features);
}

std::optional<int> PairWriter::second_at(std::size_t fold, std::size_t part) const {
    for (int i = 0; i < std::ssize(found_.seconds); ++i) {
        if (found_.seconds[i].fold == fold && found_.seconds[i].part == part) return i;
    }
    return std::nullopt;
}

/// The sums of exponentials are kept in `f64`, as a second product's totals are.
void PairWriter::declare_states(const Stretch& rows) {
    const auto type_of = [&](const Fold& fold, std::size_t part) {
        return fold.kind == Fold::Kind::exponentials && part > 0
                   ? DType::f64
                   : w_.kernel.values[fold.identity[part]].dtype;
    };
    for (const Fold& fold : w_.kernel.folds) {
        std::vector<ArrayId>& parts = states_.emplace_back();
        for (std::size_t part = 0; part < fold.identity.size(); ++part)
            parts.push_back(w_.declare("states", {type_of(fold, part)}, layout_.columns));
    }
    w_.repeat("row", rows.count, {}, [&](Expression row) {
        w_.bind_place(rows, row);
        for (std::size_t i = 0; i < states_.size(); ++i) {
            Expressions state = w_.place(w_.kernel.folds[i].identity);
            for (std::size_t part = 0; part < state.size(); ++part)
                state[part] = w_.cast(state[part], type_of(w_.kernel.folds[i], part));
            set_state(i, row, state);
        }
    });
}

Expressions PairWriter::state_at(std::size_t fold, Expression row) {
    Expressions state;
    for (const ArrayId part : states_[fold]) state.push_back(w_.let("state", w_.load(part, row)));
    return state;
}

void PairWriter::set_state(std::size_t fold, Expression row, const Expressions& state) {
    for (std::size_t i = 0; i < state.size(); ++i) w_.add(Store{states_[fold][i], row, {state[i]}});
}

void PairWriter::make_table(int number, const Block& block) {
    const FoldedProducts::Table& table = found_.tables[number];
    const Product product = transposed(table.product);
    const Expression depth = w_.size(found_.tables[0].depth.size.id);
    // Within one step of the depth, the rows stay packed from the first points on.
    const Expression is_new = w_.let(
        "is_new", w_.apply(Op::bit_or, {w_.apply(Op::equal, {block.points.first, w_.index(0)}),
                                        w_.apply(Op::less, {w_.index(layout_.depth), depth})}));
    w_.repeat(
        "term", {.first = w_.index(0), .end = depth, .step = layout_.depth}, [&](Expression term) {
            const Side side{.position = table.depth.position, .size = found_.tables[0].depth.size};
            const Stretch terms = w_.stretch(side, term, w_.index(layout_.depth), layout_.depth);
            w_.when(is_new, [&] { w_.pack_right(product, number, block.rows, terms); });
            w_.multiply_by_right(product, number, block.points, block.rows, terms,
                                 w_.apply(Op::equal, {term, w_.index(0)}));
        });
}

void PairWriter::each_pair(const Block& block, const PackingWriter::Visit& visit) {
    std::vector<ArrayId> totals;
    totals.reserve(found_.tables.size());
    for (int table = 0; table < std::ssize(found_.tables); ++table)
        totals.push_back(w_.totals_of(w_.task, table));
    w_.each_place(block.points, block.rows, {}, [&](Expression point, Expression row) {
        for (std::size_t i = 0; i < totals.size(); ++i)
            w_.bind_given(found_.tables[i].result,
                          w_.result(found_.tables[i].product, totals[i], point, row));
        visit(point, row);
    });
}

void PairWriter::fold_pointwise(const Block& block) {
    auto folds =
        std::views::iota(std::size_t{0}, states_.size()) |
        std::views::filter([&](std::size_t i) { return is_pointwise(w_.kernel, found_, i); });
    if (folds.empty()) return;
    each_pair(block, [&](Expression /*point*/, Expression row) {
        for (const std::size_t i : folds) {
            const Fold& fold = w_.kernel.folds[i];
            set_state(i, row,
                      w_.merged(fold, fold.appended, state_at(i, row), w_.place(fold.inputs)));
        }
    });
}

Expression PairWriter::exponent(const Fold& fold, Expression x, Expression base) {
    const Expression gap = w_.apply(Op::subtract, {x, base});
    return fold.rate
               ? w_.apply(Op::multiply, {gap, w_.cast(w_.place(*fold.rate), w_.type(gap).element)})
               : gap;
}

void PairWriter::fold_exponentials(const std::vector<std::size_t>& folds, const Block& block) {
    const Fold& first = w_.kernel.folds[folds[0]];
    const DType type = w_.kernel.values[first.inputs[0]].dtype;
    const ArrayId weights = w_.right_of(type, products_in_room(found_) - 1);
    const ArrayId bases = w_.declare("bases", {type}, layout_.columns);
    w_.repeat("row", block.rows.count, {}, [&](Expression row) {
        w_.add(Store{bases, row, {w_.load(states_[folds[0]][0], row)}});
    });
    each_pair(block, [&](Expression point, Expression row) {
        const Expression x = w_.place(first.inputs[0]);
        w_.add(Store{weights, w_.cell(point, row), {x}});
        w_.add(Store{bases, row, {w_.apply(Op::maximum, {w_.load(bases, row), x})}});
    });
    rescale(folds, bases, block);
    each_pair(block, [&](Expression point, Expression row) {
        const Expression at = w_.cell(point, row);
        const Expression weight =
            w_.let("weight",
                   w_.apply(Op::exp, {exponent(first, w_.load(weights, at), w_.load(bases, row))}));
        w_.add(Store{weights, at, {weight}});
        for (const std::size_t fold : folds) {
            for (std::size_t part = 1; part < states_[fold].size(); ++part) {
                if (second_at(fold, part)) continue;
                const Expression term =
                    w_.apply(Op::multiply, {weight, w_.place(w_.kernel.folds[fold].inputs[part])});
                const ArrayId sums = states_[fold][part];
                w_.add(Store{sums,
                             row,
                             {w_.apply(Op::add, {w_.load(sums, row), w_.cast(term, DType::f64)})}});
            }
        }
    });
    for (int second = 0; second < std::ssize(found_.seconds); ++second) {
        if (std::ranges::count(folds, found_.seconds[second].fold) > 0)
            multiply_second(second, weights, block);
    }
}

void PairWriter::rescale(const std::vector<std::size_t>& folds, ArrayId bases, const Block& block) {
    const Fold& first = w_.kernel.folds[folds[0]];
    const DType type = w_.kernel.values[first.inputs[0]].dtype;
    const ArrayId scalings = w_.declare("scalings", {DType::f64}, layout_.columns);
    const auto scale = [&](ArrayId sums, Expression at, Expression row) {
        w_.add(
            Store{sums, at, {w_.apply(Op::multiply, {w_.load(sums, at), w_.load(scalings, row)})}});
    };
    w_.repeat("row", block.rows.count, {.in_vectors = true}, [&](Expression row) {
        const Expression top = w_.let("top", w_.load(bases, row));
        // While all is -inf, a finite base keeps the gap from being NaN.
        const Expression base =
            w_.let("base",
                   w_.apply(Op::maximum, {top, w_.literal({type, Scalar::lowest(type).bits - 1})}));
        const Expression old_top = w_.cast(w_.load(states_[folds[0]][0], row), DType::f64);
        w_.add(Store{scalings,
                     row,
                     {w_.apply(Op::exp, {exponent(first, old_top, w_.cast(base, DType::f64))})}});
        w_.add(Store{bases, row, {base}});
        for (const std::size_t fold : folds) {
            w_.add(Store{states_[fold][0], row, {top}});
            for (const ArrayId sums : std::span(states_[fold]).subspan(1)) scale(sums, row, row);
        }
    });
    for (int second = 0; second < std::ssize(found_.seconds); ++second) {
        if (std::ranges::count(folds, found_.seconds[second].fold) == 0) continue;
        const ArrayId totals = w_.totals_of(w_.task, number_of(second));
        w_.when(w_.apply(Op::less, {w_.index(0), block.points.first}), [&] {
            w_.each_place(block.features, block.rows, {}, [&](Expression feature, Expression row) {
                scale(totals, w_.cell(feature, row), row);
            });
        });
    }
}

void PairWriter::multiply_second(int second, std::optional<ArrayId> weights, const Block& block) {
    const Product& product = found_.seconds[second].product;
    const ArrayId packed = w_.right_of(product.sum_type(), number_of(second));
    each_pair(block, [&](Expression point, Expression row) {
        const Expression at = w_.cell(point, row);
        Expression factor = weights ? w_.load(*weights, at) : w_.number(1, product.sum_type());
        for (const Expression part : w_.place(product.left.parts))
            factor = w_.apply(Op::multiply, {factor, part});
        w_.add(Store{packed, at, {factor}});
    });
    w_.multiply_by_right(transposed(product), number_of(second), block.features, block.rows,
                         block.points, w_.apply(Op::equal, {block.points.first, w_.index(0)}));
}

void PairWriter::store_results(const Stretch& rows, const Stretch& features) {
    std::vector<ArrayId> totals;
    totals.reserve(found_.seconds.size());
    for (int second = 0; second < std::ssize(found_.seconds); ++second)
        totals.push_back(w_.totals_of(w_.task, number_of(second)));
    w_.repeat("row", rows.count, {}, [&](Expression row) {
        w_.bind_place(rows, row);
        w_.repeat("feature", features.count, {}, [&](Expression feature) {
            w_.bind_place(features, feature);
            for (std::size_t fold = 0; fold < states_.size(); ++fold) {
                Expressions state = state_at(fold, row);
                for (std::size_t part = 0; part < state.size(); ++part) {
                    const std::optional<int> second = second_at(fold, part);
                    state[part] =
                        second
                            ? w_.result(found_.seconds[*second].product, totals[*second], feature,
                                        row)
                            : w_.cast(state[part],
                                      w_.kernel.values[w_.kernel.folds[fold].identity[part]].dtype);
                }
                w_.bind_folded(fold, state);
            }
            w_.place_sinks(w_.sinks(Sink::When::per_row));
        });
    });
}

}  // namespace gk::plan::cpu
