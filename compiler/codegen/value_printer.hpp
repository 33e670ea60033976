// The one printer of scalar bodies, for every schedule on every device.
//
// A schedule prints the loops, binds the axes and asks for values by name. The printer declares
// whatever a value needs that is not yet known, just there. Its own names are `v` and a number.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "compiler/codegen/spelling.hpp"
#include "compiler/codegen/writer.hpp"
#include "compiler/ir/dependence.hpp"

namespace gk::codegen {

using Ids = std::span<const ir::ValueId>;

/// The folds and sinks that share one pass over a row.
struct Pass {
    std::vector<std::size_t> folds;
    std::vector<const ir::Sink*> sinks;
    std::vector<ir::ValueId> values;  ///< the folds' inputs and the sinks' operands
};

class ValuePrinter {
public:
    /// Forgets, at its end, what was printed or bound during its life.
    class Scope {
    public:
        explicit Scope(ValuePrinter& printer) : printer_(printer), mark_(printer.history_.size()) {}
        ~Scope() { printer_.forget_since(mark_); }
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;

    private:
        ValuePrinter& printer_;
        std::size_t mark_;
    };

    explicit ValuePrinter(const plan::Launch& launch);

    Writer out;
    Headers headers{"base.cuh"};

    /// Prints what the value needs, and returns text that can stand as any operand. Every axis,
    /// `folded` value and fold's variable on the way must be bound.
    std::string name(ir::ValueId id) { return names({&id, 1})[0]; }
    Names names(Ids ids);
    /// Prints all that `roots` need and that depends on nothing unbound: a loop's invariants.
    void hoist(Ids roots);
    /// Of that, only the loads, so that they are in flight together.
    void hoist_loads(Ids roots);

    /// Gives values their text, which must be of their type and bind as tightly as a name.
    void bind(Ids ids, const Names& texts);
    void bind(const ir::Axis& axis, const std::string& text);
    void bind_folded(std::size_t fold, const Names& state);

    /// The fold's `combined` or `appended`, of these two states.
    Names merge(const ir::Fold& fold, Ids merged, const Names& earlier, const Names& later);
    /// A store or a scatter goes to `pointer`, if one is given, in place of the sink's buffer.
    void print(const ir::Sink& sink, std::string pointer = {});

    /// In order. A scan has one, with all its sinks.
    [[nodiscard]] std::vector<Pass> passes() const;
    /// Of the sinks that happen then.
    [[nodiscard]] Pass sinks(ir::Sink::When when) const;
    std::string_view type_of(ir::ValueId id);
    /// A pointer to its elements, const unless the launch writes it.
    [[nodiscard]] std::string buffer(ir::BufferId id) const;
    /// Names a buffer that is no argument.
    void bind_buffer(ir::BufferId id, std::string pointer) { pointers_[id] = std::move(pointer); }

private:
    struct Shadowed {
        ir::ValueId id;
        std::string name;
    };

    [[nodiscard]] bool is_known(ir::ValueId id) const { return !names_[id].empty(); }
    /// What `roots` need, ascending, that is not known yet and can be printed here.
    [[nodiscard]] std::vector<ir::ValueId> printable(Ids roots) const;
    void set(ir::ValueId id, std::string text);
    void forget_since(std::size_t mark);
    void define(ir::ValueId id);
    void define_loop(ir::ValueId id);
    /// How many passes a GPU makes between two counts towards a look for a request to stop.
    [[nodiscard]] int passes_in_a_row(ir::ValueId loop) const;
    [[nodiscard]] Names known(Ids ids) const;
    std::string load(const ir::Value& value, const std::string& offset);
    std::string expression(const ir::Value& value);
    [[nodiscard]] std::string affine(const ir::Value& value) const;
    void print_store(const ir::Sink& sink, const std::string& place);

    const plan::Launch& launch_;
    const std::vector<ir::Value>& values_;
    std::vector<ir::Dependence> dependence_;
    Names arguments_;
    std::map<ir::BufferId, std::string> pointers_;
    Names names_;  ///< by ValueId; empty while unknown
    std::vector<Shadowed> history_;
    int declared_ = 0;
};

}  // namespace gk::codegen
