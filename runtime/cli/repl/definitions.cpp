// The commands that explain, show and change what a name stands for.
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "compiler/check/scopes.hpp"
#include "runtime/cli/repl/repl.hpp"
#include "runtime/cli/repl/text_editor.hpp"
#include "runtime/cli/repl/transcript.hpp"
#include "runtime/cli/terminal.hpp"
#include "tools/text/tokens.hpp"
#include "tools/text/topics.hpp"

namespace gk::cli {
namespace {

constexpr std::size_t help_width = 90;

/// The text with a newline in place of each space where a line would grow too long.
std::string filled(const std::string& text, std::size_t width) {
    std::istringstream words(text);
    std::string lines;
    std::size_t line_start = 0;
    for (std::string word; words >> word; lines += word) {
        if (lines.empty()) continue;
        const bool breaks = lines.size() - line_start + 1 + word.size() > width;
        lines += breaks ? '\n' : ' ';
        if (breaks) line_start = lines.size();
    }
    return lines;
}

void print_topic(const tools::Topic& topic) {
    print_line(fmt::format("{}\n", topic.text));
    std::istringstream example{std::string(topic.example)};
    for (std::string line; std::getline(example, line);) print_line("    " + line);
}

std::string text_of(const dsl::Definition& definition) {
    return heading_of(definition) + std::string(definition.signature.to(definition.span).text());
}

/// Of a definition or a constant. Throws for a built-in, which has none.
std::optional<std::string> text_of(runtime::Session& session, const std::string& name) {
    const check::Module& module = session.module();
    const dsl::Definition* const definition = module.find(name);
    const bool is_lent = definition == nullptr || definition->span.source->is_library();
    const check::TopLevelName* const bound =
        check::Scopes::top_level_name(module.scopes().main, name);
    if (is_lent && bound != nullptr && bound->binding != nullptr && session.is_constant(name))
        return std::string(bound->binding->target.span.to(bound->binding->value.span).text());
    if (definition != nullptr) return text_of(*definition);
    if (session.variables().contains(name))
        throw std::invalid_argument(
            fmt::format("'{}' is a variable, and has a value but no text", name));
    if (module.help(name))
        throw std::invalid_argument(
            fmt::format("'{0}' is built in, and has no text; :help {0} says what it does", name));
    return std::nullopt;
}

}  // namespace

std::vector<std::string> Repl::topic_words() {
    std::vector<std::string> all;
    for (const tools::Topic& topic : tools::topics()) {
        std::istringstream words{std::string(topic.words)};
        for (std::string word; words >> word;) all.push_back(word);
    }
    return all;
}

void Repl::help(const std::string& name) {
    const std::size_t width = std::min(help_width, line_width());
    if (name.empty()) {
        for (const Command& command : commands()) print_line(command.summary());
        print_line(
            "An expression's value is shown, and bound to ans. Tab completes, and Ctrl-R "
            "searches.");
        print_line(filled(
            fmt::format("Besides functions, :help knows {}.", fmt::join(topic_words(), ", ")),
            width));
        return;
    }
    const std::optional<check::Help> function = session().module().help(name);
    const tools::Topic* const topic = tools::find_topic(name);
    if (function) {
        const bool is_built_in = session().module().find(name) == nullptr;
        const std::string text = is_built_in ? filled(function->text, width) : function->text;
        print_line(function->signature + (text.empty() ? "" : "\n" + text));
    }
    if (function && topic != nullptr) print_line("");
    if (topic != nullptr) print_topic(*topic);
    if (function || topic != nullptr) return;
    for (const Command& command : commands()) {
        if (name == command.name || name == fmt::format(":{}", command.name))
            return print_line(command.summary());
    }
    std::vector<std::string> known = session().module().names();
    std::ranges::move(topic_words(), std::back_inserter(known));
    throw std::invalid_argument(fmt::format("there is no function, keyword or topic '{}'{}", name,
                                            suggestion(name, known)));
}

void Repl::list(const std::string& name) {
    if (name.empty()) {
        for (const auto& entry : session().module().scopes().main.functions)
            print_line(std::string(entry.second->definition->signature.text()));
        return;
    }
    const std::optional<std::string> text = text_of(session(), name);
    if (!text)
        throw std::invalid_argument(fmt::format("there is no definition '{}'{}", name,
                                                suggestion(name, session().module().names())));
    print_line(*text);
}

void Repl::edit(const std::string& name) {
    if (!tools::is_valid_name(name))
        throw std::invalid_argument(fmt::format("'{}' is no name", name));
    const std::string standing =
        text_of(session(), name).value_or(fmt::format("kernel {}(x) {{\n    return x\n}}", name)) +
        '\n';
    const auto draft = drafts_.find(name);
    const bool goes_on = draft != drafts_.end() && draft->second.before == standing;
    const std::string text = edit_text(name + ".gk", goes_on ? draft->second.text : standing);
    drafts_[name] = {standing, text};
    if (text != standing) execute(text);
    drafts_.erase(name);
}

}  // namespace gk::cli
