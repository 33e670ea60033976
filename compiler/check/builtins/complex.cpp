// Making complex numbers, taking them apart, and the transforms that stdlib/fourier.gk builds on.
#include "compiler/check/complex.hpp"

#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

using ir::FourierKind;

Value real(Context& cx, const Arguments& a) {
    const Array z = a.array(0);
    return is_complex(z.type.dtype) ? part_of(cx, z, 0) : z;
}

Value imag(Context& cx, const Arguments& a) {
    const Array z = a.array(0);
    if (is_complex(z.type.dtype)) return part_of(cx, z, 1);
    Type type = z.type;
    type.twins.reset();
    return cx.array(cx.graph.stretch(cx.graph.number(0, cx.graph.dtype(z.node)), {z.node}), type);
}

auto transform(FourierKind kind) {
    return [=](Context& cx, const Arguments& a) -> Value {
        const Array x = a.data(0);
        const Type spectrum = complex_type(cx, x.type);
        const Type signal = part_type(spectrum);
        const NodeId rows = convert(cx, x, kind == FourierKind::from_real ? signal : spectrum).node;
        return cx.array(cx.graph.fourier(rows, kind, a.integer(1)),
                        kind == FourierKind::to_real ? signal : spectrum);
    };
}

}  // namespace

std::vector<Builtin> complex_builtins() {
    using enum Place;
    constexpr std::string_view rows = "rows, length";
    return {
        {"complex", "re, im", anywhere,
         [](Context& cx, const Arguments& a) { return make_complex(cx, a.array(0), a.array(1)); },
         "the complex number with those parts: c128 of f64, and otherwise c64."},
        {"real", "z", anywhere, real, "the real part."},
        {"imag", "z", anywhere, imag, "the imaginary part, which is 0 for a real z."},
        {"_forward", rows, arrays, transform(FourierKind::forward),
         "the Fourier transform of rows that have that length, which is not 0."},
        {"_inverse", rows, arrays, transform(FourierKind::inverse),
         "its inverse, times the length."},
        {"_from_real", rows, arrays, transform(FourierKind::from_real),
         "the first length // 2 + 1 elements of _forward, of real rows."},
        {"_to_real", rows, arrays, transform(FourierKind::to_real),
         "its inverse, times the length."},
    };
}

}  // namespace gk::check
