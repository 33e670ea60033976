#include "compiler/program/listing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <span>
#include <utility>

#include "compiler/program/footprint.hpp"

namespace gk::program {
namespace {

using Texts = std::vector<std::string>;

std::string listed(const Texts& items) { return fmt::format("{}", fmt::join(items, ", ")); }

class Lister {
public:
    explicit Lister(const Routine& routine) : routine_(routine) {}

    std::string list() && {
        list_head();
        for (const Statement& statement : routine_.body) list(statement);
        return std::move(text_);
    }

private:
    void line(std::string_view text) { text_ += fmt::format("{:{}}{}\n", "", 4 * depth_, text); }

    void list_head() {
        Texts facts{"a task on the CPU"};
        if (routine_.machine == Machine::gpu)
            facts = {fmt::format("a block of {} threads", routine_.threads)};
        if (routine_.cluster > 1) facts.push_back(fmt::format("{} a cluster", routine_.cluster));
        if (const std::int64_t bytes = routine_.shared_memory.bytes(); bytes > 0)
            facts.push_back(fmt::format("{} bytes of shared memory", bytes));
        line(listed(facts));
        for (const auto& parameter : routine_.parameters)
            line("parameter " + std::visit([&](auto id) { return declared(id); }, parameter));
        for (const auto& buffer : routine_.shared_memory.buffers())
            line("shared " + declared(buffer.array));
        line("");
    }

    [[nodiscard]] std::string text(Type type) const {
        if (type.lanes > 1) return fmt::format("{}x{}", name_of(type.element), type.lanes);
        if (!type.state) return std::string(name_of(type.element));
        Texts parts;
        for (const ir::DType part : routine_[*type.state].parts) parts.emplace_back(name_of(part));
        return fmt::format("({})", listed(parts));
    }

    [[nodiscard]] std::string declared(Expression local) const {
        return fmt::format("{}: {}", routine_.name(local), text(routine_[local].type));
    }

    [[nodiscard]] std::string declared(ArrayId id) const {
        const Array& array = routine_[id];
        return fmt::format("{}: {}[{}]", array.name, text(array.element),
                           array.count > 0 ? std::to_string(array.count) : "");
    }

    // Expressions.

    [[nodiscard]] std::string text(Expression id) const {
        const TypedExpression& expression = routine_[id];
        return std::visit([&](const auto& form) { return text(form, expression.type); },
                          expression.form);
    }

    [[nodiscard]] Texts texts(std::span<const Expression> all) const {
        Texts items;
        for (const Expression each : all) items.push_back(text(each));
        return items;
    }

    [[nodiscard]] std::string call(std::string_view name, const Expressions& operands) const {
        return fmt::format("{}({})", name, listed(texts(operands)));
    }

    [[nodiscard]] std::string operand(Expression id) const {
        return std::holds_alternative<Count>(routine_[id].form) ? "(" + text(id) + ")" : text(id);
    }

    [[nodiscard]] std::string place(ArrayId array, Expression offset, std::size_t lanes) const {
        return fmt::format("{}[{}{}]", routine_[array].name, text(offset),
                           lanes > 1 ? fmt::format(" for {}", lanes) : "");
    }

    static std::string text(const Literal& e, Type /*type*/) { return to_string(e.value); }
    static std::string text(const Local& e, Type /*type*/) { return e.name; }

    static std::string text(Coordinate which, Type /*type*/) {
        return which == Coordinate::block ? "this_block" : "this_thread";
    }

    [[nodiscard]] std::string text(const Apply& e, Type type) const {
        return call(e.op == ir::Op::cast ? name_of(type.element) : info(e.op).name, e.operands);
    }

    [[nodiscard]] std::string text(const Count& e, Type /*type*/) const {
        return fmt::format("{} {} {}", operand(e.left), sign_of(e.op), operand(e.right));
    }

    [[nodiscard]] std::string text(const Sum& e, Type /*type*/) const {
        Texts terms;
        for (const auto& [term, factor] : e.products)
            terms.push_back(operand(term) + (routine_.is(factor, 1) ? "" : " * " + text(factor)));
        if (!routine_.is(e.shift, 0)) terms.push_back(text(e.shift));
        return fmt::format("{}", fmt::join(terms, " + "));
    }

    [[nodiscard]] std::string text(const Both& e, Type /*type*/) const {
        return fmt::format("{} and {}", text(e.first), text(e.second));
    }

