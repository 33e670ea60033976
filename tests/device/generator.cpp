// A statement is a template with its blanks filled at random. The checker and the reference
// evaluator, at tiny sizes, then say whether it is well-typed and what shape it has.
#include "tests/device/generator.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <random>

#include "dsl/diagnostic.hpp"
#include "tests/reference/evaluator.hpp"

namespace gk::test {
namespace {

using Choices = std::vector<std::string>;

// $v is the new name, and $x, $y and $z are earlier ones. $A is an axis of $x, $S some of its axes,
// $P all of them in some order, and $I and $J subscripts for it. $W is a width. The other blanks
// are in `word`.
const std::vector<Choices>& templates() {
    static const std::vector<Choices> families{
        {"$x $O $y", "$x $O $N", "$x + $y * $z", "$x - $y", "$x * $y", "$F($x)", "$G($x, $y)",
         "$T($x)", "$x $C $y", "where($x $C $N, $y, $z)", "-$x", "~$x", "clip($x, 0, 5)",
         "fma($x, $y, $z)", "bitcast($x, $T)", "$T($x) $B $T($y)"},
        {"$R($x)", "$R($x, axis=$A)", "$R($x, axis=$A)", "$R($x, axis=$S, keepdims=true)",
         "$R($x * $y, axis=-1)", "any($x > 1, axis=$A)", "all($x < 9, axis=$S)",
         "prod(sign($x), axis=$A)", "reduce(xor, i32($x), 0, axis=$S)",
         "$R($x, axis=$A) + $R($y, axis=$A)"},
        {"$x - $R($x, axis=$A, keepdims=true)", "softmax($x, axis=$A)", "layer_norm($x, 2, 1)",
         "logsumexp($x, axis=$A)", "$x @ transpose($y)",
         "sum(abs($x[..., None] - $y[..., None, :]), axis=-1)", "nanmean($x, axis=$A)"},
        // Reductions within reductions, and sums of exponentials below a maximum.
        {"$R($R(rows($x, 150, $W)[:, None] - rows($y, 70, $W), axis=-1), axis=1)",
         "$R(sum((rows($x, 300, $W)[:, None] - rows($x, 40, $W)) ** 2, axis=-1), axis=$K % 2)",
         "logsumexp(rows($x, 150, $W) @ transpose(rows($y, 70, $W)) / 100)",
         "$R(rows($x, 70, $W) @ transpose(rows($x, 70, $W)))", "log_softmax($x / 3, axis=$A)",
         "sum($y * exp(($x - max($x, axis=$A, keepdims=true)) / $N), axis=$A)"},
        // Products, with work on their factors and their results.
        {"$F(rows($x, 70, $W)) @ transpose(rows($y, 40, $W))",
         "$F(transpose(rows($x, $W, 72)) @ rows($y, $W, 48) + $N)",
         "rows($x, 33, $W) @ rows($y, $W, 136) $O rows($z, 33, 136)",
         "softmax(rows($x, 130, 16) @ transpose(rows($y, 80, 16)) / 100) @ rows($z, 80, $W)",
         // The language leaves open whether a NaN or an infinity under the mask reaches the result.
         ("tril(rows($x, 150, $W) @ transpose(rows($x, 150, $W))) @ "
          "rows(where(isfinite($y), $y, 0), 150, 8)")},
        {"cumsum($x, axis=$A)", "cumsum($x, axis=$A) - $y", "cummin($x, axis=$A)",
         "cummax($x, axis=$A)", "cumprod(sign($x), axis=$A)",
         "flip(cumsum(flip($x, axis=$A), axis=$A), axis=$A) + $y",
         "scan(compose, (i32($x) | 1, i32($y)), axis=$A)[1]"},
        // Reductions of scans, of rows' reductions and of filters.
        {"$R(cumsum($x, axis=$A), axis=$A)",
         "$R($x - cummax($x, axis=$A), axis=$A) + $R($y, axis=$A)",
         "$R(cummin($x, axis=-1) * cumsum($y, axis=-1))", "logsumexp(cummax($x, axis=$A), axis=$A)",
         "$R($y * ($x - $R($x, axis=-1, keepdims=true)))",
         "softmax(-sum(abs(rows($x, 150, 5)[:, None] - rows($y, 40, 5)), axis=-1) / 10)",
         "$R(windows($R(windows($x, 5, axis=-1), axis=-1), 6, axis=-2), axis=-1)",
         "$R(windows(windows(pad($x, 1), 3, axis=-2), 3, axis=-2), axis=[-1, -2])"},
        {"sort($x, axis=$A)", "sort($x, axis=$A, descending=true)", "argsort($x, axis=$A)",
         "argsort(floor($x), axis=$A, descending=true)", "sort($T(reshape($x, -1)))",
         "top_k($x, min($K, shape($x)[$A]), axis=$A)[$K % 2]",
         "top_k($x, shape($x)[-1] // $W, largest=false)[$K % 2]", "median($x, axis=$S)",
         "nanquantile($x, [0.25, $K / 5], axis=$A)", "median(windows($x, 3, axis=$A), axis=-1)",
         "take_along_axis($y, argsort($x))", "unique(floor($x))", "unique_inverse($T($x))[1]",
         "isin($x, $y)", "repeat($x, arange(shape($x)[$A]) % 3, axis=$A)", "nonzero($x > 1)[-1]"},
        {"$x[$I]", "$x[$I]", "transpose($x, $P)", "flip($x, axis=$A)", "roll($x, $K - 2, axis=$A)",
         "roll($x, $K)", "reshape($x, -1)", "reshape($x, shape(transpose($x)))",
         "concat([$x, $y], axis=$A)", "stack([$x, $y, $x], axis=$A)", "pad($x, ($K, 1), mode=$M)",
         "$R(windows($x, 3, axis=$A), axis=-1)", "broadcast_to($x, concat([[2], shape($x)]))",
         "$x[..., 1:] - $x[..., :-1]", "$x[2:, 1:] + $x[1:-1, :-1] * $x[:-2, 1:]"},
        {"$x[i64($y) % len($x)]", "$x[..., -1 - i32(reshape($y, -1)[:9]) % shape($x)[-1]]",
         "$x[$x > 0]", "look_up(reshape($x, -1), i64($y))",
         "scatter_$U($x[:$K + 1], i64(reshape($y, -1)[:len($x)]) % 1, $x)",
         "scatter_$U($T(zeros(7)), i64($x) % 7, $x)", "bincount(u8($x), 256)",
         "histogram(floor($x), 7, -3, 4)",
         "scatter_$U(reshape($x, -1), (arange(size($x)) * 7) % size($x), flip(reshape($x, -1)))"},
        // Every other group is empty, and those of `cuts` grow.
        {"$R($x, offsets=cuts($x, 6))", "$R($x, offsets=cuts($x, 200)[3:-1])",
         "$R($x, by=keys($x, 5), groups=5)", "$R($x, by=keys($x, 40), groups=41)",
         "prod(sign($x), by=keys($x, 9), groups=9)", "any($x > 8, offsets=cuts($x, 20))",
         "nanmean($x, offsets=cuts($x, 8))", "nanvar($x, by=keys($x, 12), groups=12)",
         "median($x, by=keys($x, 5), groups=5)", "nanquantile($x, 0.3, offsets=cuts($x, 6))",
         "reduce(xor, i32($x), 0, offsets=cuts($x, 30))", "cumsum($x, offsets=cuts($x, 10))",
         "cummax($x, offsets=cuts($x, 100)) - $y", "cumprod($x[:9], offsets=cuts($x[:9], 4))",
         "scan(compose, (i32($x) | 1, i32($x)), offsets=cuts($x, 8))[1]",
         "$x; $v[keys($x, len($x))] = flip($x, axis=0)",
         "$x; $v[..., arange(shape($x)[-1])[::-2]] *= 3",
         "$R(windows(reshape($x, -1), 70), axis=-1)"},
        {"$x; $v[$J] = $N", "$x; $v[$J] += $y[$J]", "$x; $v[1:] = $v[:-1]", "$x; $v[$x > 1] = 0",
         "$x; for _ in range(2) { $v = $v + roll($v, 1) }",
         "$x; for i in range(size($x) % 3) { $v = $v * 2 - i }",
         "$x; if sum($x > 0) % 2 == 0 { $v = flip($v) }"},
        // A bound that a size decides is not unrolled.
        {"$x; for i in range(size($x) % 3 + $K) { $v = $v * 0.5 + $y * i }",
         "$x; for _ in range(size($x) % 2 + 1) { $v = $v - $R($v, axis=$A, keepdims=true) * 0.25 }",
         ("$x; for i in range(size($x) % 2 + 3) { if i == $K { continue }; $v = $v + roll($v, i); "
          "if i > $K { break } }"),
         "$x; for i in range(size($x) % 2 + 2) { for j in range(i) { $v = $v * 0.5 - $y * j } }",
         "$x; for i in range(4) { if i > size($x) % 3 { break }; $v[$J] += $y[$J] }",
         "$x; $v_left = size($x) % 3; while $v_left > 0 { $v = $v[1:] - $v[:-1]; $v_left -= 1 }",
         ("$x; for _ in range(size($x) % 4) { if sum($v > 0) % 2 == 0 { $v = flip($v) + $y } "
          "else { $v = -$v } }")},
        // Loops long enough to be replayed, and loops of stencils.
        {"reshape($x, -1)[:300]; for i in range(size($x) % 2 + 70) { $v = flip($v) + i % 3 }",
         ("reshape($x, -1)[:300]; $v_done = sum($v > $v); while $v_done < 50 + $K { "
          "$v = maximum(flip($v), $v) - $v[$v_done % len($v)]; $v_done += 1 }"),
         "$x; for _ in range(size($x) % 2 + 7) { $v[1:-1] = maximum($v[2:], $v[:-2]) - $v[1:-1] }",
         ("$x; for _ in range(size($x) % 2 + 6) { "
          "$v = (roll($v, 1, axis=$A) + roll($v, -1, axis=-1)) * 0.5 + $y }"),
         ("$x; $v_old = $v; for _ in range(size($x) % 2 + 5) { $v_wide = pad($v, 1); $v, $v_old = "
          "($v_wide[2:, 1:-1] + $v_wide[1:-1, :-2]) / 2 - $v_old, $v }")},
        // Norms over parts of rows, and a row's reduction beside a column's.
        {"reshape(softmax(reshape($x, [-1, 4])), shape($x)) * $y",
         ("$x[..., :shape($x)[-1] // 8 * 8]; $v = reshape(rms_norm(reshape($v, [-1, 8]), 1), "
          "shape($v))"),
         "sum($x * $R($x * $y, axis=-1, keepdims=true), axis=0)",
         "where(arange(shape($x)[-1]) < $K * 4, $y, $x - $R($x, axis=-1, keepdims=true))",
         "concat([$x[..., 1::2] * 2, -$x[..., ::2]], axis=-1)",
         "searchsorted(sort(reshape($y, -1)[:100]), $x)",
         "convolve(reshape($x, -1), reshape($y, -1)[:$W], 'valid')"},
        {"$Z(complex($x, $y) $O $z)", "$Z(($x + 1j * $y) $O complex($z, $x))",
         "$Z($Y($x + 0.5j * $y))", "$Z($R($x * (1 - 2j) * complex($y, $z), axis=$A))",
         "$Z(cumsum(complex($x, $y), axis=$A)[$I])", "$Z($D($x[..., :40] * 2))",
         "$Z($D($x[..., :40] * (1 + 1j), $K + 1, axis=$A))", "$Z($D($x, 7, axis=$A))"},
        {"prod(real($x[:3]), axis=$S)", "prod(where(isfinite($x), $x, 1)[:3], axis=0)",
         "cumprod($x[..., :4], axis=-1)", "pick($x, $y)", "halvings($x)", "horner($x, $y)",
         "spin($x, $y)", "weigh($x, $K)", "$x + uniform(shape($x), seed=$K)",
         "normal_at($K, i64($x))", "$x * reshape(arange(size($x)), shape($x))",
         "$x + linspace(0, 1, shape($x)[-1], dtype=dtype($x))", "$x * [1, 2, 3][i64($y) % 3]",
         "normal(shape($x), seed=1)"},
    };
    return families;
}

const Choices* word(char blank) {
    static const std::map<char, Choices> words{
        {'O', {"+", "-", "*", "/", "//", "%"}},
        {'B', {"&", "|", "^", "<<", ">>", "**"}},
        {'C', {"<", "<=", "==", "!=", ">", ">="}},
        {'N', {"0", "1", "2", "3", "0.5", "1.25", "100"}},
        {'K', {"0", "1", "2", "5"}},
        {'R', {"sum", "sum", "min", "max", "mean", "var", "std", "argmin", "argmax"}},
        {'U', {"add", "min", "max"}},
        {'M', {"'constant'", "'edge'", "'reflect'", "'wrap'"}},
        {'G', {"minimum", "maximum", "pow", "atan2", "hypot", "copysign"}},
        {'T',
         {"bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64",
          "f8e4m3", "f8e5m2", "c64", "c128"}},
        {'Z', {"real", "imag", "abs", "conj"}},
        {'Y', {"exp", "log", "sqrt", "sin", "cos", "conj", "square"}},
        {'D', {"fft", "ifft", "rfft", "irfft"}},
        {'F', {"abs",   "sign",  "floor",    "ceil",     "trunc", "round", "sqrt",   "rsqrt",
               "cbrt",  "exp",   "exp2",     "expm1",    "log",   "log2",  "log10",  "log1p",
               "sin",   "cos",   "tan",      "asin",     "acos",  "atan",  "sinh",   "cosh",
               "tanh",  "asinh", "acosh",    "atanh",    "erf",   "erfc",  "erfinv", "lgamma",
               "isnan", "isinf", "isfinite", "popcount", "relu",  "gelu",  "sigmoid"}},
    };
    return words.contains(blank) ? &words.at(blank) : nullptr;
}

struct Name {
    std::string text;
    int rank;
};

class Generator {
public:
    Generator(std::uint64_t seed, std::int64_t most_elements) : random_(seed), trial_{seed} {
        choose_sizes(most_elements);
        for (int i = 0; i < 3; ++i) trial_.inputs.push_back(input(i == 0));
    }

