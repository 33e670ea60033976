// What the devices' strategies for ragged rows have in common. See ragged.hpp for the words.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/plan/schedule/placer.hpp"
#include "compiler/plan/schedule/ragged.hpp"

namespace gk::plan {

/// The kernel's values, in terms of givens that a strategy's own loops supply.
class Walk {
public:
    Walk(const ir::Kernel& kernel, const Offsets& offsets, const Target& target);

    const ir::Kernel& original;
    const Offsets& offsets;
    const Target& target;
    ir::KernelBuilder builder;
    ir::Size length;  ///< the number of rows
    ir::Size columns;
    ir::Size steps;  ///< at most

    ir::Fold fold;
    ir::Fold wide;  ///< the same, for long runs
    /// The store of a finished group, and the givens that it needs.
    ir::Sink store;
    ir::ValueId stored_group = 0;
    ir::ValueId stored_column = 0;
    ir::Values stored_state;
    /// For each part of a wide state: the heads and tails of all the shares.
    std::vector<ir::BufferId> parts;

    ir::ValueId given(ir::DType type);
    ir::ValueId given_index() { return given(original.index_type); }
    /// The state of that one element.
    ir::Values state_at(ir::ValueId row, ir::ValueId column);
    ir::BufferId add_buffer(ir::DType type, ir::Size elements);
    void allocate_parts(ir::Size shares);

private:
    std::uint64_t givens_ = 0;
};

/// What one of a walk's launches gets, beyond the offsets.
struct WalkLaunch {
    ir::Size blocks;
    int threads = 1;
    std::string purpose;
    std::vector<ir::BufferId> read, written;
    std::vector<ir::Size> sizes;
    ir::Values values;
    bool stores = true;  ///< groups
};

class WalkWriter : public Placer {
public:
    using Write = std::function<void(WalkWriter&)>;

    /// The launch whose routine `write` gives.
    static Launch launch(Walk& walk, WalkLaunch needs, const Write& write);

    const Walk& walk;

    // Arithmetic that does not overflow, in the type of the first operand.
    Expression plus(Expression a, Expression b) { return counted(a, program::Count::Op::add, b); }
    Expression minus(Expression a, Expression b) {
        return counted(a, program::Count::Op::subtract, b);
    }
    Expression times(Expression a, Expression b) {
        return counted(a, program::Count::Op::multiply, b);
    }
    Expression over(Expression a, Expression b) {
        return counted(a, program::Count::Op::divide, b);
    }
    Expression modulo(Expression a, Expression b) {
        return counted(a, program::Count::Op::modulo, b);
    }
    Expression at_most(Expression a, Expression b) { return applied(ir::Op::minimum, a, b); }
    Expression at_least(Expression a, Expression b) { return applied(ir::Op::maximum, a, b); }
    Expression less(Expression a, Expression b) { return applied(ir::Op::less, a, b); }
    Expression equal(Expression a, Expression b) { return applied(ir::Op::equal, a, b); }
    /// From 0 to `most`.
    Expression clamped(Expression a, Expression most) {
        return at_most(at_least(a, index(0)), most);
    }
    Expression negation(Expression a) { return apply(ir::Op::bit_not, {a}); }
    Expression both(Expression a, Expression b) { return apply(ir::Op::bit_and, {a, b}); }

    Expression index(std::int64_t value) { return number(value, kernel.index_type); }
    /// One of the walk's or the launch's.
    Expression size(ir::Size value) { return place(sizes_.at(value.id)); }
    Expression block();

    /// Offset number `group`, kept within the rows.
    Expression offset(Expression group);
    /// A variable with the first number below `end` of which `is_before` is false, or else `end`.
    Expression search(Expression end, const std::function<Expression(Expression)>& is_before);
    /// How many groups end before that step. It is no more than the step.
    Expression groups_before(Expression step);
    /// The share in which the group begins, which is no later than `last`.
    Expression first_share(Expression group, Expression share_steps, Expression last);

    Expressions cast_like(Expressions state, const ir::Values& like);
    /// Takes a narrow or a wide state.
    void store_group(Expression group, Expression column, const Expressions& state);
    enum class Part : std::uint8_t { head, tail };
    void save(Part part, Expression share, Expression column, const Expressions& state);
    Expressions saved(Part part, Expression share, Expression column);

private:
    using Sizes = std::map<ir::ExprId, ir::ValueId>;

    WalkWriter(const Walk& walk, const Launch& launch, Sizes sizes);

    Expression counted(Expression a, program::Count::Op op, Expression b) {
        return count(a, op, cast(b, type(a).element));
    }
    Expression applied(ir::Op op, Expression a, Expression b) {
        return apply(op, {a, cast(b, type(a).element)});
    }
    Expression place_of(Part part, Expression share, Expression column);

    Sizes sizes_;
};

namespace cpu {
Launch schedule_walk(Walk& walk);
}
namespace cuda {
Launch schedule_walk(Walk& walk);
}

}  // namespace gk::plan
