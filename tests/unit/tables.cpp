#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <random>

#include "compiler/ir/scalar.hpp"
#include "runtime/io/formats.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

using enum ir::DType;
using Values = std::vector<double>;

io::HostArray read(const std::string& text, const io::LoadOptions& options = {}) {
    io::HostArray array;
    io::read_table(io::memory_reader(text), options, io::into(array));
    return array;
}

/// As in "2 1: 1.5 nan", for its shape and its elements.
std::string spelled(const io::HostArray& array) {
    std::string text = fmt::format("{}:", fmt::join(array.shape, " "));
    for (std::size_t at = 0; at < array.bytes.size(); at += size_of(array.dtype)) {
        const std::string element = to_string(ir::Scalar::read(&array.bytes[at], array.dtype));
        text += ' ' + element.substr(0, element.size() - (element.ends_with(".0") ? 2 : 0));
    }
    return text;
}

/// The spelled array, or the error.
std::string outcome(const std::string& text, const io::LoadOptions& options = {}) {
    try {
        return spelled(read(text, options));
    } catch (const io::Error& error) {
        return error.what();
    }
}

Values column(const std::string& text, const io::Selector& which) {
    const io::HostArray array = read(text, {which});
    Values values(array.bytes.size() / sizeof(double));
    std::ranges::copy(array.bytes, reinterpret_cast<std::byte*>(values.data()));
    return values;
}

std::string refusal(const std::string& text, const io::Selector& which = {}) {
    return outcome(text, {which});
}

std::string written(const std::vector<io::NamedArray>& arrays, char separator = ',') {
    std::string text;
    io::write_table(arrays, separator, [&](std::string_view bytes) { text += bytes; });
    return text;
}

std::string utf16(std::u16string_view text) {
    return "\xFF\xFE" + std::string(reinterpret_cast<const char*>(text.data()), 2 * text.size());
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
             "Fruit prices\n\nname,price\n,\nfig,1.5\n\npear,-20\n,\n",
             "Fruit prices,\nname, PRICE \nfig,1.5\npear,-2e1\n",
             "name,price,\nfig,1.5,\npear,-20,\n",
             "# id price\n1.0e+00 1.5e+00\n2.0e+00 -2.0e+01\n",
             "name,price\n#1001,1.5\n#1002,-20\n",
             "name,note,price\nfig,,1.5\n#pear,\"a, b\",-20\n#a comment\n",
             "#id,price\n1,1.5\n#2,7\n3,-20\n",
             "note,price\nX11; Linux,1.5\na;b,-20\n",
             "name,2019,price\nfig,1,1.5\npear,2,-20\n",
             "name,price\ncaf\xE9,1.5\npear,-20\n",
             "name,price\n\x81\x8D,1.5\npear,\xA0-20\xA0\n\x1A",
             "Fruit\nin euros\n\nprice\n1.5\n-20\n",
             "price\n1,5\n-20,0\n",
             "\"mass, kg\" price\n2 1.5\n3 -20\n",
             "price\r\r\n1.5\r\r\n-20\r\r\n",
             "name price\nfig 1,5\npear -20,0\n",
             "\"price\"\n\"1\" 1.5\n\"2\" -20\n",
             "size,price\nfig,1,1.5\npear,2,-20\n",
             "size price\n#fig 1 +1.5D0\npear 2 -2.0d+01\n",
             "Rate,5\nGain,2\nname,size,price\nfig,1,1.5\npear,2,\u221220\n",
         }) {
        CHECK_MESSAGE(column(text, "price") == prices, text);
    }
}

TEST_CASE("names may be numbers") {
    const std::vector firsts{5.0, 7.0};
    CHECK(column("name,2019,2020\nUS,5,6\nDE,7,8\n", "2019") == firsts);
    CHECK(column("\"\",\"2019\"\n\"US\",5\n\"DE\",7\n", "2019") == firsts);
    CHECK(column("\"name\",\"2019\"\n\"US\",5\n\"DE\",7\n", 1) == firsts);
    CHECK(column("Sales,,\nname,2019,2020\nUS,5,6\nDE,7,8\n", "2019") == firsts);
    CHECK(column("1990,2000\n5,6\n7,8\n", "1990") == firsts);
    CHECK(column(",0,1\n0,5,6\n1,7,8\n", "0") == firsts);
    CHECK(column("a,2019,2020\nb,2020,2021\n", 1) == std::vector{2019.0, 2020.0});
    CHECK(contains(refusal("1,2\n3,4\n", "1"), "no header"));
}

