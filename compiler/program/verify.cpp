#include "compiler/program/verify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <stdexcept>
#include <utility>

#include "compiler/program/footprint.hpp"

namespace gk::program {
namespace {

using ir::DType;
using Use = Footprint::Use;

/// The uses of each buffer in shared memory since the last barrier.
using SharedUses = std::set<std::pair<ArrayId, Use>>;

class Verifier {
public:
    explicit Verifier(const Routine& routine)
        : routine_(routine), locals_(routine.expressions.size()), arrays_(routine.arrays.size()) {}

    void run(std::int64_t shared_bytes) {
        rule(routine_.shared_memory.bytes() <= shared_bytes, "its shared memory fits in a block's");
        for (const auto& buffer : routine_.shared_memory.buffers()) define(buffer.array);
        for (const auto& parameter : routine_.parameters) {
            if (const auto* local = std::get_if<Expression>(&parameter)) {
                define(*local, false);
            } else {
                define(std::get<ArrayId>(parameter));
            }
        }
        walk(routine_.body);
    }

private:
    /// A local `varies` if the threads of a block may disagree about it.
    enum class Known : std::uint8_t { undefined, alike, varies };

    struct Loop {
        bool has_collective = false;
        bool loses_threads = false;
    };

    void rule(bool holds, std::string_view text) const {
        if (!holds) throw std::logic_error(fmt::format("{} breaks a rule: {}", place_, text));
    }

    // Names.

    void define(Expression local, bool varies) {
        const auto* name = std::get_if<Local>(&routine_[local].form);
        Known& known = locals_[static_cast<std::size_t>(local)];
        rule(name != nullptr && known == Known::undefined, "a name is defined once");
        known = varies || name->role == Local::Role::variable ? Known::varies : Known::alike;
        open_locals_.push_back(local);
    }

    void define(ArrayId array) {
        arrays_[static_cast<std::size_t>(array)] = true;
        open_arrays_.push_back(array);
    }

    template <typename Body>
    void in_scope(Body body) {
        const std::size_t locals = open_locals_.size();
        const std::size_t arrays = open_arrays_.size();
        body();
        for (; open_locals_.size() > locals; open_locals_.pop_back())
            locals_[static_cast<std::size_t>(open_locals_.back())] = Known::undefined;
        for (; open_arrays_.size() > arrays; open_arrays_.pop_back())
            arrays_[static_cast<std::size_t>(open_arrays_.back())] = false;
    }

    [[nodiscard]] bool has_role(Expression id, Local::Role role) const {
        const auto* local = std::get_if<Local>(&routine_[id].form);
        return local != nullptr && local->role == role;
    }

    // Memory.

    void touch(ArrayId id, Use use) {
        const Array& array = routine_[id];
        rule(arrays_[static_cast<std::size_t>(id)], "an array is defined before it is used");
        if (use == Use::named) return;
        rule(use == Use::read || array.is_writable, "an array that is written is writable");
        if (array.kind != Array::Kind::shared && array.kind != Array::Kind::window) return;
        const ArrayId buffer = array.kind == Array::Kind::window ? rooms_.at(id) : id;
        for (const auto& [other, earlier] : shared_uses_) {
            if (other != buffer || earlier == use) continue;
            rule(earlier != Use::copied_to, "a copy is awaited before its buffer is used");
            rule(false, "a barrier stands between different uses of shared memory");
        }
        shared_uses_.emplace(buffer, use);
    }

    void pass_barrier() {
        std::erase_if(shared_uses_, [](const auto& each) { return each.second != Use::copied_to; });
    }

    void await_copies() {
        for (const auto& [buffer, use] : std::exchange(shared_uses_, {}))
            shared_uses_.emplace(buffer, use == Use::copied_to ? Use::written : use);
    }

    // Expressions. Each of these checks one, and tells whether it varies.

    [[nodiscard]] Type type(Expression id) const { return routine_[id].type; }

    void expect(Expression id, Type wanted) const { rule(type(id) == wanted, "types agree"); }

    void expect_offset(Expression id) const {
        rule(type(id) == Type{DType::i32} || type(id) == Type{DType::i64},
             "an offset is an i32 or an i64");
    }

    bool varies(Expression id) {
        return std::visit([&](const auto& form) { return varies(id, form); }, routine_[id].form);
    }

    bool any_varies(std::span<const Expression> all) {
        bool any = false;
        for (const Expression each : all) any = varies(each) || any;
        return any;
    }

    /// Of operands that must have one type.
    bool either_varies(Expression a, Expression b, Type common) {
        expect(a, common);
        expect(b, common);
        return any_varies(std::array{a, b});
    }

    static bool varies(Expression /*id*/, const Literal& /*literal*/) { return false; }

