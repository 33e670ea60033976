// The bytes that plans say that they move.
#include <doctest/doctest.h>

#include "dsl/parser.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

bool moves(const std::string& expression, const std::vector<std::int64_t>& shape,
           const std::string& bytes) {
    check::Module module;
    module.add(
        dsl::parse(dsl::make_source("test.gk", "kernel f(x) { return " + expression + " }")));
    const Arguments arguments{described(ir::DType::f32, shape)};
    const driver::PlannedCall planned =
        driver::plan_call(module, "f", runtime::examples_of(arguments), {}, {});
    return contains(explain(planned), bytes);
}

TEST_CASE("a plan counts a slice, and not the array that it is cut from") {
    CHECK(moves("2 * x[7]", {1000, 25'000}, "reads 100 KB, writes 100 KB"));
    CHECK(moves("x[3] + x[5]", {1000, 25'000}, "reads 200 KB, writes 100 KB"));
    CHECK(moves("x[1:] - x[:-1]", {25'000'001}, "reads 100 MB, writes 100 MB"));
}

TEST_CASE("a plan counts each pass over a row that does not stay on the chip") {
    const std::string centred = "x - mean(x, axis=0)";
    CHECK(moves(centred, {100, 250'000}, "reads 100 MB, writes 100 MB"));
    CHECK(moves(centred, {1000, 25'000}, "reads 200 MB, writes 100 MB"));
}

}  // namespace
}  // namespace gk::test