    Trial differentiable() && {
        is_differentiable_ = true;
        for (Input& given : trial_.inputs)
            given = {ir::DType::f64, given.axes,
                     given.layout == Layout::broadcast ? Layout::dense : given.layout};
        trial_.has_ties = false;
        trial_.programs = {program(0)};
        return std::move(trial_);
    }

    Trial run() && {
        for (int i = 0; i < programs_per_trial; ++i) trial_.programs.push_back(program(i));
        return std::move(trial_);
    }

private:
    int below(std::size_t bound) { return static_cast<int>(random_() % bound); }

    template <typename T>
    T one_of(const std::vector<T>& choices) {
        return choices[below(choices.size())];
    }

    void choose_sizes(std::int64_t most) {
        const std::vector<std::int64_t> edges{1,   2,   3,   4,   5,   8,    16,   17,
                                              31,  32,  33,  63,  64,  65,   100,  127,
                                              128, 129, 255, 256, 257, 1023, 1024, 1025};
        const int rank = one_of<int>({0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5});
        std::int64_t left = below(4) == 0 ? std::min<std::int64_t>(most, 200) : most;
        for (int axis = 0; axis < rank; ++axis) {
            std::int64_t size = one_of(edges);
            while (size > left) size = one_of(edges);
            if (axis + 1 == rank && below(3) > 0)
                size = std::max<std::int64_t>(
                    left / one_of<int>({1, 2, 3}) / 32 * 32 + one_of<int>({0, 0, 1, -1, 4}), 1);
            left /= std::min(size, left);
            trial_.sizes.push_back(below(50) == 0 ? 0 : size);
        }
        std::ranges::shuffle(trial_.sizes, random_);
    }

