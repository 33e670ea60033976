#include "compiler/check/name_hints.hpp"

#include <fmt/core.h>

#include <array>

namespace gk::check {
namespace {

struct Advice {
    std::string_view names;  ///< separated by spaces
    std::string_view text;
};

/// Each text follows the word "write".
constexpr auto other_spellings = std::to_array<Advice>({
    {"True", "true"},
    {"False", "false"},
    {"null newaxis", "None"},
    {"NaN", "nan"},
    {"Inf infinity", "inf"},
    {"float float32", "f32"},
    {"double float64", "f64"},
    {"half float16", "f16"},
    {"bfloat16", "bf16"},
    {"float8_e4m3fn", "f8e4m3"},
    {"float8_e5m2", "f8e5m2"},
    {"complex64 cfloat", "c64"},
    {"complex128 cdouble", "c128"},
    {"conjugate", "conj"},
    {"polar", "r * exp(1j * turn)"},
    {"vdot", "sum(conj(a) * b)"},
    {"fftn ifftn rfftn irfftn", "a transform for each axis, as in fft(fft2(x), axis=0)"},
    {"hfft", "irfft(conj(x), n) * n"},
    {"ihfft", "conj(rfft(x)) / len(x)"},
    {"int int64 long", "i64"},
    {"int8", "i8"},
    {"int16", "i16"},
    {"int32", "i32"},
    {"uint8", "u8"},
    {"uint16", "u16"},
    {"uint32", "u32"},
    {"uint64", "u64"},
    {"astype", "a cast as a call: f32(x)"},
    {"result_type", "dtype(a + b)"},
    {"can_cast isdtype", "a comparison of types, such as dtype(x) == f32"},
    {"quit exit", ":quit in the REPL"},
    {"help", ":help or :help NAME in the REPL"},

    {"add", "a + b"},
    {"subtract", "a - b"},
    {"multiply", "a * b"},
    {"divide true_divide", "a / b"},
    {"floor_divide", "a // b"},
    {"remainder mod", "a % b"},
    {"fmod", "copysign(abs(a) % abs(b), a)"},
    {"divmod", "a // b, a % b"},
    {"negative", "-x"},
    {"positive", "+x"},
    {"reciprocal", "1 / x"},
    {"power", "pow"},
    {"equal", "a == b"},
    {"not_equal", "a != b"},
    {"less less_equal greater greater_equal", "the operator: <, <=, > or >="},
    {"logical_and logical_or logical_not", "the operator: and, or, not"},
    {"logical_xor", "a != b"},
    {"bitwise_and bitwise_or bitwise_xor bitwise_invert invert", "the operator: &, |, ^ or ~"},
    {"bitwise_left_shift bitwise_right_shift left_shift right_shift", "the operator: << or >>"},
    {"ln", "log"},
    {"fabs absolute", "abs"},
    {"rint", "round"},
    {"clamp", "clip"},
    {"expit", "sigmoid"},
    {"gammaln", "lgamma"},
    {"gamma", "exp(lgamma(x)) for a positive x"},
    {"sinc", "1 if x == 0 else sin(pi * x) / (pi * x)"},
    {"radians deg2rad", "x * (pi / 180)"},
    {"degrees rad2deg", "x * (180 / pi)"},
    {"allclose", "all(isclose(a, b))"},
    {"array_equal", "all(a == b)"},

    {"array asarray tensor", "a list: [1, 2, 3]"},
    {"range", "arange"},
    {"empty", "zeros"},
    {"empty_like", "zeros_like"},
    {"identity", "eye"},
    {"logspace", "10 ** linspace(a, b, n)"},
    {"copy clone", "y = x: a value never changes, so it needs no copy"},
    {"randn standard_normal", "normal"},
    {"rand", "uniform"},
    {"random", "uniform(shape, seed=1) or normal(shape, seed=1)"},
    {"randint", "integers(low, high, shape, seed=1)"},
    {"randperm", "permutation(n, seed=1)"},
    {"shuffle", "x[permutation(len(x), seed=1)]"},
    {"choice", "x[integers(0, len(x), shape, seed=1)]"},
    {"multinomial", "categorical(log(p), seed=1)"},
    {"loadtxt genfromtxt read_csv", "load(path), or load_table(path) for columns of several types"},
    {"savetxt savez", "save(path, x)"},
    {"imshow", "show"},

    {"concatenate cat", "concat"},
    {"append", "concat([a, b])"},
    {"vstack", "concat([a, b]) for matrices, or stack([a, b]) for vectors"},
    {"hstack", "concat([a, b], axis=-1)"},
    {"column_stack dstack", "stack([a, b], axis=-1)"},
    {"unstack", "a, b, c = x, or moveaxis(x, axis, 0) in place of x"},
    {"ravel flatten", "reshape(x, -1)"},
    {"unsqueeze", "expand_dims"},
    {"permute permute_dims", "transpose(x, axes)"},
    {"broadcast_arrays", "broadcast_to(x, shape) for each"},
    {"fliplr flipud", "flip(x, axis)"},
    {"sliding_window_view unfold", "windows"},
    {"take gather", "x[i], or x[:, i] for a later axis"},
    {"repeat_interleave", "repeat"},
    {"flatnonzero", "nonzero(reshape(x, -1))[0]"},
    {"argwhere", "stack(nonzero(x), axis=1)"},
    {"in1d", "isin"},
    {"digitize", "searchsorted(edges, x, \"right\")"},
    {"sorted", "sort"},
    {"topk partition argpartition", "top_k(x, k), with largest=false for the least"},
    {"lexsort", "i = argsort(minor), and then i[argsort(major[i])]"},
    {"nanpercentile", "nanquantile(x, q / 100)"},
    {"unique_values", "unique"},
    {"unique_all", "unique_counts(x) and unique_inverse(x)"},

    {"amax", "max"},
    {"amin", "min"},
    {"ptp", "max(x) - min(x)"},
    {"average", "mean(x), or sum(w * x) / sum(w) with weights"},
    {"cumulative_sum", "cumsum"},
    {"cumulative_prod", "cumprod"},
    {"corrcoef", "corr(x, y)"},
    {"correlate", "convolve(x, flip(taps), \"valid\")"},
    {"inner", "vecdot(a, b)"},
    {"mm bmm", "a @ b"},
    {"kron", "a reshape of a[:, None, :, None] * b[:, None]"},
    {"matrix_power", "a loop of m = m @ a"},
    {"vector_norm", "norm"},
    {"matrix_norm", "norm(x, axis=[-2, -1])"},
    {"vmap vectorize", "a fn, which applies to each element"},
    {"jit", "a kernel, which is always compiled"},
    {"value_and_grad", "return y, grad(y, x) in a kernel"},
    {"detach stop_gradient", "stop_grad"},
});

/// Each text follows "gk has no 'name'".
constexpr auto absences = std::to_array<Advice>({
    {"from_dlpack", "; a host passes its arrays as arguments"},
    {"pinv", "; for independent columns, write lstsq(a, eye(len(a)))"},
    {"polyfit", "; write lstsq(x[:, None] ** arange(degree, -1, -1), y)"},
    {"eig eigh eigvals eigvalsh svd svdvals qr lu matrix_rank expm", ""},
});

bool lists(const Advice& advice, std::string_view name) {
    return fmt::format(" {} ", advice.names).find(fmt::format(" {} ", name)) != std::string::npos;
}

}  // namespace

std::optional<std::string> hint_for_foreign(std::string_view name) {
    for (const Advice& advice : other_spellings) {
        if (lists(advice, name)) return fmt::format("write {}", advice.text);
    }
    for (const Advice& advice : absences) {
        if (lists(advice, name)) return fmt::format("gk has no '{}'{}", name, advice.text);
    }
    return std::nullopt;
}

}  // namespace gk::check