TEST_CASE("a first row that could be names or data needs the header option") {
    for (const std::string first :
         {"0,1,2", ",0,1", "key,0,1", "key,key,0", "Item,2021,2023", "2023,2022,2021", "150,red,7",
          "1,7,NA", ",0.5,0.75", "x,NA,NA", "NA,NA,NA"}) {
        CAPTURE(first);
        const bool has_labels =
            first.starts_with("key") || first.starts_with("Item") || first[0] == 'x';
        const std::string labels = first.starts_with("key,key") ? "a,b,"
                                   : has_labels                 ? "a,5,"
                                                                : "4,5,";
        const std::string text = fmt::format("{0}\n{1}8\n{1}9\n", first, labels);
        CHECK(contains(outcome(text, {2}), "header=true or header=false"));
        CHECK(outcome(text, {.part = 2, .header = true}) == "2: 8 9");
        CHECK(read(text, {.part = 2, .header = false}).shape[0] == 3);
    }
    CHECK(contains(outcome("0\n1.5\n"), "header"));
    CHECK(contains(outcome("city,1,2,3\nOslo,5,9,7\n", {1}), "header"));
    CHECK(outcome("1,2,3\n4,5,6\n") == "2 3: 1 2 3 4 5 6");
    CHECK(outcome("1959,315.9\n1960,316\n") == "2 2: 1959 315.9 1960 316");
    CHECK(outcome("1959\n1960\n1961\n") == "3 1: 1959 1960 1961");
    CHECK(outcome("1,5,late\n2,6,\n", {1}) == "2: 5 6");
    CHECK(outcome("# a b\n0 1\n2 3\n", {"b"}) == "2: 1 3");
    CHECK(contains(outcome("# a b\n5 1\n2 3\n", {.header = true}), "names the columns"));
    CHECK(contains(outcome("a,b\n1,2\n", {.header = false}), "'a', which is not a number"));
}

TEST_CASE("an empty row between rows of data needs the empty_rows option") {
    using enum io::EmptyRows;
    for (const std::string text :
         {"a,b\n,\n1,4\n,\n,\n3,6\n,\n", "\na\n1\n\n \n3\n\n", "a\tb\n1\t4\n\t\n\n\t\n3\t6"}) {
        CAPTURE(text);
        CHECK(contains(outcome(text, {"a"}), "empty_rows="));
        CHECK(outcome(text, {.part = "a", .empty_rows = nan}) == "4: 1 nan nan 3");
        CHECK(outcome(text, {.part = "a", .empty_rows = skip}) == "2: 1 3");
    }
    CHECK(outcome("a\n\n1\n", {.part = "a", .empty_rows = nan}) == "2: nan 1");
    CHECK(outcome("a\n1\n\"\"\n3\n", {"a"}) == "3: 1 nan 3");
}

TEST_CASE("a cell may be missing, true or false, or a number of any locale") {
    CHECK(outcome("a,b\n1,\n2,NA\n3,nan\n4,N/A\n5,#N/A\n6,NULL\n7,null\n", {"b"}) ==
          "7:" + repeated(" nan", 7));
    CHECK(outcome("a\n#N/A\n#NV\n2\n", {"a"}) == "3: nan nan 2");
    CHECK(outcome("ok\nTrue\nFALSE\n", {.dtype = boolean}) == "2 1: true false");
    for (const std::string text : {"a;b\n1.234,5;0\n2.000;0\n", "a,b\n\"1,234.5\",0\n\"2,000\",0\n",
                                   "a;b\n1'234.5;0\n2'000;0\n", "a;b\n1\u202F234,5;0\n2\240000;0\n",
                                   "a\tb\n1 234,5\t0\n2 000\t0\n"})
        CHECK_MESSAGE(outcome(text, {"a"}) == "2: 1234.5 2000", text);
    for (const std::string cell :
         {"12D4", "1.23.4", "12,34,567", "1 23", "--1", "+-1", "-true", "5%", "1e", "."})
        CHECK_MESSAGE(contains(outcome("a;b\n1;2\n" + cell + ";2\n", {"a"}), "not a number"), cell);
}

