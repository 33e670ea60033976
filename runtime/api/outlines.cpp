// What a host that traces asks about a kernel, before it has arrays to call it with.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/driver/pipeline.hpp"
#include "compiler/passes/segment.hpp"
#include "compiler/passes/sizes.hpp"
#include "runtime/api/variants.hpp"

namespace gk::api {
namespace {

using dsl::ErrorKind;

/// For each of the program's arguments.
std::vector<passes::OpenArgument> open_arguments(const Variant& variant, Arguments arguments,
                                                 const int* symbols) {
    std::vector<runtime::Datum> slots;
    fill_slots(variant, arguments, slots);
    std::vector<passes::OpenArgument> open;
    open.reserve(slots.size());
    for (const runtime::Datum& slot : slots) open.push_back({slot.facts});
    const std::size_t places = symbols != nullptr ? arguments.size() * GK_MAX_RANK : 0;
    for (std::size_t place = 0; place < places; ++place) {
        if (symbols[place] == -1) continue;
        const std::size_t index = place / GK_MAX_RANK;
        const std::size_t axis = place % GK_MAX_RANK;
        const Variant::Expected& expected = variant.expected[index];
        const bool is_array = expected.kind == GK_ARRAY;
        const bool has_integers = expected.kind == GK_INTEGER || expected.kind == GK_INTEGERS;
        if (!(is_array || (has_integers && axis < expected.description.slot_count())) ||
            symbols[place] < 0 || std::cmp_greater_equal(symbols[place], places))
            refuse(ErrorKind::argument,
                   fmt::format("argument {} cannot have the symbol {}", index, symbols[place]));
        open[expected.slot + (is_array ? 0 : axis)].symbols[is_array ? axis : 0] = symbols[place];
    }
    return open;
}

std::string term_name(ir::ExprId id) { return fmt::format("\"t{}\"", id); }

class Outline {
public:
    explicit Outline(passes::SizeFormulas formulas) : formulas_(std::move(formulas)) {
        for (const ir::ExprId id : formulas_.tape.live) add_term(id);
        for (const ir::ExprId id : formulas_.tape.guards) guards_.push_back(use(id));
    }

    /// The program was checked for this value of a symbol alone.
    void pin(std::uint32_t symbol, ir::Scalar value) {
        std::vector<ir::Expr>& exprs = formulas_.tape.exprs;
        const auto first = static_cast<ir::ExprId>(exprs.size());
        exprs.push_back({.kind = ir::Expr::Kind::scalar, .operands = {symbol}});
        exprs.push_back({.bits = value.bits});
        exprs.push_back(
            {ir::Expr::Kind::apply, ir::Op::equal, ir::DType::boolean, 2, {first, first + 1}});
        add_term(first);
        add_term(first + 2);
        guards_.push_back(use(first + 2));
    }

    std::string text(const check::Description& result) {
        const std::string described = describe(result);
        std::vector<std::string> terms;
        for (const auto& [id, term] : terms_) terms.push_back(term_name(id) + ": " + term);
        return fmt::format(R"({{"terms": {{{}}}, "guards": [{}], "result": {}}})",
                           fmt::join(terms, ", "), fmt::join(guards_, ", "), described);
    }

private:
    /// Constants are not among a tape's live expressions.
    std::string use(ir::ExprId id) {
        if (const ir::Expr& expr = formulas_.tape.exprs[id]; expr.kind == ir::Expr::Kind::constant)
            terms_[id] = fmt::format(R"(["constant", {}])", static_cast<std::int64_t>(expr.bits));
        return term_name(id);
    }

    void add_term(ir::ExprId id) {
        const ir::Expr& expr = formulas_.tape.exprs[id];
        std::string term = expr.kind == ir::Expr::Kind::scalar
                               ? fmt::format(R"("symbol", {})", expr.operands[0])
                           : expr.op == ir::Op::cast ? fmt::format(R"("{}")", name_of(expr.dtype))
                                                     : fmt::format(R"("{}")", info(expr.op).name);
        for (const ir::ExprId operand : std::span(expr.operands).first(expr.arity))
            term += ", " + use(operand);
        terms_[id] = "[" + term + "]";
    }

    std::string describe(const check::Description& result) {
        std::vector<std::string> parts;
        if (result.kind != check::Description::Kind::array) {
            for (const check::Description& item : result.items) parts.push_back(describe(item));
            return fmt::format("[{}]", fmt::join(parts, ", "));
        }
        for (const std::optional<ir::ExprId> size : formulas_.shapes[next_result_++])
            parts.push_back(size ? use(*size) : "null");
        return fmt::format(R"({{"dtype": "{}", "shape": [{}]}})", name_of(result.dtype),
                           fmt::join(parts, ", "));
    }

    passes::SizeFormulas formulas_;
    std::map<ir::ExprId, std::string> terms_;  ///< operands precede their users
    std::vector<std::string> guards_;
    std::size_t next_result_ = 0;
};

}  // namespace
}  // namespace gk::api

using namespace gk;
using namespace gk::api;

gk_parameter_form gk_kernel_parameter_form(const gk_kernel* kernel, size_t index) {
    const std::vector<dsl::Parameter>& all = kernel->definition->parameters;
    if (index >= all.size()) return {"", 0, "", 0, 0};
    const dsl::Parameter& parameter = all[index];
    const std::string_view annotation =
        parameter.annotation ? parameter.annotation->span.text() : "";
    const std::string_view value =
        parameter.default_value ? parameter.default_value->span.text() : "";
    return {annotation.data(), annotation.size(), value.data(), value.size(),
            parameter.name_only ? 1 : 0};
}

gk_status gk_kernel_outline(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                            const int* symbols, gk_text_callback receive, void* user,
                            gk_error** error) {
    return guarded(error, [&] {
        if (receive == nullptr) refuse(ErrorKind::argument, "the callback is null");
        const Arguments all(count == 0 ? nullptr : &given(arguments, "the list of arguments"),
                            count);
        const std::shared_ptr<Variant> variant = variant_for(given(kernel, "the kernel"), all);
        const std::vector<passes::OpenArgument> open = open_arguments(*variant, all, symbols);
        const check::Checked checked = checked_call(*kernel, all, true);
        Outline outline(passes::size_formulas(passes::segment(checked.program), open));
        for (const auto& [argument, value, axis, is_least] : checked.pins) {
            if (const auto symbol = open[argument].symbols[axis.value_or(0)]; symbol && !is_least)
                outline.pin(*symbol, value.cast(ir::DType::i64));
        }
        const std::string text = outline.text(checked.results[0]);
        const device::HostTurn turn;
        receive(text.c_str(), user);
    });
}
