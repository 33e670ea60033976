// What each release stored. The kernels need a GPU, and test_installed.py runs them where there is
// one.
#include <doctest/doctest.h>

#include <algorithm>
#include <sstream>

#include "dsl/parser.hpp"
#include "runtime/prebuilt/folder.hpp"
#include "runtime/session/sources.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

TEST_CASE("a folder that release 0.1 built has this call, and a plan for its size") {
    check::Module module = runtime::make_module();
    module.add(dsl::parse(runtime::read_source("tests/released/0.1/model.gk")));
    const runtime::Value v = described(ir::DType::f32, {12345}).second;
    const std::string key =
        prebuilt::call_key(module, "running", {{"v", v}}, ir::MathMode::standard);
    for (const int architecture : {80, 90, 120}) {
        const std::optional<executable::StoredCall> call =
            prebuilt::read("tests/released/0.1/kernels", key, architecture);
        REQUIRE(call);
        CHECK(std::ranges::any_of(call->plans.at(0), [&](const executable::StoredPlan& stored) {
            std::vector<std::uint64_t> values = stored.plan.tape.initial_values();
            return stored.plan.tape.replay(std::array{v.slots[0].facts}, values) &&
                   contains(stored.kernels.at(0).ptx, ".entry gk_kernel");
        }));
    }
}

TEST_CASE("a folder that release 0.2 built has this call, with plans for all its segments") {
    check::Module module = runtime::make_module();
    module.add(dsl::parse(runtime::read_source("tests/released/0.2/model.gk")));
    const std::string key = prebuilt::call_key(
        module, "growth",
        {{"v", described(ir::DType::f32, {12345}).second}, {"steps", number(9).second}},
        ir::MathMode::standard);
    for (const int architecture : {80, 90, 120}) {
        const std::optional<executable::StoredCall> call =
            prebuilt::read("tests/released/0.2/kernels", key, architecture);
        REQUIRE(call);
        CHECK(call->plans.size() == call->program.segments.size());
        CHECK(std::ranges::none_of(call->plans, [](const auto& each) { return each.empty(); }));
        CHECK(std::ranges::any_of(call->program.segments,
                                  [](const auto& segment) { return !segment.moves.empty(); }));
    }
}

TEST_CASE("the host can still do each operation that a stored plan may name") {
    std::istringstream names(
        "cast bitcast select add subtract multiply divide floor_divide modulo pow negate fma "
        "bit_and bit_or bit_xor bit_not shift_left shift_right popcount equal not_equal less "
        "less_equal greater greater_equal abs sign minimum maximum floor ceil trunc round copysign "
        "isnan isinf isfinite sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin "
        "acos atan atan2 sinh cosh tanh asinh acosh atanh hypot erf erfc erfinv lgamma quotient");
    for (std::string name; names >> name;) {
        const auto found = std::ranges::find(ir::all_ops(), name, &ir::OpInfo::name);
        CHECK_MESSAGE((found != ir::all_ops().end() && is_foldable(found->op)), name);
    }
}

}  // namespace
}  // namespace gk::test
