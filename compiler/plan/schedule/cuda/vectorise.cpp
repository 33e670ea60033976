#include "compiler/plan/schedule/cuda/vectorise.hpp"

#include <algorithm>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/schedule/cuda/contraction.hpp"
#include "compiler/plan/schedule/cuda/division.hpp"
#include "compiler/plan/schedule/cuda/hardware.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

/// Accesses whose offsets differ in their constant shift alone.
struct Family {
    BufferId buffer = 0;
    Values terms;
    std::optional<ValueId> guard;
    Sink::When when{};

    auto operator<=>(const Family&) const = default;
};

/// The loads or sinks of a family, by shift.
using Members = std::map<std::int64_t, std::uint32_t>;

class Vectoriser {
public:
    Vectoriser(const Kernel& kernel, const Target& target, Division division)
        : kernel_(kernel),
          target_(target),
          division_(division),
          b_(target.tracer, kernel.index_type),
          copy_(b_, kernel,
                [this](ValueId id, const Value& value) { return rewritten(id, value); }) {}

    Vectorised run(const std::vector<ValueId*>& kept) && {
        b_.kernel.max_literal = kernel_.max_literal;
        b_.kernel.parallel = kernel_.parallel;
        b_.kernel.inner = kernel_.inner;
        Values more;
        for (const ValueId* value : kept) more.push_back(*value);
        group_loads(std::move(more));
        for (std::size_t i = 0; i < kernel_.folds.size(); ++i)
            copy_.replace_folded(i, b_.add_fold(copy_(kernel_.folds[i])));
        for (Sink& sink : grouped_sinks()) b_.kernel.sinks.push_back(copy_(std::move(sink)));
        for (ValueId* value : kept) *value = copy_(*value);
        return {std::move(b_.kernel), scattered_stores_};
    }

private:
    struct Lane {
        int index, of;
    };

    void file(std::map<Family, Members>& families, Family family, ValueId offset,
              std::uint32_t member) const {
        const Value& sum = kernel_.values[offset];
        if (sum.kind != ValueKind::affine && sum.kind != ValueKind::constant) return;
        const bool is_sum = sum.kind == ValueKind::affine;
        if (is_sum) family.terms.assign(sum.operands.begin() + 1, sum.operands.end());
        families[family].emplace(
            static_cast<std::int64_t>((is_sum ? kernel_.values[sum.operands[0]] : sum).immediate),
            member);
    }

    /// Whether that shift lies on a multiple of `lanes` elements, for every thread.
    [[nodiscard]] bool is_aligned(const Family& family, std::int64_t shift, int lanes) const {
        Tracer& tracer = target_.tracer;
        Size start = tracer.size(shift % lanes);
        for (std::size_t i = 0; i < family.terms.size(); i += 2) {
            const Size factor = size_of_value(kernel_, family.terms[i], tracer);
            if (kernel_.values[family.terms[i + 1]].kind == ValueKind::argument) {
                start = start + factor * size_of_value(kernel_, family.terms[i + 1], tracer);
            } else if (!allows(factor % lanes == 0)) {
                return false;
            }
        }
        const Buffer& buffer = target_.plan.buffers[family.buffer];
        Size address = start * size_of(buffer.dtype);
        if (buffer.kind == Buffer::Kind::input)
            address = address + tracer.fact(Expr::Kind::address, DType::i64, buffer.input);
        return allows(address % (lanes * size_of(buffer.dtype)) == 0);
    }

    /// Cuts the family into the widest aligned runs.
    [[nodiscard]] std::vector<std::vector<std::uint32_t>> runs(const Family& family,
                                                               const Members& members) const {
        std::vector<std::vector<std::uint32_t>> found;
        for (auto next = members.begin(); next != members.end();) {
            int lanes = vector_bytes / size_of(target_.plan.buffers[family.buffer].dtype);
            for (; lanes > 1; lanes /= 2) {
                const auto last = members.find(next->first + lanes - 1);
                if (last != members.end() && std::distance(next, last) == lanes - 1 &&
                    is_aligned(family, next->first, lanes))
                    break;
            }
            std::vector<std::uint32_t>& run = found.emplace_back();
            for (int i = 0; i < lanes; ++i) run.push_back(next++->second);
        }
        return found;
    }

