#include <doctest/doctest.h>

#include <cmath>
#include <cstring>

#include "runtime/io/formats.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

std::vector<double> column(const std::string& text, const io::Selector& which) {
    const io::HostArray array = io::read_table(text, which);
    std::vector<double> values(array.bytes.size() / sizeof(double));
    std::memcpy(values.data(), array.bytes.data(), array.bytes.size());
    return values;
}

std::string refusal(const std::string& text, const io::Selector& which = {}) {
    try {
        io::read_table(text, which);
    } catch (const io::Error& error) {
        return error.what();
    }
    return "it was read";
}

TEST_CASE("a table reads the same however it was saved") {
    const std::vector prices{1.5, -20.0};
    for (const std::string text : {
             "name,price\nfig,1.5\npear,-20\n",
             "\xEF\xBB\xBFname,price\r\nfig,1.5\r\npear,-20",
             "name,price\rfig,1.5\rpear,-20\r",
             "name;price\nfig;1,5\npear;-20\n",
             "sep=;\nname;price\nfig;1,5\npear;-20\n",
             "name\tprice\nfig\t1.5\npear\t-20\n",
             "name   price\nfig      1.5\npear     -20\n",
             "\"name\",\"price\"\n\"fig, \"\"dried\"\"\",\"1.5\"\n\"two\nlines\",\"-20\"\n",
             "Fruit prices\n\nname,price\n\nfig,1.5\n,\npear,-20\n\n",
             "Fruit prices,\nname, PRICE \nfig,1.5\npear,-2e1\n",
             "name,price,\nfig,1.5,\npear,-20,\n",
             "# id price\n1.0e+00 1.5e+00\n2.0e+00 -2.0e+01\n",
             "name,price\n#1001,1.5\n#1002,-20\n",
             "name,note,price\nfig,,1.5\n#pear,\"a, b\",-20\n#a comment\n",
             "#id,price\n1,1.5\n#2,7\n3,-20\n",
             "note,price\nX11; Linux,1.5\na;b,-20\n",
             "name,2019,price\nfig,1,1.5\npear,2,-20\n",
             "name,price\ncaf\xE9,1.5\npear,-20\n",
         }) {
        CHECK_MESSAGE(column(text, "price") == prices, text);
    }
}

TEST_CASE("names may be numbers") {
    const std::vector firsts{5.0, 7.0};
    CHECK(column("name,2019,2020\nUS,5,6\nDE,7,8\n", "2019") == firsts);
    CHECK(column("name,2019,2020\nUS,5,6\nDE,7,8\n", 1) == firsts);
    CHECK(column("1990,2000\n5,6\n7,8\n", "1990") == firsts);
    CHECK(column(",0,1\n0,5,6\n1,7,8\n", "0") == firsts);
    CHECK(column("a,2019,2020\nb,2020,2021\n", 1) == std::vector{2019.0, 2020.0});
    CHECK(contains(refusal("1,2\n3,4\n", "1"), "no header"));
}

TEST_CASE("empty cells and NA are NaN") {
    for (const double value : column("a,b\n1,\n2,NA\n3,nan\n", "b")) CHECK(std::isnan(value));
}

TEST_CASE("a table that could be misread is refused, with the place and the cause") {
    CHECK(contains(refusal("a,b\n1,2\n3\n4,5\n"), "row 3 has 1 cells"));
    CHECK(contains(refusal("a,b\n1,2\n3,many\n"), "row 3, column 'b' holds 'many'"));
    CHECK(contains(refusal("a,b\n1,\"1,234\"\n"), "decimals or thousands"));
    CHECK(contains(refusal("a;b\n1.234;2,5\n999;3\n", "a"),
                   "point could mark decimals or thousands"));
    CHECK(column("a;b\n1.234;2.5\n", "a") == std::vector{1.234});
    CHECK(contains(refusal("id,ids\n1,10;11\n2,12;13\n", 0), "header with commas, or a title"));
    CHECK(contains(refusal("a;b\n1,5;2.5\n"), "other decimal mark"));
    CHECK(contains(refusal("Ab,aB\n1,2\n", "ab"), "ambiguous"));
    CHECK(contains(refusal("a,b\nx,1\ny,2\nTotal,3\n", "b"), "row 4 is the total"));
    CHECK(column("a,b\nx,1\ny,2\nTotal,9\n", "b").size() == 3);
    CHECK(contains(refusal("a,b\n1,2\n", "c"), "its columns are a, b"));
    CHECK(contains(refusal("a,b\n1,\"2\n"), "never closed"));
}

TEST_CASE("a column's name stays text in a spreadsheet") {
    const io::NamedArray formula{"=1+1", {ir::DType::u8, {1}, {std::byte{7}}}};
    CHECK(io::table_text({&formula, 1}, ',') == "'=1+1\n7\n");
}

}  // namespace
}  // namespace gk::test