    bool varies(Expression id, const Local& /*local*/) {
        const Known known = locals_[static_cast<std::size_t>(id)];
        rule(known != Known::undefined, "a name is defined before it is used");
        return known == Known::varies;
    }

    bool varies(Expression /*id*/, Coordinate which) {
        rule(which == Coordinate::block || routine_.machine == Machine::gpu,
             "only a GPU's blocks have threads");
        return which == Coordinate::thread;
    }

    bool varies(Expression /*id*/, const Apply& apply) {
        const ir::OpInfo& op = info(apply.op);
        rule(std::ssize(apply.operands) == op.arity, "an operation has its arity");
        for (const Expression operand : apply.operands) {
            const bool is_free = op.rule == ir::TypeRule::special;
            expect(operand, {type(is_free ? operand : apply.operands[0]).element});
        }
        return any_varies(apply.operands);
    }

    bool varies(Expression id, const Count& count) {
        return either_varies(count.left, count.right, type(id));
    }

    bool varies(Expression id, const Sum& sum) {
        expect(sum.shift, type(id));
        bool any = varies(sum.shift);
        for (const auto& [term, factor] : sum.products)
            any = either_varies(term, factor, type(id)) || any;
        return any;
    }

    bool varies(Expression /*id*/, const Both& both) {
        return either_varies(both.first, both.second, {DType::boolean});
    }

    bool varies(Expression id, const Load& load) {
        touch(load.array, Use::read);
        expect_offset(load.offset);
        Type element = type(id);
        element.lanes = 1;
        rule(element == routine_[load.array].element, "a load has its array's type");
        return varies(load.offset) || routine_[load.array].is_writable;
    }

    bool varies(Expression /*id*/, const Lane& lane) {
        rule(lane.index < type(lane.run).lanes, "a lane is in its run");
        return varies(lane.run);
    }

    bool varies(Expression /*id*/, const Position& position) {
        rule(routine_.faults.has_value(), "a fault has a record to go to");
        return any_varies(std::array{position.index, position.size, position.is_needed});
    }

    bool varies(Expression id, const MakeState& state) {
        const auto type_of = [&](Expression part) { return type(part).element; };
        rule(type(id).state &&
                 std::ranges::equal(state.parts, routine_[*type(id).state].parts, {}, type_of),
             "a state has its parts");
        return any_varies(state.parts);
    }

    bool varies(Expression /*id*/, const Part& part) {
        const std::optional<StateId> state = type(part.state).state;
        rule(state && part.index < std::ssize(routine_[*state].parts), "a part is in its state");
        return varies(part.state);
    }

    bool varies(Expression /*id*/, const Merge& merge) {
        expect_merger(merge.merger, {});
        varies(merge.merger);
        either_varies(merge.earlier, merge.later, type(merge.merger));
        return true;
    }

    bool varies(Expression /*id*/, const MustStop& stop) {
        rule(routine_.faults || routine_.machine == Machine::cpu, "a GPU stops by its record");
        varies(stop.work);
        return true;
    }

    void expect_merger(Expression merger, std::initializer_list<Expression> states) const {
        rule(has_role(merger, Local::Role::merger), "states are merged by a merger");
        for (const Expression state : states) expect(state, type(merger));
    }

    // What each kind of statement must observe beyond its footprint.

    template <typename Form>
    void check(const Form& /*form*/) {}

    void check(const Let& let) { expect(let.value, type(let.local)); }
    void check(const Assign& assign) { expect(assign.value, type(assign.variable)); }
    void check(const Window& window) { rooms_[window.array] = window.room; }
    void check(const If& branch) { expect(branch.condition, {DType::boolean}); }
    void check(const While& loop) { expect(loop.condition, {DType::boolean}); }
    void check(const Barrier& /*barrier*/) { pass_barrier(); }
    void check(const AwaitCopies& /*wait*/) { await_copies(); }
    void check(const ReduceTeam& s) { expect_merger(s.merger, {s.state}); }
    void check(const ReduceCluster& s) { expect_merger(s.merger, {s.state}); }
    void check(const ReduceParts& s) { expect_merger(s.merger, {s.state, s.identity}); }
    void check(const ScanTeam& s) { expect_merger(s.merger, {s.identity}); }
    void check(const LookBack& s) { expect_merger(s.merger, {s.total, s.identity}); }

    void check(const ReportFault& /*fault*/) {
        rule(routine_.faults.has_value(), "a fault has a record to go to");
    }

    void check(const For& loop) {
        expect(loop.first, type(loop.counter));
        expect(loop.end, type(loop.counter));
    }

    void check(const Store& store) {
        const Type element = routine_[store.array].element;
        rule(!store.values.empty(), "a store has a value");
        const bool is_rounded = store.values.size() > 1 && is_half(element.element) &&
                                type(store.values[0]) == Type{DType::f32};
        expect_offset(store.offset);
        for (const Expression value : store.values)
            expect(value, is_rounded ? Type{DType::f32} : element);
    }

