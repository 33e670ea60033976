// What checking tells tools about a script: all its errors, its types and its comments.
#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "compiler/driver/check_script.hpp"
#include "dsl/parser.hpp"

namespace gk::test {
namespace {

using Lines = std::vector<std::size_t>;

Lines lines_with_errors(const std::string& text) {
    Lines lines;
    for (const dsl::Diagnostic& error : driver::check_script(dsl::make_source("test.gk", text), {}))
        lines.push_back(error.span.line());
    return lines;
}

TEST_CASE(
    "checking goes on within a definition, and keeps quiet about what follows from an error") {
    CHECK(lines_with_errors(R"(kernel k(x: f32[n], steps: i64) {
        a = x[0, 0]
        b = a + x[1, 1, 1]
        for i in range(steps) {
            x = x & 1
            c = sum(ones(3), axis=2)
        }
        if n > 2 { d = not n }
        return b + x
    })") == Lines{2, 5, 6, 8});
}

TEST_CASE("checking goes on after a call that fails, and in a fn's loop") {
    CHECK(lines_with_errors(R"(fn f(x) {
        for i in range(100) { x = x & 1 }
        return x
    }
    kernel k(x: f32[n]) {
        a = f(x)
        b = x[0, 0]
        return a + b
    })") == Lines{2, 7});
}

TEST_CASE("checking stops at a jump that may have guarded the rest") {
    CHECK(lines_with_errors(R"(kernel k(x: f32[n]) {
        if ndim(x) { return x }
        return x[:, 0]
    })") == Lines{2});
}

TEST_CASE("each unknown name of a definition is reported once") {
    CHECK(lines_with_errors("kernel k(x) {\n y = lost(x)\n z = lost(y)\n return gone }") ==
          Lines{2, 4});
}

TEST_CASE("an unknown name hides no other error of its definition") {
    CHECK(lines_with_errors("kernel k(x: f32[n]) {\n y = lost(x)\n z = x[0, 0]\n return y }") ==
          Lines{2, 3});
}

TEST_CASE("an expression has the type that a loop settles on") {
    const std::string text = R"(kernel k(x: f64[n]) {
        total = 0
        for i in range(n) { total = total + x[i] }
        return total
    })";
    const dsl::SourcePtr source = dsl::make_source("test.gk", text);
    check::Module module;
    const check::Findings findings = driver::analyse(module, module.add(dsl::parse(source)));
    const auto type_at = [&](const char* words) -> std::string {
        const std::optional<check::Typed> typed = findings.type_at(source, text.find(words));
        return typed ? typed->type : "none";
    };
    CHECK(type_at("total +") == "f64");
    CHECK(type_at("x[i]") == "f64 of rank 1");
    CHECK(type_at("i] }") == "an untyped integer");
    CHECK(type_at("kernel") == "none");
}

TEST_CASE("a script keeps each of its comments once") {
    const dsl::Script script = dsl::parse(dsl::make_source(
        "test.gk",
        "# one\nx = [1, # two\n 2] # three\nif true { y = '# no' } # four\nelse { }\n#"));
    std::vector<std::string> comments;
    for (const dsl::Span& comment : script.comments) comments.emplace_back(comment.text());
    CHECK(comments == std::vector<std::string>{"# one", "# two", "# three", "# four", "#"});
}

}  // namespace
}  // namespace gk::test
