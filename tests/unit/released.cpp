#include <doctest/doctest.h>
#include <algorithm>

#include "dsl/parser.hpp"
#include "runtime/prebuilt/folder.hpp"
#include "runtime/session/sources.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

// Its kernels need a GPU, and test_installed.py runs them where there is one.
TEST_CASE("a folder that release 0.1 built has this call, and a plan for its size") {
    check::Module module = runtime::make_module();
    module.add(dsl::parse(runtime::read_source("tests/released/0.1/model.gk")));
    const runtime::Value v = described(ir::DType::f32, {12345}).second;
    const std::string key =
        prebuilt::call_key(module, "running", {{"v", v}}, ir::MathMode::standard);
    for (const int architecture : {80, 90, 120}) {
        const std::optional<prebuilt::StoredCall> call =
            prebuilt::read("tests/released/0.1/kernels", key, architecture);
        REQUIRE(call);
        CHECK(std::ranges::any_of(call->plans.at(0), [&](const runtime::StoredPlan& stored) {
            std::vector<std::uint64_t> values = stored.plan.tape.initial_values();
            return stored.plan.tape.replay(std::array{v.slots[0].facts}, values) &&
                   contains(stored.modules.at(0).ptx, ".entry gk_kernel");
        }));
    }
}

}  // namespace
}  // namespace gk::test
