#include <doctest/doctest.h>

#include "compiler/ir/verify.hpp"
#include "runtime/session/test_case.hpp"
#include "tests/support/devices.hpp"

namespace gk::test {
namespace {

void run_cases(const std::string& folder, const device::Options& options = {}) {
    const std::vector<std::string> cases = runtime::find_test_cases("tests/cases/" + folder);
    REQUIRE(!cases.empty());
    std::shared_ptr<device::Device> device = open_device(options);
    const runtime::SessionOptions verified{
        .on_plan = [](const ir::SegmentedProgram& /*program*/, const ir::Segment& segment,
                      auto /*inputs*/, const plan::Plan& /*made*/) { verify(segment.graph); }};
    for (const std::string& path : cases) {
        CAPTURE(path);
        if (const auto fault = runtime::run_test_case(path, device, verified))
            FAIL_CHECK(path << ": " << *fault);
    }
}

TEST_CASE("cases: core") { run_cases("core"); }
TEST_CASE("cases: arrays") { run_cases("arrays"); }
TEST_CASE("cases: stdlib") { run_cases("stdlib"); }
TEST_CASE("cases: pitfalls") { run_cases("pitfalls"); }
TEST_CASE("cases: products") { run_cases("products"); }
TEST_CASE("cases: sorts") { run_cases("sorts"); }
TEST_CASE("cases: groups") { run_cases("groups"); }
TEST_CASE("cases: fns") { run_cases("fns"); }
TEST_CASE("cases: loops") { run_cases("loops"); }
TEST_CASE("cases: corrections") { run_cases("corrections"); }
TEST_CASE("cases: grad") { run_cases("grad"); }
TEST_CASE("cases: errors") { run_cases("errors"); }
TEST_CASE("cases: values") { run_cases("values"); }

TEST_CASE("cases: ties, with no room to store a table") {
    run_cases("core/ties_of_sums.gk",
              {.adjust_limits = [](plan::DeviceLimits& limits) { limits.memory_bytes = 0; }});
}

TEST_CASE("cases: past 2^31 elements, and loaded as PTX") {
    if (device_kind() != "cuda") {
        report_skipped("these need a real GPU");
        return;
    }
    run_cases("huge");
    run_cases("core", {.load_ptx = true});
}

}  // namespace
}  // namespace gk::test