    void check(const CopyRun& copy) {
        expect_offset(copy.to_offset);
        expect_offset(copy.from_offset);
        expect(copy.is_wanted, {DType::boolean});
        rule(routine_[copy.to].element == routine_[copy.from].element, "a copy keeps its type");
    }

    void check(const MultiplyTiles& product) {
        const TileLayout& right = product.right_layout;
        const int warps = routine_.threads / warp;
        rule(routine_[product.sums].count == product.slabs * right.side / 2 &&
                 (!product.left_layout ||
                  product.left_layout->side == product.slabs * warps * rows_a_warp),
             "the sums have the tiles' rows and columns");
        rule(right.side % tile_multiple == 0 && product.terms % tile_multiple == 0 &&
                 (product.left_layout || product.terms == right.depth),
             "the matrix instructions fit the tiles");
        rule(product.unit == MatrixUnit::group ? warps % warps_a_group == 0 : !product.starts,
             "a group has four warps, and only a group can start its sums");
    }

    void check(const Scatter& scatter) {
        expect_offset(scatter.offset);
        expect(scatter.value, routine_[scatter.array].element);
    }

    void check(Jump jump) {
        rule(jump == Jump::leave_routine || !loops_.empty(), "a loop surrounds it");
        if (!is_divided_) return;
        if (jump != Jump::leave_routine) {
            loops_.back().loses_threads = true;
            return;
        }
        some_have_left_ = true;
        for (Loop& loop : loops_) loop.loses_threads = true;
    }

    // Statements.

    void expect_all_threads(bool holds) const {
        rule(holds, "every thread of a block comes to a barrier or a collective");
    }

    void walk(const Block& block) {
        for (const Statement& statement : block) walk(statement);
    }

    void walk(const Statement& statement) {
        const Footprint own = footprint(statement);
        place_ = own.name;
        rule(own.only_on.value_or(routine_.machine) == routine_.machine, "the machine has it");
        const bool has_varying_operand = any_varies(own.operands);
        for (const auto& [array, use] : own.arrays) touch(array, use);
        if (own.assigned && has_role(*own.assigned, Local::Role::agreed)) {
            rule(!has_varying_operand && !is_divided_, "the threads agree about what it assigns");
        } else if (own.assigned) {
            rule(has_role(*own.assigned, Local::Role::variable), "only a variable is assigned");
        }
        if (own.is_collective) {
            expect_all_threads(!is_divided_ && !some_have_left_);
            for (Loop& loop : loops_) loop.has_collective = true;
        }
        std::visit([&](const auto& form) { check(form); }, statement.form);
        if (own.defined_array) define(*own.defined_array);
        if (own.body != nullptr) {
            walk_body(statement, own, has_varying_operand);
            return;
        }
        for (const Expression local : own.defined)
            define(local, own.is_collective ? !own.defines_alike : has_varying_operand);
    }

    void walk_body(const Statement& statement, const Footprint& own, bool divides) {
        const auto* merger = std::get_if<DefineMerger>(&statement.form);
        divides = divides || merger != nullptr;
        const bool was_divided = std::exchange(is_divided_, is_divided_ || divides);
        const SharedUses before = shared_uses_;
        const auto walk_once = [&] {
            in_scope([&] {
                for (const Expression local : own.defined) define(local, divides);
                walk(*own.body);
                if (merger == nullptr) return;
                varies(merger->result);
                expect(merger->result, type(merger->merger));
            });
        };
        if (merger != nullptr || std::holds_alternative<If>(statement.form)) {
            walk_once();
        } else {
            loops_.emplace_back();
            walk_once();
            // The next pass starts with the uses that this one left.
            if (shared_uses_ != before) walk_once();
            place_ = own.name;
            expect_all_threads(!loops_.back().has_collective || !loops_.back().loses_threads);
            loops_.pop_back();
        }
        // The body may not have run at all.
        shared_uses_.insert(before.begin(), before.end());
        is_divided_ = was_divided;
        if (merger != nullptr) define(merger->merger, false);
    }

    const Routine& routine_;
    std::string_view place_ = "a routine";
    std::vector<Known> locals_;  ///< by Expression
    std::vector<bool> arrays_;   ///< by ArrayId: whether it is defined
    Expressions open_locals_;
    std::vector<ArrayId> open_arrays_;
    std::map<ArrayId, ArrayId> rooms_;  ///< by window
    SharedUses shared_uses_;
    std::vector<Loop> loops_;
    bool is_divided_ = false;  ///< only some of a block's threads may be here
    bool some_have_left_ = false;
};

}  // namespace

void verify(const Routine& routine, std::int64_t shared_bytes) {
    Verifier(routine).run(shared_bytes);
}

}  // namespace gk::program
