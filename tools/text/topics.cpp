#include "tools/text/topics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "compiler/ir/dtype.hpp"

namespace gk::tools {
namespace {

// clang-format off
constexpr Topic all_topics[] = {
    {"kernel", "kernel centred(x: f32[n, d]) { return x - mean(x, axis=0) }",
     "Defines a function of whole arrays. Its work is fused into as few launches as pay, and its\n"
     "branches and loops run on the host. Annotations are optional."},
    {"fn", "fn step(x) { return 1.0 if x > 0 else 0.0 }",
     "Defines a function of single elements. Given arrays, it applies to each element, with\n"
     "broadcasting. Its branches and loops run on the device."},
    {"return", "fn both(a, b) { return a + b, a - b }",
     "Ends a fn or a kernel with a value, or with several as a tuple. Every path must have one."},
    {"if else", "if 2 > 1 { y = 1 } else if false { y = 2 } else { y = 3 }\nz = 1 if y > 0 else -1",
     "As a statement, it takes one bool, and runs one block. As an expression, it chooses for each\n"
     "element, as where does."},
    {"for in range", "for i in range(0, 10, 2) { print(i) }",
     "Counts from a start up to a stop, which is left out, or goes over a tuple's items or an array's\n"
     "first axis. In a kernel, a short loop over a constant range is unrolled and fused."},
    {"while", "n = 1\nwhile n < 100 { n *= 2 }",
     "Repeats its block for as long as one bool is true. In a fn, each element loops by itself."},
    {"break continue", "for i in range(10) {\n    if i == 2 { continue }\n    if i == 5 { break }\n}",
     "break leaves the innermost loop, and continue goes on to its next pass."},
    {"and or not", "x = arange(5)\ninside = x > 0 and not (x == 3 or x == 4)",
     "These work on each element, and only on bool. The left side of and or of or guards the\n"
     "indexing on its right, so i < n and x[i] > 0 never fails."},
    {"true false", "mask = [true, false, true]", "The two values of bool. They count as 1 and 0 in arithmetic."},
    {"None", "column = arange(3)[:, None]",
     "In an index, it adds an axis of size 1. As an argument, it means that none is given."},
    {"import", "# import \"model.gk\"",
     "Takes another file's definitions and constants, and runs none of it. The path starts at the\n"
     "importing file. The library needs no import."},
    {"param", "param steps = 100",
     "A number, bool or string that steps=200 on the command line replaces. Definitions cannot see\n"
     "it, so pass it to them."},
    {"as", "y = f64(1)", "This word is reserved, and has no use. A cast is a call."},
    {"pi inf nan", "print(2 * pi, -inf, isnan(nan))",
     "Untyped floats, which take the type of what they meet."},
    {"types", "y = f32(u8([1, 2])) / 2",
     "Elements are bool, i8 to i64, u8 to u64, f8e4m3, f8e5m2, f16, bf16, f32, f64, c64 or c128, and\n"
     "a cast is a call. A literal has no type until it meets one. If it never does, it becomes i64,\n"
     "f32 or c64."},
    {"annotations", "kernel lengths(points: T[n, 3]) -> T[n] { return norm(points, axis=1) }",
     "A parameter's element type and sizes. A name such as n must agree wherever it stands, _ is any\n"
     "size, ... is any leading axes, and one capital letter is any element type."},
    {"indexing slices", "x = reshape(arange(12), [3, 4])\nprint(x[1:, ::2], x[-1], x[[0, 2]], x[x > 5])",
     "Integers, slices, None, ..., integer arrays and a mask work as in NumPy. An index out of range\n"
     "is an error. x[0] = y binds x to a copy with that part replaced."},
    {"records tuples", "p = (w=ones(3), b=0.5)\np.b += 1\nw, b = p",
     "A tuple holds any values. A record is one whose items have names, which p.w and p[\"w\"] read."},
    {"strings", R"gk(print(f"{pi:8.2f}" + " m"))gk",
     "An f-string takes Python's format specs, and + joins strings. Both are for the top level."},
    {"broadcasting", "table = arange(3)[:, None] * arange(4)",
     "Shapes are compared from their last axes. A size of 1, or a missing axis, is repeated to match\n"
     "the other operand, and nothing is stored for it."},
    {"operators", "y = -2 ** 2 + 7 // 2 % 3",
     "From the loosest: if else, or, and, not, comparisons, |, ^, &, << >>, + -, * / // % @, signs\n"
     "and ~, **. A line goes on after an operator, and within brackets."},
    {"math", "@math(fast)\nfn decay(x) { return exp(-x) }",
     "How floats are worked on: default, exact, which gives the same bits on every device, or fast,\n"
     "which takes the GPU's approximations."},
};
// clang-format on

}  // namespace

std::span<const Topic> topics() { return all_topics; }

const Topic* find_topic(std::string_view word) {
    const std::string spaced = fmt::format(" {} ", ir::dtype_named(word) ? "types" : word);
    const auto* found = std::ranges::find_if(all_topics, [&](const Topic& topic) {
        return fmt::format(" {} ", topic.words).find(spaced) != std::string::npos;
    });
    return found != std::end(all_topics) ? found : nullptr;
}

}  // namespace gk::tools
