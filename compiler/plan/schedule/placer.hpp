// Turns a scheduled kernel's values and sinks into statements, for every strategy on every device.
//
// A strategy writes the loops, binds the axes and asks for values. The placer defines whatever a
// value needs that is not yet known, just there, and forgets it at the end of that block.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "compiler/ir/dependence.hpp"
#include "compiler/plan/schedule/scheduler.hpp"
#include "compiler/program/builder.hpp"

namespace gk::plan {

using program::ArrayId;
using program::Expression;
using program::Expressions;

/// The folds and sinks that share one pass over a row.
struct Pass {
    std::vector<std::size_t> folds;
    std::vector<const ir::Sink*> sinks;
    ir::Values values;  ///< the folds' inputs and the sinks' operands
};

class Placer : public program::Builder {
public:
    using Ids = std::span<const ir::ValueId>;

    /// The routine gets the launch's threads, and a parameter for each of its arguments.
    Placer(const ir::Kernel& kernel, const Launch& launch, const Target& target);

    const ir::Kernel& kernel;
    /// Each load from these has the L2 cache fetch the bytes around it.
    std::vector<ir::BufferId> fetched_widely;
    /// Each run of these that is loaded or stored from now on is not touched again.
    std::vector<ir::BufferId> last_used;

    /// Defines what the value needs. Every axis, `given` or `folded` value and fold's variable on
    /// the way must be bound.
    Expression place(ir::ValueId id) { return place(Ids(&id, 1))[0]; }
    Expressions place(Ids ids);
    void place(const ir::Sink& sink);
    void place_sinks(const Pass& pass);
    /// One element, or an aligned run.
    void store(ArrayId array, ir::ValueId offset, const ir::Values& values);
    /// All the values are read before any variable is written.
    void assign(const Expressions& variables, Expressions values);
    /// Defines all that `roots` need and that depends on nothing unbound: a loop's invariants.
    void hoist(Ids roots);
    /// Of that, only the loads, so that they are in flight together.
    void hoist_loads(Ids roots);
    /// A fold's `combined` or `appended`, of these two states.
    Expressions merged(const ir::Fold& fold, Ids results, const Expressions& earlier,
                       const Expressions& later);

    // These hold to the end of the block.
    void bind(const ir::Axis& axis, Expression coordinate);
    void bind_given(ir::ValueId given, Expression meaning) { set(given, meaning); }
    void bind_folded(std::size_t fold, const Expressions& state);

    [[nodiscard]] ArrayId array_of(ir::BufferId buffer) const { return arrays_.at(buffer); }
    /// Sends all further accesses of the buffer to that array.
    void bind_array(ir::BufferId buffer, ArrayId array) { arrays_[buffer] = array; }
    [[nodiscard]] ArrayId counters() const { return counters_.value(); }
    [[nodiscard]] std::optional<Expression> first_block() const { return first_block_; }

    /// In order. A kernel that scans has one, with all its folds and sinks.
    [[nodiscard]] std::vector<Pass> passes() const;
    /// Of the sinks that happen then.
    [[nodiscard]] Pass sinks(ir::Sink::When when) const;

    /// Call once.
    program::Routine finish() { return std::move(routine); }

protected:
    program::Block nest(const Body& body) override;
    /// Called at the start of each point of the nests that have this position, once that is bound.
    virtual void begin_point(ir::ValueId /*position*/) {}

private:
    struct Shadowed {
        ir::ValueId id;
        std::optional<Expression> meaning;
    };

    void add_parameters(std::span<const Argument> arguments);
    [[nodiscard]] bool is_known(ir::ValueId id) const { return meanings_[id].has_value(); }
    [[nodiscard]] Expressions known(Ids ids) const;
    /// What `roots` need, ascending, that is not known yet and can be defined here.
    [[nodiscard]] ir::Values placeable(Ids roots) const;
    void set(ir::ValueId id, Expression meaning);
    void set(Ids ids, const Expressions& meanings);
    void forget_since(std::size_t mark);
    Expression define(ir::ValueId id);
    Expression confined(Expression x, Expression size, ir::Confinement how);
    [[nodiscard]] bool needs_any(ir::ValueId id, const std::vector<bool>& marked) const;
    Expression define_loop(ir::ValueId id);
    void define_nests(ir::Values nests);
    /// How many passes a GPU makes between two counts towards a look for a request to stop.
    [[nodiscard]] int passes_in_a_row(ir::ValueId loop) const;
    void add_sink(const ir::Sink& sink);
    [[nodiscard]] bool is_last_use(ArrayId array, std::size_t lanes) const;

    std::vector<ir::Dependence> dependence_;
    std::vector<std::optional<Expression>> meanings_;  ///< by ValueId
    std::vector<Shadowed> history_;
    std::map<ir::ValueId, Expressions> loop_variables_;
    std::map<ir::BufferId, ArrayId> arrays_;
    std::optional<ArrayId> counters_;
    std::optional<Expression> first_block_;
};

}  // namespace gk::plan
