// The formatter's style. tests/device/formatting.cpp shows that it keeps the meaning.
#include "tools/format/format.hpp"

#include <doctest/doctest.h>

#include <string>

#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

std::string formatted(const std::string& text) {
    std::string once = tools::format(dsl::make_source("test.gk", text));
    CHECK(tools::format(dsl::make_source("test.gk", once)) == once);
    return once;
}

TEST_CASE("the formatter spaces operators, arguments, slices and signatures") {
    CHECK(formatted("y=-x**2+ ~ a [ 1 : -1 , :: 2,... ]@b") ==
          "y = -x ** 2 + ~a[1:-1, ::2, ...] @ b\n");
    CHECK(formatted("a//=f (x,axis = - 1) if not(c)else(1e-3- -.5,)") ==
          "a //= f(x, axis=-1) if not (c) else (1e-3 - -.5,)\n");
    CHECK(
        formatted("@math( fast ) kernel f( x:T [ n,3 ],*,k=g(a = 1) )->( T,i64 ){return(x),-1}") ==
        "@math(fast)\nkernel f(x: T[n, 3], *, k = g(a=1)) -> (T, i64) { return (x), -1 }\n");
    CHECK(formatted("import'a  b.gk';param größe=0xe-1;print( '#', \"\\\" ;\" )") ==
          "import 'a  b.gk'\nparam größe = 0xe - 1\nprint('#', \"\\\" ;\")\n");
}

TEST_CASE("the formatter carries records, members, f-strings and imaginary numbers") {
    CHECK(formatted("p=( w = 2j,'a b' = -1 )\np.w [0].if+=p.in-1") ==
          "p = (w=2j, 'a b'=-1)\np.w[0].if += p.in - 1\n");
    CHECK(formatted("fn f(p=(w = 1)){for x in(p.w,2){}}") ==
          "fn f(p = (w=1)) { for x in (p.w, 2) { } }\n");
    const std::string text = R"(f"{p["#}"]+1:{w}.2f}  {{ ; {f"{p["}  "]}  "}\" '")";
    CHECK(formatted("s=" + text + "#c") == "s = " + text + "  #c\n");
    CHECK(error_of([] { formatted("print(f'{1 +\n2}  a')"); }).hint == "join several with '+'");
}

TEST_CASE("a block stays on one line if it was, holds one statement and fits") {
    CHECK(formatted("if a{b=1}else{}x=2") == "if a { b = 1 } else { }\nx = 2\n");
    CHECK(formatted("while a { b = 1; break; }") == "while a {\n    b = 1\n    break\n}\n");
    CHECK(formatted("if a\n{ b = 1 }\n\nelse\nif c { }") ==
          "if a {\n    b = 1\n} else if c {\n}\n");
    const std::string name(82, 'n');
    CHECK(formatted("fn f() { return " + name + " }") == "fn f() { return " + name + " }\n");
    CHECK(formatted("fn fg() { return " + name + " }") ==
          "fn fg() {\n    return " + name + "\n}\n");
}

TEST_CASE("comments stay where they were, and empty lines shrink to one") {
    CHECK(
        formatted("\n\n#!/bin/gk\n\n\n\n  # help \nfn f(x) {# a\n\n\t# b\n\n\n\treturn x;# c\n\n# "
                  "d\n\n}\n\n#e") ==
        "#!/bin/gk\n\n# help\nfn f(x) {  # a\n    # b\n\n    return x  # c\n\n    # d\n}\n\n#e\n");
    CHECK(formatted("if a # b\n{ } # c\n# d\nelse # e\nif f { }") ==
          "if a  # b\n{\n}  # c\n# d\nelse  # e\n        if f {\n}\n");
    CHECK(formatted("x = [ # a\n1 # b\n, 2\n# c\n]") ==
          "x = [  # a\n    1  # b\n    , 2\n    # c\n]\n");
    CHECK(formatted(" \n;\n").empty());
    CHECK(formatted("\xEF\xBB\xBFx=1 # a\r\n\r\ny=2\r\n") == "x = 1  # a\n\ny = 2\n");
}

TEST_CASE("the author's line breaks stay, aligned with their bracket") {
    CHECK(formatted("m = [[1, 2],\n[3,\n4]]") == "m = [[1, 2],\n     [3,\n      4]]\n");
    CHECK(formatted("y = f(\nx,\n\n   g(1\n, 2),\n   )") == "y = f(\n    x,\n    g(1, 2),\n)\n");
    CHECK(formatted("y = a +\nb if c\nelse d\n-e") == "y = a +\n    b if c\n    else d\n-e\n");
}

TEST_CASE("a long line breaks after its loosest operator or outermost comma") {
    const std::string a(40, 'a');
    const std::string term = a + " * " + a;
    CHECK(formatted("y = " + term + " + b * " + a) == "y = " + term + " +\n    b * " + a + "\n");
    CHECK(formatted("print(" + term + ", g(1, " + a + "))") ==
          "print(" + term + ",\n      g(1, " + a + "))\n");
    const std::string text = '"' + std::string(94, 't') + '"';
    CHECK(formatted("assert(ok, " + text + ")") == "assert(ok,\n    " + text + ")\n");
    CHECK(formatted("x = [" + repeated("1,", 64) + "1]") ==
          "x = [" + repeated("1, ", 31) + "1,\n     " + repeated("1, ", 31) + "1,\n     1]\n");
}

TEST_CASE("the formatter refuses a syntax error") {
    CHECK(error_of([] { formatted("x = 1\ny = (2"); }).span.line() == 2);
}

}  // namespace
}  // namespace gk::test
