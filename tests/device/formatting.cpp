// Formatting is stable, and keeps every comment and the checked graph, however a text is laid out.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "compiler/driver/check_script.hpp"
#include "compiler/driver/pipeline.hpp"
#include "compiler/ir/listing.hpp"
#include "dsl/parser.hpp"
#include "runtime/session/sources.hpp"
#include "tests/device/generator.hpp"
#include "tests/support/devices.hpp"
#include "tools/format/format.hpp"
#include "tools/text/folders.hpp"
#include "tools/text/tokens.hpp"

namespace gk::test {
namespace {

using Lines = std::vector<std::string>;

bool takes_no_spaces(const tools::Token& token) {
    return token.text == "math" || token.text == ".";
}

/// The same script, with other spaces, and with comments and line breaks where it may have them.
std::string scrambled(const std::string& text, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    constexpr std::array spaces{" ", "  ", "\t"};
    constexpr std::array breaks{"\n", "\n\n\n   ", " # one\n", "\n# two\n\n #three \n\t"};
    const std::uint64_t rarity = 2 + seed % 40;
    const std::vector<tools::Token> tokens = tools::tokenise(text);
    std::string result = text.substr(0, tokens[0].begin);
    int depth = 0;
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
        const tools::Token& token = tokens[i];
        depth += token.opens() ? 1 : token.closes() ? -1 : 0;
        result += token.text;
        const bool clings = takes_no_spaces(token) || takes_no_spaces(tokens[i + 1]);
        const bool may_break = depth > 0 || token.assigns() ||
                               token.is_any({",", "{", "and", "*"}) ||
                               tokens[i + 1].is_any({"{", "}", "else"});
        if (!clings && random() % 4 == 0) result += spaces[random() % spaces.size()];
        if (may_break && !clings && random() % rarity == 0)
            result += breaks[random() % breaks.size()];
        result += text.substr(token.end(), tokens[i + 1].begin - token.end());
    }
    return result;
}

Lines comments_of(const dsl::SourcePtr& source) {
    Lines comments;
    for (const dsl::Span& span : dsl::parse(source).comments)
        comments.emplace_back(span.text().substr(0, span.text().find_last_not_of(" \t") + 1));
    return comments;
}

dsl::SourcePtr checked_formatting(const std::string& name, const std::string& text) {
    const dsl::SourcePtr before = dsl::make_source(name, text);
    dsl::SourcePtr after = dsl::make_source(name, tools::format(before));
    CHECK(tools::format(after) == after->text());
    CHECK(comments_of(after) == comments_of(before));
    return after;
}

/// That of each definition and statement that can be checked without a run, and each error's kind.
Lines graphs_of(const dsl::SourcePtr& source) {
    Lines graphs;
    check::Module module = runtime::make_module();
    try {
        const auto note = [&](const driver::CheckedPart& part) {
            graphs.push_back(listing(driver::run_passes(part.checked.program)));
        };
        const check::Findings findings =
            driver::analyse(module, module.add(dsl::parse(source)), {.on_checked = note});
        for (const dsl::Diagnostic& error : findings.errors())
            graphs.emplace_back(name(error.kind));
    } catch (const dsl::ScriptError& error) {
        graphs.emplace_back(name(error.kind()));
    }
    return graphs;
}

bool parses(const dsl::SourcePtr& source) {
    try {
        dsl::parse(source);
        return true;
    } catch (const dsl::ScriptError&) {
        return false;
    }
}

// Neither depends on the device, so one run of the suite is enough.

TEST_CASE("formatting keeps the meaning of the project's scripts" *
          doctest::skip(device_kind() != "cpu")) {
    std::size_t graphs = 0;
    for (const char* folder : {"bench", "examples", "runtime", "stdlib", "tests"}) {
        for (const std::string& path : tools::scripts_in(folder)) {
            CAPTURE(path);
            const dsl::SourcePtr source = runtime::read_source(path);
            if (!parses(source)) continue;
            const Lines expected = graphs_of(source);
            for (const std::string& text : {source->text(), scrambled(source->text(), graphs)})
                CHECK(graphs_of(checked_formatting(path, text)) == expected);
            graphs += expected.size();
        }
    }
    CHECK(graphs > 1000);
}

TEST_CASE("formatting keeps the graphs of random programs" *
          doctest::skip(device_kind() != "cpu")) {
    const std::int64_t first = setting("GK_TEST_SEED", 1);
    const std::int64_t trials = setting("GK_TEST_PROGRAMS", 200) / programs_per_trial;
    for (std::int64_t seed = first; seed < first + trials; ++seed) {
        CAPTURE(seed);
        const Trial trial = random_trial(seed, 1000);
        const dsl::SourcePtr formatted =
            checked_formatting("trial.gk", scrambled(trial.source(), seed));
        CHECK(listing(driver::run_passes(trial.checked(formatted))) ==
              listing(driver::run_passes(trial.checked())));
    }
}

}  // namespace
}  // namespace gk::test