    [[nodiscard]] std::string text(const Load& e, Type type) const {
        const std::string loaded = place(e.array, e.offset, type.lanes);
        if (e.is_last_use) return fmt::format("last_use({})", loaded);
        return e.fetches_widely ? fmt::format("fetch_widely({})", loaded) : loaded;
    }

    [[nodiscard]] std::string text(const Lane& e, Type /*type*/) const {
        return fmt::format("{}.{}", text(e.run), e.index);
    }

    [[nodiscard]] std::string text(const Position& e, Type /*type*/) const {
        return fmt::format("position{}({}, site={})", e.counts_from_end ? "_from_either_end" : "",
                           listed(texts(std::array{e.index, e.size, e.is_needed})), e.site);
    }

    [[nodiscard]] std::string text(const MakeState& e, Type /*type*/) const {
        return call("", e.parts);
    }

    [[nodiscard]] std::string text(const Part& e, Type /*type*/) const {
        return fmt::format("{}.{}", text(e.state), e.index);
    }

    [[nodiscard]] std::string text(const Merge& e, Type /*type*/) const {
        return call(routine_.name(e.merger), {e.earlier, e.later});
    }

    [[nodiscard]] std::string text(const MustStop& e, Type /*type*/) const {
        return call("must_stop", {e.work});
    }

    // The first line of each statement.

    template <typename Form>
    [[nodiscard]] std::string head(const Form& /*form*/, const Footprint& own) const {
        Texts results;
        for (const Expression local : own.defined) results.push_back(declared(local));
        if (own.defined_array) results.push_back(declared(*own.defined_array));
        if (own.assigned) results.push_back(text(*own.assigned));
        Texts operands = texts(own.operands);
        for (const auto& use : own.arrays) operands.push_back(routine_[use.first].name);
        for (const auto& [name, number] : own.numbers)
            operands.push_back(fmt::format("{}={}", name, number));
        return fmt::format("{}{}{}{}", listed(results), results.empty() ? "" : " = ", own.name,
                           operands.empty() ? "" : "(" + listed(operands) + ")");
    }

    [[nodiscard]] std::string head(const Let& s, const Footprint& /*own*/) const {
        const bool varies = std::get<Local>(routine_[s.local].form).is_variable();
        return fmt::format("{}{} = {}", varies ? "variable " : "", declared(s.local),
                           text(s.value));
    }

    [[nodiscard]] std::string head(const Assign& s, const Footprint& /*own*/) const {
        return fmt::format("{} = {}", text(s.variable), text(s.value));
    }

    [[nodiscard]] std::string head(const Store& s, const Footprint& /*own*/) const {
        const std::string stored = place(s.array, s.offset, s.values.size());
        return fmt::format("{} = {}", s.is_last_use ? fmt::format("last_use({})", stored) : stored,
                           listed(texts(s.values)));
    }

    [[nodiscard]] std::string head(const Scatter& s, const Footprint& /*own*/) const {
        return fmt::format("scatter_{}({}, {})", combiner_of(s), place(s.array, s.offset, 1),
                           text(s.value));
    }

    [[nodiscard]] std::string head(const If& s, const Footprint& /*own*/) const {
        return fmt::format("if {}:", text(s.condition));
    }

    [[nodiscard]] std::string head(const While& s, const Footprint& /*own*/) const {
        return fmt::format("while {}:", text(s.condition));
    }

    [[nodiscard]] std::string head(const For& s, const Footprint& /*own*/) const {
        return fmt::format("for {} from {} to {}{}{}{}:", text(s.counter), text(s.first),
                           text(s.end), s.step > 1 ? fmt::format(" by {}", s.step) : "",
                           s.advice.unroll > 1 ? fmt::format(", {} at once", s.advice.unroll) : "",
                           s.advice.in_vectors ? ", in vectors" : "");
    }

    [[nodiscard]] std::string head(const DefineMerger& s, const Footprint& /*own*/) const {
        return fmt::format("merger {}:", call(routine_.name(s.merger), {s.earlier, s.later}));
    }

    void list(const Statement& statement) {
        const Footprint own = footprint(statement);
        line(std::visit([&](const auto& form) { return head(form, own); }, statement.form));
        if (own.body == nullptr) return;
        ++depth_;
        for (const Statement& inner : *own.body) list(inner);
        if (const auto* merger = std::get_if<DefineMerger>(&statement.form))
            line("give " + text(merger->result));
        --depth_;
    }

    const Routine& routine_;
    std::string text_;
    int depth_ = 0;
};

}  // namespace

std::string listing(const Routine& routine) { return Lister(routine).list(); }

}  // namespace gk::program