    Input input(bool has_all_axes) {
        Input made{below(3) == 0 ? ir::DType::f32 : static_cast<ir::DType>(below(ir::dtype_count))};
        made.axes.resize(trial_.sizes.size());
        std::iota(made.axes.begin(), made.axes.end(), 0);
        if (!has_all_axes && below(3) == 0)
            made.axes.erase(made.axes.begin(), made.axes.begin() + below(made.axes.size() + 1));
        made.layout = below(2) == 0 ? Layout::dense : static_cast<Layout>(below(6));
        made.has_special_values = below(5) == 0;
        return made;
    }

    std::string subscripts(int rank, bool may_add_axes) {
        Choices parts;
        for (int axis = 0; axis < rank; ++axis) {
            parts.push_back(one_of<std::string>(
                {":", ":", "1:", ":-1", "::2", "::-1", "3:-2", "-2::-3", "0", "-1"}));
            if (may_add_axes && below(8) == 0) parts.emplace_back("None");
        }
        return rank == 0 ? "..." : fmt::format("{}", fmt::join(parts, ", "));
    }

    std::string filled(const std::string& form, const std::string& target,
                       const std::vector<Name>& names) {
        const Name x = below(4) > 0 && names.size() > trial_.inputs.size() ? names.back()
                       : below(2) == 0                                     ? names[0]
                                                                           : one_of(names);
        std::vector<int> axes(x.rank);
        std::iota(axes.begin(), axes.end(), 0);
        std::ranges::shuffle(axes, random_);
        const std::vector some(axes.begin(),
                               axes.begin() + (axes.empty() ? 0 : 1 + below(axes.size())));
        const std::map<char, std::string> blanks{
            {'v', target},
            {'x', x.text},
            {'y', one_of(names).text},
            {'z', one_of(names).text},
            {'A', std::to_string(axes.empty() ? 0 : axes[0])},
            {'S', fmt::format("{}", some)},
            {'W', one_of<std::string>({"3", "17", "33", "48", "300"})},
            {'P', fmt::format("{}", axes)},
            {'I', subscripts(x.rank, true)},
            {'J', subscripts(x.rank, false)}};
        std::string text = target + " = ";
        for (std::size_t i = 0; i < form.size(); ++i) {
            if (form[i] != '$') {
                text += form[i];
                continue;
            }
            const char blank = form[++i];
            text += word(blank) != nullptr ? one_of(*word(blank)) : blanks.at(blank);
        }
        return text;
    }

