#include "compiler/plan/fuse/unrolled_loops.hpp"

#include <algorithm>
#include <map>

#include "compiler/ir/copier.hpp"
#include "compiler/ir/node_parts.hpp"

namespace gk::plan {
namespace {

using namespace ir;

/// Of all the passes together. Chosen, to bound the time to compile: it admits a series of about 50
/// terms.
constexpr std::int64_t most_values = 512;

class Unroller {
public:
    Unroller(KernelBuilder& builder, ValueId loop)
        : b_(builder), operands_(builder[loop].operands), parts_(operands_) {
        Values roots(parts_.next.begin(), parts_.next.end());
        roots.push_back(parts_.condition);
        const auto is_outside = [&](ValueId id) { return !varies(id); };
        body_ = needed_for(b_.kernel, roots, is_outside);
        for (const ValueId id : body_)
            std::ranges::copy(b_[id].operands, std::back_inserter(roots));
        std::ranges::sort(roots);
        roots.erase(std::ranges::unique(roots).begin(), roots.end());
        std::ranges::copy_if(roots, std::back_inserter(outside_), is_outside);
    }

    std::optional<Values> run() {
        const auto repeats = [&](ValueId id) {
            return b_[id].kind == ValueKind::loop || b_[id].kind == ValueKind::nest;
        };
        const auto checks = [&](ValueId id) { return b_[id].kind == ValueKind::position; };
        // Another loop gains too little to be compiled again for each count.
        if (std::ranges::any_of(body_, repeats) || std::ranges::none_of(body_, checks))
            return std::nullopt;
        const std::optional<std::int64_t> passes = count_passes();
        if (!passes) return std::nullopt;
        Values state(parts_.initial.begin(), parts_.initial.end());
        for (std::int64_t pass = 0; pass < *passes; ++pass) {
            Copier copy(b_, b_.kernel,
                        [&](ValueId /*original*/, const Value& value) { return settled(value); });
            copy.replace(outside_, outside_);
            copy.replace(parts_.variables, state);
            state = copy(parts_.next);
        }
        return state;
    }

private:
    using Sizes = std::map<ValueId, std::optional<Size>>;

    bool varies(ValueId id) {
        return std::ranges::find_first_of(b_.dependence(id).variables, parts_.variables) !=
               b_.dependence(id).variables.end();
    }

    /// Of an integer or a `bool` that the host knows.
    [[nodiscard]] std::optional<Size> on_host(const Value& value, const Sizes& known = {}) const {
        if (is_float(value.dtype)) return std::nullopt;
        if (value.kind == ValueKind::constant)
            return b_.tracer.constant({value.dtype, value.immediate});
        if (value.kind == ValueKind::argument &&
            b_.tracer.expr(value.immediate).dtype == value.dtype)
            return b_.tracer.at(value.immediate);
        if (value.kind != ValueKind::apply || !is_foldable(value.op)) return std::nullopt;
        Shape operands;
        for (const ValueId id : value.operands) {
            const std::optional<Size> operand = size_of(id, known);
            if (!operand) return std::nullopt;
            operands.push_back(*operand);
        }
        return b_.tracer.apply(value.op, value.dtype, operands);
    }

    [[nodiscard]] std::optional<Size> size_of(ValueId id, const Sizes& known = {}) const {
        if (const auto found = known.find(id); found != known.end()) return found->second;
        return b_[id].kind == ValueKind::apply ? std::nullopt : on_host(b_[id]);
    }

    /// Runs the loop on what the host knows.
    [[nodiscard]] std::optional<std::int64_t> count_passes() const {
        std::vector<std::optional<Size>> state;
        for (const ValueId first : parts_.initial) state.push_back(size_of(first));
        for (std::int64_t passes = 0; passes * std::ssize(body_) <= most_values; ++passes) {
            Sizes known;
            for (std::size_t i = 0; i < state.size(); ++i) known[parts_.variables[i]] = state[i];
            for (const ValueId id : body_) known.try_emplace(id, on_host(b_[id], known));
            const std::optional<Size> goes_on = size_of(parts_.condition, known);
            if (!goes_on) return std::nullopt;
            if (!holds(*goes_on)) return passes;
            for (std::size_t i = 0; i < state.size(); ++i)
                state[i] = size_of(parts_.next[i], known);
        }
        return std::nullopt;
    }

    /// Leaves to the host the counter's arithmetic, and the check of an index that it knows.
    std::optional<ValueId> settled(const Value& value) {
        if (value.kind == ValueKind::position) {
            const std::optional<Size> index = size_of(value.operands[0]);
            const std::optional<Size> size = size_of(value.operands[1]);
            if (!index || !size || b_.dtype(value.operands[0]) != DType::i64 ||
                !holds(*index >= 0) || !holds(*index < *size))
                return std::nullopt;
            return b_.value(b_.fixed(*index));
        }
        const std::optional<Size> own =
            value.kind == ValueKind::apply ? on_host(value) : std::nullopt;
        if (!own) return std::nullopt;
        return own->constant() ? b_.constant(b_.tracer.peek(*own)) : b_.argument(*own, value.dtype);
    }

    KernelBuilder& b_;
    Values operands_;
    LoopParts parts_;
    Values body_;     ///< the values that depend on the variables, ascending
    Values outside_;  ///< the others that it uses
};

}  // namespace

std::optional<Values> unrolled_results(KernelBuilder& builder, ValueId loop) {
    return Unroller(builder, loop).run();
}

}  // namespace gk::plan
