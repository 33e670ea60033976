// What the driver sees of a long loop.
#include <doctest/doctest.h>

#include "tests/support/devices.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

TEST_CASE("a loop of small passes is replayed, and seldom waits for its condition") {
    const auto device = device::open("cuda", simulated());
    const simulator::Census before = simulator::census();
    const std::string script = R"(
        x = arange(5)
        while max(x) < 2000 { x = x + 1 }
        print(x))";
    CHECK(printed_by(script, device) == "[1996, 1997, 1998, 1999, 2000]\n");
    CHECK(simulator::census().graph_launches > before.graph_launches + 10);
    CHECK(simulator::census().early_edges > before.early_edges);
    CHECK(simulator::census().waits < before.waits + 500);
}

}  // namespace
}  // namespace gk::test