TEST_CASE("with semicolons, 1.234 needs a cell that shows what the point means") {
    CHECK(contains(outcome("a;b\n1.234;1\n567;2\n"), "'1.234', where the point could mark"));
    CHECK(outcome("a;b\n1.234;1\n0.125;2\n", {"a"}) == "2: 1.234 0.125");
    CHECK(outcome("a;b\n1,234;1\n567;2\n", {"a"}) == "2: 1.234 567");
    CHECK(contains(outcome("a;b\n1,234;1.5\n", {"a"}), "the comma could mark"));
}

TEST_CASE("no integer is rounded unasked") {
    const std::string ids = "id\n9007199254740993\n-1234567890123456789\n3.0\n1e3\n";
    CHECK(contains(outcome(ids),
                   "row 2, column 'id' holds '9007199254740993', which f64 would round"));
    CHECK(contains(outcome(ids), "dtype=i64"));
    CHECK(outcome(ids, {"id", i64}) == "4: 9007199254740993 -1234567890123456789 3 1000");
    CHECK(outcome("id\n9007199254740993\n", {"id", f64}) == "1: 9007199254740992");
    CHECK(outcome("id\n9007199254740994\n", {"id"}) == "1: 9007199254740994");
    CHECK(contains(outcome("id\n18446744073709551615\n"), "dtype=u64"));
    CHECK(outcome("id\n18446744073709551615\n", {"id", u64}) == "1: 18446744073709551615");
    for (const auto& [cell, type] : {std::pair{"1.5", i64},
                                     {"256", u8},
                                     {"-1", u64},
                                     {"2", boolean},
                                     {"nan", i32},
                                     {"9223372036854775808", i64},
                                     {"1e39", f32},
                                     {"70000", f16}})
        CHECK_MESSAGE(contains(outcome(fmt::format("a\n{}\n", cell), {"a", type}), "cannot hold"),
                      cell);
    CHECK(contains(outcome("a,b\n1,2\n3,\n", {"b", i64}), "has no NaN"));
    CHECK(outcome("a\n7.038531e-26\n", {"a", f32}) == "1: 7.038531e-26");
}

TEST_CASE("a name is found in UTF-8, UTF-16 and Windows-1252") {
    for (const std::string& text : {std::string("id,Gr\u00F6\u00DFe (\u20AC)\n1,2\n"),
                                    std::string("id,GR\xD6\xDF"
                                                "E (\x80)\n1,2\n"),
                                    utf16(u"\u4E0A\tGr\u00F6\u00DFe (\u20AC)\r\n1\t2\r\n")})
        CHECK(outcome(text, {"Gr\u00F6\u00DFe (\u20AC)"}) == "1: 2");
    CHECK(
        contains(outcome("caf\xE9,\x1B[2J\n1,2\n", {"x"}), R"(its columns are caf\xe9, \x1b[2J)"));
    CHECK(contains(outcome(utf16(u"a\n1\n") + 'x'), "UTF-16 is damaged"));
}

