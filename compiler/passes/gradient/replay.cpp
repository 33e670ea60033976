#include "compiler/passes/gradient/replay.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "compiler/ir/node_parts.hpp"
#include "compiler/passes/counted_loop.hpp"
#include "compiler/passes/gradient/region_copier.hpp"
#include "support/setting.hpp"

namespace gk::passes {
namespace {

using namespace ir;
using Slots = std::vector<SlotId>;

/// The most checkpoints. Each adds to the program, and a second derivative squares that.
constexpr std::size_t stack_depth = 16;
/// With f places free, a gap of g passes is left with g^(1 - stride / f). Derived: with this
/// stride, loops of 100 to 300,000 passes make about as few as the best choice of places does.
constexpr double stride = 0.7;

constexpr Slot host_integer{DType::i64, 0, true};

class Replay {
public:
    Replay(GraphBuilder& g, const Region::Loop& loop)
        : g_(g),
          loop_(loop),
          counted_(as_counted(g.program, loop.body)),
          free_(g.new_slot(host_integer)) {}

    void run(const PassVisit& visit) {
        const SlotId left = g_.new_slot(host_integer);
        const BlockId before = g_.block;
        start_stack();
        Slots carried = stack_slots();
        carried.push_back(left);
        const auto any_is_left = [&] {
            return g_.apply(Op::greater, {g_.input(left), g_.integer(0)});
        };
        add_while(carried, any_is_left, [&](RegionId body) {
            const NodeId pass = g_.apply(Op::subtract, {g_.input(left), g_.integer(1)});
            stack_up_to(pass);
            const Checkpoint state = copy_of_top();
            pop();
            g_.assign(left, pass);
            g_.next_block();
            visit(std::span(state).subspan(1), body);
        });
        // Only now, so that the copies of the pass have no counter.
        g_.amend(before, [&] {
            const NodeId passes = count_whole_passes();
            g_.assign(left, passes);
            g_.assign(free_, places_for(passes));
        });
    }

private:
    /// The number of a pass, and then what the loop carries into it.
    using Checkpoint = Slots;

    void add_while(Slots carried, const std::function<NodeId()>& condition,
                   const std::function<void(RegionId)>& add_body) {
        const BlockId start = g_.block;
        const RegionId body = g_.begin_loop(std::move(carried));
        const auto [yes, no] = g_.branch(condition());
        g_.block = yes;
        add_body(body);
        g_.repeat(body);
        g_.join(start, std::array{no});
    }

    /// Where a counted loop's own counter started.
    [[nodiscard]] NodeId first_count() const {
        const auto place =
            std::ranges::find(loop_.carried, input_index(g_.program.graph[counted_->count]));
        return first_[1 + (place - loop_.carried.begin())];
    }

    /// How often the original loop went round again. It gets a counter if it has none.
    NodeId count_whole_passes() {
        if (counted_) return g_.apply(Op::subtract, {counted_->count, first_count()});
        const SlotId counter = g_.new_slot(host_integer);
        const BlockId head = std::get<BlockId>(g_.program.regions[loop_.body].steps[0]);
        NodeId done = 0;
        g_.amend(loop_.entry, [&] { g_.assign(counter, g_.integer(0)); });
        g_.amend(head, [&] {
            done = g_.input(counter);
            g_.assign(counter, g_.apply(Op::add, {done, g_.integer(1)}));
        });
        g_.carry(loop_.body, counter);
        return done;
    }

    Checkpoint new_checkpoint() {
        Checkpoint slots{g_.new_slot(host_integer)};
        for (const SlotId slot : loop_.carried)
            slots.push_back(g_.new_slot(g_.program.slots[slot]));
        return slots;
    }

    Nodes read(const Checkpoint& slots) {
        Nodes values;
        for (const SlotId slot : slots) values.push_back(g_.input(slot));
        return values;
    }

    void write(const Checkpoint& slots, const Nodes& values) {
        for (std::size_t i = 0; i < slots.size(); ++i) g_.assign(slots[i], values[i]);
    }

    /// Places of the stack that are not in use hold the first state, which costs no memory.
    void start_stack() {
        g_.amend(loop_.entry, [&] { first_ = read(loop_.carried); });
        first_.insert(first_.begin(), g_.integer(0));
        for (Checkpoint& place : stack_) write(place = new_checkpoint(), first_);
    }

    [[nodiscard]] Slots stack_slots() const {
        Slots all{free_};
        for (const Checkpoint& place : stack_) all.insert(all.end(), place.begin(), place.end());
        return all;
    }

