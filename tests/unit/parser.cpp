#include "dsl/parser.hpp"

#include <doctest/doctest.h>

#include "dsl/syntax_tree.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

dsl::Script parse(const std::string& text) { return dsl::parse(dsl::make_source("test.gk", text)); }

TEST_CASE("the grammar cannot loop without consuming input") {
    CHECK(dsl::syntax::grammar_cycles() == 0);
}

TEST_CASE("an error shows its place, counted in characters") {
    CHECK(dsl::render(checking_error("σ = 1\ny = σ + sigma\n"))
              .starts_with("test.gk:2:9: error: unknown name 'sigma'\n"));
}

TEST_CASE("input that more lines could complete is told from input that is wrong") {
    for (const char* text : {"kernel f(x) {", "x = (1 +", "x = 1 +", "x = [1,",
                             "if true { x = 1 } else", "@math(fast)"})
        CHECK_THROWS_AS(parse(text), dsl::UnfinishedInput);
    try {
        parse("x = 1 + )");
        FAIL("it parsed");
    } catch (const dsl::ScriptError& error) {
        CHECK(dynamic_cast<const dsl::UnfinishedInput*>(&error) == nullptr);
    }
}

TEST_CASE("the comment lines above a definition are its help") {
    CHECK(parse("# Not this.\n\n# One.\n# Two.\n@math(fast)\nfn f(x) { return x }")
              .definitions[0]
              .help == "One.\nTwo.");
}

template <typename Node>
const Node& first_value(const dsl::Script& script) {
    return std::get<Node>(std::get<dsl::ExprStmt>(script.statements.at(0).node).value.node);
}

TEST_CASE("a record's names are words or strings, and one item needs no comma") {
    const dsl::Script script = parse(R"((w=1, "a b"=(c=2),))");
    const auto& record = first_value<dsl::Record>(script);
    CHECK(record.names.at(1).text == "a b");
    CHECK(std::get<dsl::Record>(record.items.at(1).node).names.size() == 1);
    CHECK(first_value<dsl::Member>(parse("p.a[0].in")).name.text == "in");
    CHECK(first_value<dsl::Comparison>(parse("(w == 1)")).rest.size() == 1);
    CHECK(error_of([] { parse("(a=1, 'a'=2)"); }).message == "two items are named 'a'");
}

TEST_CASE("an f-string is plain text and fields, whose specs may have fields") {
    const dsl::Script script = parse(R"(f"{{a}}\t{t["k"]:#>{width}}}}")");
    const auto& parts = first_value<dsl::FormatString>(script).parts;
    REQUIRE(parts.size() == 3);
    CHECK(parts[0].text == "{a}\t");
    CHECK(parts[1].value->span.text() == R"(t["k"])");
    CHECK(parts[1].spec.parts.at(0).text == "#>");
    CHECK(parts[1].spec.parts.at(1).value->span.text() == "width");
    CHECK(parts[2].text == "}");
}

TEST_CASE("a number that ends in j is imaginary") {
    CHECK(first_value<dsl::ImaginaryLiteral>(parse("2j")).value == 2);
    CHECK(first_value<dsl::ImaginaryLiteral>(parse("1.5e1j")).value == 15);
}

TEST_CASE("nesting has a limit, and a flat run has none") {
    CHECK(parse("x = 1" + repeated(" + 1", 100'000)).statements.size() == 1);
    for (const std::string& text :
         {repeated("(", 100'000), repeated("-", 100'000) + "1", repeated("2 ** ", 100'000) + "2",
          "x" + repeated("[0]", 100'000), repeated("if true { ", 100'000),
          "x" + repeated(".a", 100'000), repeated("f'{", 100'000),
          repeated("{x:", 100'000).insert(0, "f'"), repeated("(a=", 100'000),
          repeated("1 if true else ", 100'000) + "1"})
        CHECK(error_of([&] { parse(text); }).kind == dsl::ErrorKind::limit);
}

TEST_CASE("habits from other languages get gk's spelling") {
    const std::vector<std::pair<std::string, std::string>> habits{
        {"y = np.sum(x)", "write sum"},
        {"y = x.sum()", "sum(x)"},
        {"y = x.shape", "shape(x)"},
        {"y = x.T", "transpose(x)"},
        {"y = True", "true"},
        {"def f(x):", "kernel"},
        {"if true { y = 1 } elif false { y = 2 }", "else if"},
        {"y = true && false", "and"},
        {"// comment", "#"},
        {"y = sum(x, 0)", "axis=0"},
        {"float y = 1.0;", "no declaration"},
        {"__global__ void f() {}", "kernel"},
        {"for (i = 0; i < 3; i++) { }", "range(n)"},
        {"i = 0; i++", "+= 1"},
        {"y = x[threadIdx.x]", "whole arrays"},
        {"y = std::sqrt(x)", "no prefix"},
        {"y = x > 1 ? 1 : 0", "if condition else"},
        {"y = !true", "not"},
        {"y = x ^ 2", "**"},
        {"y = 1.0f", "f32(1.5)"},
        {"y = zeros(3, 4)", "[3, 4]"},
        {"y = reshape(x, 4, 1)", "[3, 4]"},
        {"y = zeros(3, dtype=float32)", "write f32"},
        {"y = x[newaxis]", "None"},
        {"y = random(3)", "uniform"},
        {"y = normal(3)", "seed="},
        {"y = [2 * v for v in x]", "whole arrays"},
        {"f = lambda v: v", "fn"},
        {"y = x is None", "=="},
        {"print(f'{x!r}')", "{value:spec}"},
        {"for i, v in x { }", "a, b = item"},
        {"y = np.pi", "write pi"},
        {"y = np.linalg.norm(x)", "write norm"},
        {"y = np.random.rand(3)", "uniform"},
        {"y = (a=1, 2)", "all items have names"},
        {"if x > 0 { }", "any(...)"},
        {"y = x > 0 & x < 2", "'and'"},
        {"y = mean(x, dim=0)", "axis"},
        {"y = max(x, 0)", "maximum(x, 0)"},
        {"x[0][0] = 1", "x[i, j]"},
        {"import numpy as np", "no import"},
        {"y = max(1, 2, 3)", "max([a, b, c])"},
        {"y = grad(sin)(x)", "kernel slope"},
        {"f = grad(sin)", "kernel slope"},
        {"y = svd(x)", "gk has no 'svd'"},
        {"y = randint(0, 6)", "integers("},
        {"y = sqr(x)", "sqrt"}};
    for (const auto& [text, fix] : habits) {
        const dsl::Diagnostic error = checking_error("x = ones([2, 2])\n" + text);
        CHECK_MESSAGE(contains(error.message + error.hint, fix), dsl::render(error));
    }
}

}  // namespace
}  // namespace gk::test
