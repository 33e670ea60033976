// Tables as records of columns.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <deque>

#include "compiler/ir/scalar.hpp"
#include "runtime/io/formats.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

struct Columns {
    explicit Columns(const std::string& text, const io::LoadOptions& options = {}) {
        const auto allocate = [&](ir::DType type, std::span<const std::int64_t> shape) {
            return io::into(arrays.emplace_back())(type, shape);
        };
        for (const auto& [name, strings] :
             io::read_columns(io::memory_reader(text), options, io::on_host(allocate)))
            named.push_back({name, io::ArrayView::of(arrays[named.size()]), strings, true});
    }

    std::deque<io::HostArray> arrays;
    std::vector<io::NamedArray> named;
};

/// As in "a i64: 1|2; b text: x|y", or the error.
std::string outcome(const std::string& text, const io::LoadOptions& options = {}) try {
    std::vector<std::string> columns;
    const Columns table(text, options);
    for (const auto& [name, array, strings, spells_bools] : table.named) {
        std::vector<std::string> cells;
        for (std::size_t at = 0; at < array.bytes.size(); at += size_of(array.dtype)) {
            const ir::Scalar element = ir::Scalar::read(&array.bytes[at], array.dtype);
            cells.push_back(strings ? strings->at(element.bits) : to_string(element));
        }
        columns.push_back(fmt::format("{} {}: {}", name, strings ? "text" : name_of(array.dtype),
                                      fmt::join(cells, "|")));
    }
    return fmt::to_string(fmt::join(columns, "; "));
} catch (const io::Error& error) {
    return error.what();
}

std::string saved_again(const std::string& text, char separator = ',') {
    std::string written;
    io::write_table(Columns(text).named, separator,
                    [&](std::string_view bytes) { written += bytes; });
    return written;
}

TEST_CASE("each column has the type that its cells call for") {
    CHECK(outcome("a,b,c,d\n1,1.0,True,x\n-9007199254740993,2,FALSE,NA\n") ==
          "a i64: 1|-9007199254740993; b f64: 1.0|2.0; c bool: true|false; d text: x|");
    CHECK(outcome("a,b,c,d\n1,true,true,1e3\n,2,,5\n") ==
          "a f64: 1.0|nan; b f64: 1.0|2.0; c f64: 1.0|nan; d f64: 1000.0|5.0");
    CHECK(outcome("a,b\n") == "a f64: ; b f64: ");
    CHECK(outcome("n,m\n\"1,234\",1\n\"1,234,567\",2\n") == "n i64: 1234|1234567; m i64: 1|2");
}

TEST_CASE("columns read the same however the table was saved") {
    for (const std::string text : {
             "größe,kind\n1.5,\"Möwe \"\"grau\"\"\"\n-2,wren\n",
             "\xEF\xBB\xBFgröße;kind\r\n1,5;\"Möwe \"\"grau\"\"\"\r\n-2; wren \r\n",
             "Birds\n\ngr\xF6\xDF\x65\tkind\t\n1.5\t\"M\xF6we \"\"grau\"\"\"\t\n-2\twren\t\n",
         })
        CHECK(outcome(text) == "größe f64: 1.5|-2.0; kind text: Möwe \"grau\"|wren");
}

TEST_CASE("text far down makes a column text, with its numbers as they were spelled") {
    const std::string text = "id,x\n007,1\n1.50,1\n\"2,5\",1\n" + repeated("8,1\n", 300) + "A1,1\n";
    CHECK(Columns(text).named[0].strings ==
          std::vector<std::string>{"007", "1.50", "2,5", "8", "A1"});
    CHECK(Columns(text).named[1].array.shape[0] == 304);
}

TEST_CASE("a column without a name is called by its number") {
    CHECK(outcome("3.5,1\n2,7\n") == "0 f64: 3.5|2.0; 1 i64: 1|7");
    CHECK(outcome("\"h\"\n\"p\" 1.5\n\"q\" 2\n") == "0 text: p|q; h f64: 1.5|2.0");
    CHECK(outcome(",0\n0,1.5\n", {.header = true}) == "0_ i64: 0; 0 f64: 1.5");
}

TEST_CASE("what would be a wrong column is refused") {
    CHECK(contains(outcome("a,a\n1,2\n"), "two columns are named 'a'"));
    CHECK(contains(outcome("a,b\n9007199254740993,1\n,2\n"), "f64 would round"));
    CHECK(contains(outcome("a,b\n18446744073709551615,1\n"), "f64 would round"));
    CHECK(contains(outcome("a;b\n1.234;x\n567;y\n"), "decimals or thousands"));
    CHECK(contains(outcome("a,b\nx,1\ny,2\nTotal,3\n"), "row 4 is the total"));
    CHECK(contains(outcome("a,b\nx\x81,1\n"), "save the table as UTF-8"));
}

TEST_CASE("saved text stays text, in a spreadsheet and in gk") {
    const std::string text =
        "\"=n\",zip\n=1+1,'007\n@x,'1e5\n-,'\n''=y,'true\n'NA,'007\n'tis,'007\n\"#1\",'007\n";
    CHECK(outcome(text) ==
          "=n text: =1+1|@x|-|'=y|NA|'tis|#1; zip text: 007|1e5||true|007|007|007");
    CHECK(saved_again(text) ==
          "'=n,zip\n'=1+1,'007\n'@x,'1e5\n'-,'\n''=y,'true\n'NA,'007\n'tis,'007\n\"#1\",'007\n");
    for (const std::string table : {text.c_str(), "a,b\nx,y\nNA,NA\nx,y\n", "a\nx y\nNA\n"}) {
        for (const char separator : {',', '\t'})
            CHECK(outcome(saved_again(table, separator)) == outcome(table));
    }
}

}  // namespace
}  // namespace gk::test
