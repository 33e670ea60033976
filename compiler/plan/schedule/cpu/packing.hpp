// What the CPU's strategies for products share. Each task has a *room* that stays in the cache. It
// packs a step's factors into it, with any work on them, and multiplies them into totals there.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "compiler/plan/schedule/cpu/work.hpp"
#include "compiler/plan/schedule/placer.hpp"
#include "compiler/plan/schedule/product_structure.hpp"

namespace gk::plan::cpu {

/// A room has the totals and the right factor of each product, and one left factor for all.
struct Room {
    program::PackedLayout layout;
    int products = 1;

    [[nodiscard]] int totals_bytes() const {
        return layout.rows * layout.pitch() * size_of(ir::DType::f64);
    }
    [[nodiscard]] int left_start() const { return products * totals_bytes(); }
    [[nodiscard]] int right_start(int product) const {
        return left_start() + (layout.left_elements() + product * layout.depth * layout.pitch()) *
                                  size_of(ir::DType::f64);
    }
    [[nodiscard]] int bytes() const { return right_start(products); }
};

/// A block's stretch of a side.
struct Stretch {
    const Side& side;
    Expression first{}, count{};
    /// Where the side has several axes: each one's coordinates, which spares divisions.
    std::vector<ArrayId> coordinates;
};

class PackingWriter : public Placer {
public:
    using Write = std::function<void(PackingWriter&)>;
    using Visit = std::function<void(Expression line, Expression lane)>;

    /// Gives the launch its rooms, its further arguments and its routine. `write` may ask for
    /// `sizes` and for the extents of the kernel's axes.
    static void fill(Launch& launch, const Work& work, const Room& room,
                     std::vector<ir::Size> sizes, const Write& write);

    const Expression task;

    Expression size(ir::ExprId id) { return place(sizes_.at(id)); }
    Expression index(std::int64_t value) { return number(value, ir::DType::i64); }
    Expression plus(Expression a, Expression b) { return count(a, program::Count::Op::add, b); }
    Expression times(Expression a, std::int64_t b) {
        return count(a, program::Count::Op::multiply, index(b));
    }
    Expression least(Expression a, Expression b) { return apply(ir::Op::minimum, {a, b}); }
    /// Returns the remainder of `rest` by `count`, and leaves the quotient in it.
    Expression take_digit(Expression& rest, Expression count);
    /// Runs `body` for each of this task's share of the jobs.
    void each_job(ir::Size jobs, ir::Size per_task, const std::function<void(Expression)>& body);

    Stretch stretch(const Side& side, Expression first, Expression length, int capacity);
    /// Takes the block's number along the side from `rest`.
    Stretch take_stretch(Expression& rest, const Side& side, Expression length, int capacity);
    void bind_place(const Stretch& own, Expression i);
    /// Over a rectangle, with its axes bound. `needed` is placed as early as it can be.
    void each_place(const Stretch& lines, const Stretch& lanes, const ir::Values& needed,
                    const Visit& visit);

    /// Adds one step of the depth to that product's totals.
    void multiply(const Product& product, int number, const Stretch& rows, const Stretch& columns,
                  const Stretch& depth, Expression is_first);
    /// The same in two parts, so that the right factor can be kept, or made in another way.
    void pack_right(const Product& product, int number, const Stretch& columns,
                    const Stretch& depth);
    void multiply_by_right(const Product& product, int number, const Stretch& rows,
                           const Stretch& columns, const Stretch& depth, Expression is_first);
    ArrayId right_of(ir::DType type, int product);
    /// The offset of that place in totals or in a right factor.
    Expression cell(Expression line, Expression column) {
        return plus(times(line, room_.layout.pitch()), column);
    }
    ArrayId totals_of(Expression owner, int product);
    /// The product's value at that place of its totals.
    Expression result(const Product& product, ArrayId totals, Expression row, Expression column);

private:
    PackingWriter(const ir::Kernel& kernel, const Launch& launch, const Work& work,
                  const Room& room, ir::BufferId rooms, std::map<ir::ExprId, ir::ValueId> sizes);

    ArrayId in_room(std::string_view stem, ir::DType type, Expression owner, int offset);
    void pack(const Factor& factor, ArrayId packed, const Stretch& side, int side_step,
              const Stretch& depth, int term_step);

    const Room& room_;
    ir::BufferId rooms_;
    std::map<ir::ExprId, ir::ValueId> sizes_;
    bool may_use_vectors_;
};

}  // namespace gk::plan::cpu
