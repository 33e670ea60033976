#include "compiler/check/storing.hpp"

#include <array>

#include "compiler/check/twins.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

/// The type of an array once it holds the value too.
Type type_holding(Context& cx, const Type& base, const Array& value) {
    const Type& given = value.type;
    Type type = base;
    type.twins.reset();
    if (is_complex(base.dtype)) {
        const bool has_default_type = base.stray || base.origin == Origin::blank;
        const bool is_precise = !given.untyped && part_type(given.dtype) == DType::f64;
        return has_default_type && is_precise ? Type{.dtype = DType::c128, .origin = given.origin}
                                              : type;
    }
    if (!is_float(base.dtype)) {
        if (given.origin == Origin::wide) type.origin = chosen_origin(base.dtype);
        return type;
    }
    if (given.untyped || !is_float(given.dtype) || given.stray || given.origin == Origin::blank) {
        if (base.origin != Origin::blank || fits_f32(cx, value)) return type;
        return {DType::f32, false, given.stray ? given.stray : cx.here()};
    }
    const bool was_blank = base.origin == Origin::blank || base.origin == Origin::filled;
    if (!was_blank && !base.stray) return type;
    if (given.dtype == DType::f64) return {.dtype = DType::f64, .origin = given.origin};
    return {.dtype = DType::f32, .origin = was_blank ? Origin::filled : Origin::plain};
}

}  // namespace

Array convert_for_storing(Context& cx, const Array& value, const Type& target) {
    const DType from = value.type.dtype;
    const DType to = target.dtype;
    if (is_complex(to)) return convert(cx, value, target);
    if (is_complex(from)) {
        cx.fail(ErrorKind::type,
                fmt::format("an array of {} cannot hold a complex number", name_of(to)),
                "make the array complex, as in zeros(n, c64), or take real(...) of the value");
    }
    if (is_float(to)) return is_half(to) ? cast(cx, value, to) : convert(cx, value, target);
    const bool type_fits = value.type.untyped
                               ? is_integer(from) && is_integer(to)
                               : !is_float(from) && fits(exact_value(Scalar::lowest(from)), to) &&
                                     fits(exact_value(Scalar::highest(from)), to);
    if (!type_fits) {
        cx.fail(ErrorKind::type,
                fmt::format("an array of {} cannot hold {}", name_of(to), to_string(value.type)),
                fmt::format("cast the value with {}(...), or make the array wider", name_of(to)));
    }
    return convert(cx, value, target);
}

Array store_into(Context& cx, const Array& base, const Array& value, const Store& store) {
    const auto build = [&](const Array& into, const Array& part) {
        const Type type = type_holding(cx, settled_type(cx, into.type), part);
        return cx.array(store(convert(cx, into, type), convert_for_storing(cx, part, type)), type);
    };
    Array result = build(base, value);
    if (!result.type.stray || !may_twin(cx, std::array{base, value})) return result;
    return twinned(cx, std::move(result), {base, value}, [&](const std::vector<Array>& precise) {
        return build(precise[0], precise[1]);
    });
}

}  // namespace gk::check