    /// If none had to be aligned.
    [[nodiscard]] int fewest_runs(const Family& family, const Members& members) const {
        const int lanes = vector_bytes / size_of(target_.plan.buffers[family.buffer].dtype);
        int count = 0;
        int length = 0;
        for (const auto& [shift, member] : members) {
            length = members.contains(shift - 1) ? length + 1 : 0;
            count += length % lanes == 0 ? 1 : 0;
        }
        return count;
    }

    void group_loads(Values more) {
        std::map<Family, Members> families;
        for (const ValueId id : live_values(kernel_, std::move(more))) {
            const Value& value = kernel_.values[id];
            if (value.kind == ValueKind::load)
                file(families, {static_cast<BufferId>(value.immediate)}, value.operands[0], id);
        }
        for (const auto& [family, members] : families) {
            for (const Values& run : runs(family, members)) {
                for (int i = 0; run.size() > 1 && i < std::ssize(run); ++i)
                    lanes_[run[i]] = {i, static_cast<int>(run.size())};
            }
        }
    }

    std::vector<Sink> grouped_sinks() {
        std::vector<Sink> sinks = kernel_.sinks;
        std::map<Family, Members> families;
        for (std::uint32_t i = 0; i < sinks.size(); ++i) {
            if (sinks[i].kind == Sink::Kind::store)
                file(families, {sinks[i].buffer, {}, sinks[i].guard, sinks[i].when},
                     sinks[i].offset, i);
        }
        for (const auto& [family, members] : families) {
            const auto cut = runs(family, members);
            if (family.when == Sink::When::each_point)
                scattered_stores_ += static_cast<int>(cut.size()) - fewest_runs(family, members);
            for (const auto& run : cut) {
                for (const std::uint32_t other : std::span(run).subspan(1))
                    sinks[run[0]].values.push_back(std::exchange(sinks[other].values, {})[0]);
            }
        }
        std::erase_if(sinks, [](const Sink& sink) {
            return sink.kind == Sink::Kind::store && sink.values.empty();
        });
        return sinks;
    }

    /// For 0 <= x < 2^31, x / d is (x * m) >> (31 + s), with s = ceil(log2 d) and m = 2^(31 + s) /
    /// d + 1.
    ValueId by_multiplication(ValueId dividend, Size divisor) {
        Tracer& tracer = target_.tracer;
        const auto on_host = [&](Op op, DType type, std::initializer_list<Size> operands) {
            return tracer.apply(op, type, operands);
        };
        const Size exponent =
            on_host(Op::ceil, DType::f64,
                    {on_host(Op::log2, DType::f64, {on_host(Op::cast, DType::f64, {divisor})})});
        const Size shift = on_host(Op::cast, DType::i64, {exponent}) + 31;
        const Size multiplier =
            on_host(Op::shift_left, DType::i64, {tracer.size(1), shift}) / divisor + 1;
        return b_.apply(
            Op::scaled_product, DType::i32,
            {dividend, b_.argument(multiplier, DType::i32), b_.argument(shift, DType::i32)});
    }

    std::optional<ValueId> rewritten(ValueId id, const Value& value) {
        if (value.kind == ValueKind::apply && value.op == Op::quotient) {
            const Value& divisor = b_[value.operands[1]];
            if (value.dtype != DType::i32 || divisor.kind != ValueKind::argument)
                return b_.add(value);
            return by_multiplication(value.operands[0], target_.tracer.at(divisor.immediate));
        }
        if (value.kind == ValueKind::apply && division_ != Division::plain) {
            const std::optional<ValueId> quotient = divided_by_constant(b_, value, division_);
            return quotient ? quotient : divided_past_zeros(b_, value);
        }
        if (value.kind == ValueKind::apply && kernel_.folds.empty())
            return contracted(b_, kernel_, id, value);
        const auto lane = lanes_.find(id);
        if (lane == lanes_.end()) return std::nullopt;
        const auto [index, count] = lane->second;
        const ValueId wide =
            b_.load(value.immediate, value.dtype, b_.affine(value.operands[0]) + -index, count);
        return b_.add({ValueKind::lane, value.dtype, {wide}, static_cast<std::uint64_t>(index)});
    }

    const Kernel& kernel_;
    const Target& target_;
    Division division_;
    KernelBuilder b_;
    Copier copy_;
    std::map<ValueId, Lane> lanes_;
    int scattered_stores_ = 0;
};

}  // namespace

Vectorised vectorise(const Kernel& kernel, const Target& target, const std::vector<ValueId*>& kept,
                     Division division) {
    return Vectoriser(kernel, target, division).run(kept);
}

}  // namespace gk::plan::cuda