    /// The rank of the statements' result, if they are right and it is not much larger than the
    /// inputs.
    [[nodiscard]] std::optional<int> rank_of(const Choices& statements) const {
        Trial tiny = trial_;
        tiny.programs = {statements};
        // Equal sizes stay equal, and others stay apart.
        for (std::int64_t& size : tiny.sizes) {
            if (size > 3) size = 4 + (std::ranges::find(trial_.sizes, size) - trial_.sizes.begin());
        }
        try {
            const ir::Program checked = tiny.checked();
            if (checked.results.size() != 1 || checked.slots[checked.results[0]].host)
                return std::nullopt;
            if (is_differentiable_ && is_complex(checked.slots[checked.results[0]].dtype))
                return std::nullopt;
            const Index shape = reference::run(checked, tiny.arguments())[0].shape;
            if (reference::count(shape) > 4 * reference::count(tiny.sizes) + 256)
                return std::nullopt;
            return static_cast<int>(shape.size());
        } catch (const dsl::ScriptError&) {
            return std::nullopt;
        } catch (const reference::NoAnswer&) {
            return std::nullopt;
        }
    }

    Choices program(int number) {
        std::vector<Name> names;
        for (const Input& given : trial_.inputs)
            names.push_back({std::string(1, static_cast<char>('a' + names.size())),
                             static_cast<int>(given.axes.size())});
        Choices statements;
        for (const int length = 1 + below(4); std::ssize(statements) < length;) {
            const std::string target = fmt::format("p{}_{}", number, statements.size());
            const Choices& family =
                templates()[below(3) == 0 ? below(2) : below(templates().size())];
            const std::string form = one_of(family);
            if (is_differentiable_ && form.find("$T") != std::string::npos) continue;
            statements.push_back(filled(form, target, names));
            if (const std::optional<int> rank = rank_of(statements)) {
                names.push_back({target, *rank});
            } else {
                statements.pop_back();
            }
        }
        return statements;
    }

    std::mt19937_64 random_;
    Trial trial_;
    bool is_differentiable_ = false;
};

}  // namespace

Trial random_trial(std::uint64_t seed, std::int64_t most_elements) {
    return Generator(seed, most_elements).run();
}

Trial random_differentiable_trial(std::uint64_t seed) {
    return Generator(seed, 60).differentiable();
}

std::vector<Index> nearby_sizes(const Trial& trial) {
    if (trial.sizes.empty()) return {};
    Index sizes = trial.sizes;
    std::int64_t& longest = *std::ranges::max_element(sizes);
    longest += std::array{1, 16, 64, 2}[trial.seed % 4];
    return {sizes};
}

}  // namespace gk::test