TEST_CASE("a table reads the same wherever its blocks end") {
    const std::string row = "\"a\r\nb\",1.5\r\n";
    const int rows = static_cast<int>(2 * io::block_bytes / row.size());
    for (std::size_t shift = 0; shift < row.size(); ++shift) {
        const std::string text = "name,x" + std::string(shift, ' ') + "\r\n" + repeated(row, rows);
        CHECK(column(text, "x") == Values(rows, 1.5));
    }
    std::u16string wide = u"name,x\n";
    for (int i = 0; i < rows / 2; ++i) wide += u"\U0001F600\U0001F600,2\n";
    CHECK(column(utf16(wide), "x") == Values(rows / 2, 2));
    CHECK(read(repeated(repeated("1.5,", 70'000) + "2\n", 2)).shape ==
          std::vector<std::int64_t>{2, 70'001});
}

TEST_CASE("a row far down counts as much as one near the top") {
    const std::string numbers = repeated("1,2\n", 1000);
    CHECK(column("a,b\n#7,3\n" + numbers, "b").size() == 1000);
    CHECK(column("a,b\n#7,3\n" + numbers + "x,4\n", "b").size() == 1002);
    const std::string orders = "order,total\n" + repeated("#1001,2.5\n", 100'000);
    CHECK(column(orders, "total") == Values(100'000, 2.5));
    const std::string ended = repeated("1,2,\n", 1000);
    CHECK(read(ended).shape[1] == 2);
    CHECK(read(ended + "1,2,3\n").shape == std::vector<std::int64_t>{1001, 3});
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
    CHECK(contains(refusal("a,b,c\nx,1,1\ny,2,1\nTotal,,2\n", "b"), "row 4 is the total"));
    CHECK(contains(refusal("a,b\n1,2\n3,4\nSource: us,\n", "b"), "could be a note"));
    CHECK(contains(refusal("a,b\nx,2\ny,4\n\nSource: us,\n", "b"), "could be a note"));
    CHECK(contains(refusal("price\n7,5\n2,25\n"), "decimal commas"));
    CHECK(contains(refusal("7,5\n2,05\n"), "looks like one number"));
    CHECK(outcome("7,5\n2,05\n", {.header = false}) == "2 2: 7 5 2 5");
    CHECK(outcome("\"x\"\n\"a\" NA\n\"b\" 2\n", {1}) == "2: nan 2");
    CHECK(contains(refusal("price\n1 234\n2 345\n", "price"), "spaces between thousands"));
    CHECK(contains(refusal("a,b\nx,1,5\nx,2,5\n", "b"), "the header in row 1 has 2 cells"));
    CHECK(contains(refusal("a,b\nx,1\n#y,many\n", "b"), "'many'"));
    CHECK(contains(refusal("a,b\n1,2\n", "c"), "its columns are a, b"));
    CHECK(contains(refusal("a,b\n1,\"2\n"), "never closed"));
}

TEST_CASE("what is saved loads back") {
    std::mt19937 random(1);
    const std::vector<std::int64_t> awkward{0, 1, 2, 2019, 2020, 2200, 2201, 1234};
    for (int trial = 0; trial < 2000; ++trial) {
        io::HostArray array;
        const std::array shape{static_cast<std::int64_t>(random() % 4),
                               static_cast<std::int64_t>(random() % 4)};
        const ir::DType type = std::array{i64, u16, boolean, f32, f64, bf16}[random() % 6];
        std::byte* const data = io::into(array)(type, shape);
        for (std::size_t at = 0; at < array.bytes.size(); at += size_of(type)) {
            const ir::Scalar value =
                is_float(type) && random() % 2 == 0
                    ? ir::Scalar::of_float(random() % 2 == 0 ? std::nan("") : 1.234, type)
                    : ir::Scalar::of_int(awkward[random() % awkward.size()], type);
            std::memcpy(data + at, &value.bits, size_of(type));
        }
        const std::string text = written({{"", io::ArrayView::of(array)}}, ",\t "[random() % 3]);
        CHECK_MESSAGE(outcome(text, {.dtype = type}) == spelled(array), text);
    }
}

TEST_CASE("saved names load back, with rows or without") {
    const io::HostArray one{u8, {1}, {std::byte{7}}};
    const io::HostArray none{u8, {0}, {}};
    for (const std::string name : {"x", "nan", "NA", "True", "#n", "a b", "a|b", "say \"x\""}) {
        for (const char separator : {',', '\t', ' '}) {
            for (const io::HostArray& array : {one, none}) {
                const io::ArrayView view = io::ArrayView::of(array);
                const std::string text = written({{name, view}, {"y", view}}, separator);
                CAPTURE(text);
                CHECK(outcome(text, {name}) == spelled(array));
                CHECK(outcome(text) == (array == one ? "1 2: 7 7" : "0 2:"));
                CHECK(outcome(written({{name, view}}, separator), {0}) == spelled(array));
            }
        }
    }
    CHECK(written({{"=1+1", io::ArrayView::of(one)}}) == "'=1+1\n7\n");
    CHECK(outcome(written({{"", io::ArrayView::of(none)}})) == "0 1:");
    CHECK(outcome(written({{"", io::ArrayView::of(none)}}), {0}) == "0:");
    CHECK(outcome("# a b\n") == "0 2:");
    CHECK(outcome("") == "it has no rows");
}

}  // namespace
}  // namespace gk::test
