// The one printer of scalar bodies, for every schedule on every device.
//
// A schedule prints the loops, binds the axes and asks for values by name. The printer declares
// whatever a value needs that is not yet known, just there. Its own names are `v` and a number.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/codegen/spelling.hpp"
#include "compiler/codegen/writer.hpp"
#include "compiler/plan/plan.hpp"

namespace gk::codegen {

class ValuePrinter {
public:
    /// Forgets, at its end, what was printed or bound during its life. It prints no braces, and
    /// needs none: no name is declared twice.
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

    ValuePrinter(const plan::Launch& launch, Writer& writer);

    /// Prints what the value needs, and returns text that can stand as any operand. Every axis,
    /// `folded` value and fold's variable on the way must be bound.
    std::string name(ir::ValueId id);
    std::vector<std::string> names(std::span<const ir::ValueId> ids);

    /// Gives a value its text, which must be of the value's type and bind as tightly as a name.
    /// Values that were printed from an earlier binding stay known until their scope ends.
    void bind(ir::ValueId id, std::string text);
    void bind(std::span<const ir::ValueId> ids, std::span<const std::string> texts);
    /// Binds the coordinate along an axis, if the kernel uses it.
    void bind(const ir::Axis& axis, const std::string& text);
    /// Binds the `folded` values of that fold to the parts of its state.
    void bind_folded(std::size_t fold, std::span<const std::string> state);
    [[nodiscard]] bool is_known(ir::ValueId id) const { return !names_[id].empty(); }

    /// Prints all that `roots` need and that depends on nothing unbound: a loop's invariants.
    void hoist(std::span<const ir::ValueId> roots);

    /// Declares a variable for each value, starting from it, and returns their names.
    std::vector<std::string> declare(std::span<const ir::ValueId> initial);
    /// Assigns all at once: the values may be bound to the targets.
    void assign(std::span<const std::string> targets, std::span<const ir::ValueId> values);
    /// Prints `state = state merged with later`, by the fold's `combined` or its `appended`.
    void combine(const ir::Fold& fold, std::span<const std::string> state,
                 std::span<const std::string> later);
    void append(const ir::Fold& fold, std::span<const std::string> state,
                std::span<const std::string> later);

    void print(const ir::Sink& sink);
    /// A store or a scatter, to `pointer` in place of the sink's buffer.
    void print(const ir::Sink& sink, std::string_view pointer);

    /// A name that nothing else has.
    std::string fresh();
    /// The C++ type; `Pack<T, N>` for a wide load.
    [[nodiscard]] std::string type_of(ir::ValueId id) const;

    // The launch's arguments, which `wrap` declares. A buffer is a pointer to its element type,
    // const unless the launch writes it; the counters are a `u32*`.
    [[nodiscard]] std::string argument(ir::ExprId id) const;
    [[nodiscard]] std::string buffer(ir::BufferId id) const;
    [[nodiscard]] std::string counters() const;

private:
    struct Shadowed {
        ir::ValueId id;
        std::string name;
    };

    void forget_since(std::size_t mark);
    void define(ir::ValueId id);
    void define_loop(ir::ValueId id);
    [[nodiscard]] std::string expression(const ir::Value& value) const;
    [[nodiscard]] std::string affine(const ir::Value& value) const;
    void merge(const ir::Fold& fold, std::span<const ir::ValueId> merged,
               std::span<const std::string> state, std::span<const std::string> later);
    void print_store(const ir::Sink& sink, std::string_view pointer);
    [[nodiscard]] std::string slot(plan::Argument::Kind kind, std::uint32_t id = 0) const;
    [[nodiscard]] std::string fault_site(std::uint64_t site) const;

    const plan::Launch& launch_;
    const std::vector<ir::Value>& values_;
    Writer& out_;
    std::vector<std::string> slots_;  ///< the arguments' names
    std::vector<std::string> names_;  ///< by ValueId; empty while unknown
    std::vector<Shadowed> history_;
    int declared_ = 0;
};

}  // namespace gk::codegen
