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

TEST_CASE("nesting has a limit, and a flat run has none") {
    CHECK(parse("x = 1" + repeated(" + 1", 100'000)).statements.size() == 1);
    for (const std::string& text :
         {repeated("(", 100'000), repeated("-", 100'000) + "1", repeated("2 ** ", 100'000) + "2",
          "x" + repeated("[0]", 100'000), repeated("if true { ", 100'000),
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
        {"y = sqr(x)", "sqrt"}};
    for (const auto& [text, fix] : habits) {
        const dsl::Diagnostic error = checking_error("x = ones([2, 2])\n" + text);
        CHECK_MESSAGE(contains(error.message + error.hint, fix), dsl::render(error));
    }
}

}  // namespace
}  // namespace gk::test
