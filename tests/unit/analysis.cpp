// The errors of half-written scripts.
#include "tools/analysis/analysis.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>
#include <string>
#include <vector>

#include "tests/support/devices.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

dsl::SourcePtr load(const dsl::Import& import) {
    if (import.path != "broken.gk") dsl::fail(dsl::ErrorKind::file, import.span, "no such file");
    return dsl::make_source(import.path, "\n\n\n\n\nfn g(x) { return x + }");
}

std::vector<dsl::Diagnostic> errors_of(const std::string& text) {
    const tools::Outline outline(dsl::make_source("test.gk", text));
    return tools::Analysis(outline, load, {}).errors();
}

/// Just the lines that are marked with "#!" have an error, and each has one.
void check_marked(const std::string& text) {
    const tools::Outline outline(dsl::make_source("test.gk", text));
    std::vector<std::size_t> marked;
    for (auto at = text.find("#!"); at != std::string::npos; at = text.find("#!", at + 1))
        marked.push_back(outline.source->position(at).line);
    const tools::Analysis analysis(outline, load, {});
    std::vector<std::size_t> found;
    std::string report;
    for (const dsl::Diagnostic& error : analysis.errors()) {
        found.push_back(analysis.cause_of(error).line());
        report += dsl::render(error) + '\n';
    }
    CHECK_MESSAGE(found == marked, report);
}

TEST_CASE("a broken statement hides no other error, and causes none") {
    check_marked(R"(
kernel k(x: f32[n]) {
    a = sum(x,           #!
    b = a + 1
    c = x[0, 0]          #!
    d = x +              #!
    e = lost(x)          #!
    retrn b + d          #!
}
LIMIT = 3 *              #!
fn f(x: f32) { return x + LIMIT }
y = k(ones(3))
print("unclosed)         #!
z = ones(3) + ones(4)    #!
print(y, z)
)");
}

TEST_CASE("a broken header leaves its block checked, and its definition known") {
    check_marked(R"(
fn f(x, {                #!
    return x * * 2       #!
}
kernel g(x: f32[n]) {
    if x > {             #!
        y = missing      #!
    } else if {          #!
        y = 2
    }
    for i in {           #!
        y = i
    }
    return f(y)
}
fn h(x)                  #!
print(f(1), h(2), g(ones(2)))
print(nowhere)           #!
)");
}

TEST_CASE("indentation shows which brace is missing") {
    check_marked(R"(
kernel a(x: f32[n]) {
    if n > 1 {           #!
        x = x + 1
    return x
}
kernel b(x: f32[n]) {    #!
    y = x[0, 0]          #!
print(b(ones(2)), gone)  #!
kernel c(x: f32[n]) {
    x = x + 1
    }                    #!
    return x
}
)");
}

TEST_CASE("errors that show only in the whole script hide no others") {
    check_marked(R"(
fn f(x) { return x }
fn f(x) { return x }     #!
break                    #!
x = 1
  + 2                    #!
return x                 #!
y = x[0]                 #!
)");
}

TEST_CASE("an import that fails is to blame for the names that it would have brought") {
    check_marked("import 'absent.gk' #!\nimport 'broken.gk' #!\nprint(g(1))\nx = 1[0] #!");
}

TEST_CASE("a syntax error keeps its place and its hint") {
    const std::vector<dsl::Diagnostic> errors =
        errors_of("é = (1 +\nü = a && b\nif é { } else x { }\nß = ü + wo");
    REQUIRE(errors.size() == 4);
    CHECK(errors[0].message == "expected an expression, found the end of the line");
    CHECK(to_string(errors[1].span) == "test.gk:2:7");
    CHECK(errors[1].hint == "write 'and'");
    CHECK(errors[2].span.text() == "x");
    CHECK(errors[3].span.text() == "wo");
}

TEST_CASE("after any edits, precedents change no error") {
    // An edit picks another form of one line, or none.
    const std::vector<std::vector<std::string>> forms{
        {"import 'a.gk'", "import 'b.gk'"},
        {"AXIS = 0", "AXIS = 1", "param AXIS = 0", "AXIS = OTHER"},
        {"OTHER = 0", "OTHER = 2", "OTHER = 0; OTHER += 0"},
        {"fn scale(v) { return 2 * v }", "fn scale(v) { return v & 1 }",
         "fn scale(v) { return v +"},
        {"kernel total(v, axis = AXIS) { return sum(scale(v), axis=axis) }",
         "kernel total(v) { return lent(v) }"},
        {"kernel whole(v: f32[n]) { return relu(total(v)) }",
         "kernel whole(v: f32[n]) { AXIS += 0; return sum(v, axis=AXIS) }"},
        {"fn relu(v) { return not v }", "relu = 1"},
        {"n = 3", "n = 4", "n = 3.5"},
        {"x = linspace(0, 1, n)", "x = ones([n, 2], f32)", "x = load('x.npy')"},
        {"x = x + 1", "x[0] += 1", "if true { x = x + ones(4) }"},
        {"f = scale", "f = relu", "f = 2"},
        {"y = total(f(x))", "y = whole(x)", "y = lent(x)"},
        {"x = x + 1", "x = x + ones(4)"},
        {"print(y + ones(2), x + ones(3, f64))", "print(x + ones(3))"},
    };
    std::mt19937_64 random(setting("GK_TEST_SEED", 1));
    std::string lent = "x";
    const auto loader = [&](const dsl::Import& import) {
        return dsl::make_source(import.path, fmt::format("kernel lent(x) {{ return {} }}",
                                                         import.path == "a.gk" ? lent : "x[0]"));
    };
    std::vector<std::string> lines;
    for (const auto& choices : forms) lines.push_back(choices[0]);
    driver::Precedents precedents;
    std::array<int, 2> parts_checked{};
    for (std::int64_t edit = 0; edit < setting("GK_TEST_PROGRAMS", 200); ++edit) {
        const std::size_t line = random() % forms.size();
        const std::size_t form = random() % (2 * forms[line].size());
        lines[line] =
            form == forms[line].size() ? "" : forms[line][form < forms[line].size() ? form : 0];
        if (random() % 16 == 0) lent = lent == "x" ? "x[0, 0]" : "x";
        const tools::Outline outline(
            dsl::make_source("test.gk", fmt::format("{}", fmt::join(lines, "\n"))));
        const auto report = [&](driver::Precedents* known, int& parts) {
            const tools::Analysis analysis(
                outline, loader,
                {.on_checked = [&](const auto& /*part*/) { ++parts; }, .precedents = known});
            std::string text;
            for (const dsl::Diagnostic& error : analysis.errors())
                text += dsl::render(error) + '\n';
            return text;
        };
        CAPTURE(outline.source->text());
        REQUIRE(report(&precedents, parts_checked[0]) == report(nullptr, parts_checked[1]));
    }
    CHECK(parts_checked[0] < parts_checked[1] * 3 / 4);
}

TEST_CASE("a text that is no script at all has one error") {
    CHECK(errors_of("x = '\xE9'\ny = '\xE9'").size() == 1);
    CHECK(errors_of(repeated("{", 100'000)).size() == 1);
    CHECK(errors_of(repeated("(", 100'000)).size() == 1);
}

}  // namespace
}  // namespace gk::test
