#include <doctest/doctest.h>

#include "compiler/check/builtins/builtin.hpp"
#include "dsl/parser.hpp"
#include "stdlib/stdlib.hpp"

namespace gk::test {
namespace {

TEST_CASE("the library holds only definitions, each of which its name finds and parses alone") {
    for (const stdlib::File& file : stdlib::files()) {
        const auto source = dsl::make_source(std::string(file.name), std::string(file.text), true);
        const dsl::Script whole = dsl::parse(source);
        CHECK(whole.statements.empty());
        CHECK(whole.imports.empty());
        for (const dsl::Definition& definition : whole.definitions) {
            CAPTURE(definition.name.text);
            CHECK(check::find_builtin(definition.name.text) == nullptr);
            const stdlib::Definition* found = stdlib::find(definition.name.text);
            REQUIRE(found != nullptr);
            REQUIRE(found->file == &file);
            const dsl::Script alone = dsl::parse_part({source, found->begin, found->end});
            REQUIRE(alone.definitions.size() == 1);
            CHECK(alone.definitions[0].span == definition.span);
            CHECK(alone.definitions[0].help == definition.help);
        }
    }
}

}  // namespace
}  // namespace gk::test
