#include "compiler/codegen/group_instruction.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

namespace gk::codegen {

std::string group_instruction(const program::MultiplyTiles& product) {
    const program::TileLayout& right = product.right_layout;
    int operands = 0;
    const auto numbered = [&](int count) {
        std::vector<std::string> names;
        for (int i = 0; i < count; ++i) names.push_back(fmt::format("%{}", operands++));
        return fmt::format("{}", fmt::join(names, ","));
    };
    const auto bound = [](std::string_view constraint, std::string_view array, int count) {
        std::vector<std::string> names;
        for (int i = 0; i < count; ++i)
            names.push_back(fmt::format(R"("{}"({}[{}]))", constraint, array, i));
        return fmt::format("{}", fmt::join(names, ", "));
    };
    const bool is_shared = product.left_layout.has_value();
    const bool left_across = is_shared && product.left_layout->runs_across;
    const std::string sums = numbered(right.side / 2);
    const std::string left = is_shared ? numbered(1) : "{" + numbered(4) + "}";
    return fmt::format(
        R"(#ifdef __CUDA_ARCH__
GK_INLINE void start_product(GroupProduct<{half}, {columns}, {left_across}, {right_across}>, f32* sums, {left_type} left, u64 right, int adds) {{
    asm volatile("{{ .reg .pred adds; setp.ne.b32 adds, %{adds}, 0;"
        "wgmma.mma_async.sync.aligned.m64n{columns}k16.f32.{half}.{half} {{{sums}}},"
        "{left}, %{right}, adds, 1, 1, {left_flag}{right_across:d}; }}"
        : {outputs}
        : {inputs}, "l"(right), "r"(adds));
}}
#endif
)",
        fmt::arg("half", name_of(right.element)), fmt::arg("columns", right.side),
        fmt::arg("left_across", left_across), fmt::arg("right_across", right.runs_across),
        fmt::arg("left_type", is_shared ? "u64" : "const u32*"), fmt::arg("sums", sums),
        fmt::arg("left", left), fmt::arg("right", operands), fmt::arg("adds", operands + 1),
        fmt::arg("left_flag", is_shared ? fmt::format("{:d}, ", left_across) : ""),
        fmt::arg("outputs", bound("+f", "sums", right.side / 2)),
        fmt::arg("inputs", is_shared ? R"("l"(left))" : bound("r", "left", 4)));
}

}  // namespace gk::codegen