    Checkpoint copy_of_top() {
        Checkpoint copy = new_checkpoint();
        write(copy, read(stack_[0]));
        return copy;
    }

    // Moving an array from one slot to another copies no element.
    void push(const Nodes& values) {
        for (std::size_t i = 1; i < stack_depth; ++i) write(stack_[i], read(stack_[i - 1]));
        write(stack_[0], values);
        g_.assign(free_, g_.apply(Op::subtract, {g_.input(free_), g_.integer(1)}));
    }

    void pop() {
        for (std::size_t i = 1; i < stack_depth; ++i) write(stack_[i - 1], read(stack_[i]));
        write(stack_.back(), first_);
        g_.assign(free_, g_.apply(Op::add, {g_.input(free_), g_.integer(1)}));
    }

    /// The root of their number, as far as the stack goes.
    NodeId places_for(NodeId passes) {
        const NodeId root = g_.apply(Op::ceil, {g_.apply(Op::sqrt, {g_.cast(passes, DType::f64)})});
        return g_.apply(Op::minimum, {g_.cast(root, DType::i64), g_.integer(stack_depth)});
    }

    /// What remains of a gap behind its next checkpoint. The last free place leaves nothing, and a
    /// gap that has a place for each pass loses one.
    NodeId left_behind_next(NodeId gap) {
        const NodeId free = g_.input(free_);
        const auto real = [&](NodeId count) { return g_.cast(count, DType::f64); };
        const NodeId shed = g_.apply(Op::divide, {g_.number(stride, DType::f64), real(free)});
        const NodeId bits =
            g_.apply(Op::multiply, {g_.apply(Op::log2, {real(gap)}),
                                    g_.apply(Op::subtract, {g_.number(1, DType::f64), shed})});
        const NodeId all_but_one = g_.apply(Op::subtract, {gap, g_.integer(1)});
        const NodeId some =
            g_.apply(Op::minimum, {g_.cast(g_.apply(Op::exp2, {bits}), DType::i64), all_but_one});
        const NodeId unless_last = g_.select(g_.apply(Op::greater, {gap, free}), some, all_but_one);
        return g_.select(g_.apply(Op::greater, {free, g_.integer(1)}), unless_last, g_.integer(0));
    }

    /// Pushes checkpoints until the top one is that of `pass`.
    void stack_up_to(NodeId pass) {
        const auto gap = [&] { return g_.apply(Op::subtract, {pass, g_.input(stack_[0][0])}); };
        const auto is_short = [&] { return g_.apply(Op::greater, {gap(), g_.integer(0)}); };
        add_while(stack_slots(), is_short, [&](RegionId /*body*/) {
            const NodeId goal = g_.apply(Op::subtract, {pass, left_behind_next(gap())});
            const Checkpoint state = copy_of_top();
            counted_ ? advance_counted(state, goal) : advance(state, goal);
            Nodes reached = read(state);
            reached[0] = goal;
            push(reached);
        });
    }

    void advance(const Checkpoint& state, NodeId goal) {
        const SlotId at = state[0];
        const auto is_short = [&] { return g_.apply(Op::less, {g_.input(at), goal}); };
        add_while(state, is_short, [&](RegionId /*body*/) {
            const NodeId next = g_.apply(Op::add, {g_.input(at), g_.integer(1)});
            RegionCopier(g_, g_.program).copy_pass(loop_, std::span(state).subspan(1));
            g_.assign(at, next);
        });
    }

    /// The copy is a counted loop too, so that a launch may make several of its passes.
    void advance_counted(const Checkpoint& state, NodeId goal) {
        const NodeId end = g_.apply(Op::add, {first_count(), goal});
        const Slots carried(state.begin() + 1, state.end());
        const Setting site(g_.site, g_.site);
        const Setting math(g_.math, g_.math);
        RegionCopier copier(g_, g_.program);
        const auto is_short = [&] {
            copier.copy_head(loop_, counted_->head, carried);
            return g_.apply(Op::less, {copier.copies().at(counted_->count), end});
        };
        add_while(carried, is_short, [&](RegionId /*body*/) { copier.copy_block(counted_->work); });
    }

    GraphBuilder& g_;
    const Region::Loop& loop_;
    std::optional<CountedLoop> counted_;
    SlotId free_;                                ///< how many places of the stack are not in use
    Nodes first_;                                ///< the values of the checkpoint of pass 0
    std::array<Checkpoint, stack_depth> stack_;  ///< the top comes first
};

}  // namespace

void replay_backwards(GraphBuilder& g, const Region::Loop& loop, const PassVisit& visit) {
    Replay(g, loop).run(visit);
}

}  // namespace gk::passes
