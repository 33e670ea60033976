#include "runtime/cli/repl/transcript.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "compiler/check/scopes.hpp"
#include "runtime/cli/repl/versions.hpp"
#include "runtime/io/io.hpp"
#include "runtime/session/sources.hpp"

namespace gk::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view heading = "# Saved from gk's REPL.";

constexpr std::string_view deletion = "<deleted>";

using Renamings = std::vector<std::pair<Mention, std::string>>;

/// The span's text, with other names at those places.
std::string renamed(const dsl::Span& span, Renamings renamings) {
    std::ranges::sort(renamings, std::greater(),
                      [](const auto& one) { return one.first.span.begin; });
    std::string text(span.text());
    // A mention's span takes in any brackets around it.
    for (const auto& [old, name] : renamings)
        text.replace(text.find(old.name, old.span.begin - span.begin), old.name.size(), name);
    return text;
}

Renamings saved_names(const std::vector<Mention>& mentions) {
    Renamings renamings;
    for (const Mention& mention : mentions) {
        if (mention.version != nullptr)
            renamings.emplace_back(mention, mention.version->saved_name);
    }
    return renamings;
}

std::string text_of(const Version& version) {
    Renamings renamings = saved_names(version.mentions);
    if (version.binding != nullptr) {
        check::visit_names(std::get<dsl::Assign>(version.binding->node).target,
                           [&](const std::string& name, const dsl::Span& span) {
                               renamings.push_back(
                                   {{name, span}, name == version.name ? version.saved_name : "_"});
                           });
        return renamed(version.binding->span, std::move(renamings));
    }
    const dsl::Definition& definition = *version.definition;
    renamings.push_back({{version.name, definition.name.span}, version.saved_name});
    return heading_of(definition) +
           renamed(definition.signature.to(definition.span), std::move(renamings));
}

std::string string_literal(std::string_view text) {
    std::string literal = "\"";
    for (const char c : text)
        literal += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return literal + '"';
}

/// A statement that has run.
struct Step {
    const dsl::Stmt* statement = nullptr;
    std::vector<Mention> mentions;
    bool was_shown = false;

    [[nodiscard]] std::string text() const {
        return renamed(statement->span, saved_names(mentions));
    }
    [[nodiscard]] auto count(const std::string& name) const {
        return std::ranges::count(mentions, name, &Mention::name);
    }
    /// Whether it is `name = ...`, and does not read the name.
    [[nodiscard]] bool only_sets(const std::string& name) const {
        const auto* assign = std::get_if<dsl::Assign>(&statement->node);
        return assign != nullptr && !assign->op && assign->target.span.text() == name &&
               count(name) == 1;
    }
};

class Transcript {
public:
    Transcript(const std::vector<dsl::SourcePtr>& entries, runtime::Session& session)
        : versions_(session) {
        for (const dsl::SourcePtr& entry : entries) {
            if (const std::optional<std::string> name = deleted_name(entry)) {
                versions_.forget(*name);
                variables_.erase(*name);
            } else {
                add(versions_.enter(entry));
            }
        }
    }

    std::string write() && {
        const std::vector<Version*> standing = versions_.standing();
        for (const Version* version : versions_.all()) {
            if (version->binding != nullptr) drop_unread_bindings(version->name);
        }
        for (Version* version : standing) {
            const bool is_hidden = version->is_passed && times_bound_.contains(version->name);
            if (!is_hidden && !versions_.was_borrowed(version->name))
                version->saved_name = version->name;
        }
        for (Version* version : versions_.all()) {
            if (version->definition != nullptr && version->saved_name.empty())
                version->saved_name = new_name(version->name);
        }
        for (Version* version : versions_.all()) {
            if (version->binding != nullptr && keep_in_place(*version)) continue;
            if (version->binding != nullptr) version->saved_name = new_name(version->name);
            text_ += text_of(*version) + "\n\n";
        }
        for (const Step& step : steps_)
            text_ += step.was_shown ? fmt::format("ans = {}\nprint(ans)\n", step.text())
                                    : step.text() + '\n';
        return std::move(text_);
    }

private:
    void add(const dsl::Script& script) {
        all_text_ += script.source->text();
        for (const dsl::Import& import : script.imports) {
            const std::string path = fs::absolute(runtime::imported_name(import));
            text_ += fmt::format("import {}\n", string_literal(path));
        }
        std::vector<std::string> bound;
        check::collect_bindings(script.statements, bound);
        for (const std::string& name : bound) ++times_bound_[name];
        const std::vector<Mention> mentions = mentions_in(script.statements);
        auto next = mentions.begin();
        for (const dsl::Stmt& statement : script.statements) {
            Step& step = steps_.emplace_back(Step{&statement, {}, was_shown(statement)});
            for (; next != mentions.end() && next->span.begin < statement.span.end; ++next) {
                Mention& mention = step.mentions.emplace_back(*next);
                const bool is_variable = variables_.contains(mention.name) ||
                                         std::ranges::count(bound, mention.name) > 0;
                if (mention.is_call || !is_variable)
                    mention.version = versions_.called(mention.name);
            }
            if (step.was_shown) ++times_bound_["ans"];
        }
        variables_.insert(bound.begin(), bound.end());
    }

    [[nodiscard]] bool was_shown(const dsl::Stmt& statement) const {
        const auto* expression = std::get_if<dsl::ExprStmt>(&statement.node);
        if (expression == nullptr || statement.span.source->name() != "<input>") return false;
        const auto* call = std::get_if<dsl::Call>(&expression->value.node);
        if (call == nullptr)
            return !std::holds_alternative<dsl::NoneLiteral>(expression->value.node);
        return !check::is_host_call(versions_.module(), *call) && call->callee.text != "assert";
    }

    /// A constant that was set anew before any statement read it is then bound just once.
    void drop_unread_bindings(const std::string& name) {
        bool is_set_next = false;
        for (auto step = steps_.end(); step != steps_.begin();) {
            if ((--step)->count(name) == 0) continue;
            const bool only_sets = step->only_sets(name);
            if (!std::exchange(is_set_next, only_sets) || !only_sets) continue;
            step = steps_.erase(step);
            --times_bound_[name];
        }
    }

    /// Gives a constant its own name, if its one statement makes that a constant of the script.
    bool keep_in_place(Version& constant) {
        constant.saved_name = constant.name;
        const auto is_its_binding = [&](const Step& step) {
            return step.statement->span.text() == constant.binding->span.text() &&
                   step.text() == renamed(constant.binding->span, saved_names(constant.mentions));
        };
        return times_bound_[constant.name] == 1 && std::ranges::any_of(steps_, is_its_binding);
    }

    std::string new_name(const std::string& name) {
        for (int number = 1;; ++number) {
            std::string other = fmt::format("{}_{}", name, number);
            if (all_text_.find(other) == std::string::npos && !versions_.module().help(other) &&
                new_names_.insert(other).second)
                return other;
        }
    }

    Versions versions_;
    std::vector<Step> steps_;
    std::set<std::string> variables_;
    std::map<std::string, int> times_bound_;
    std::string all_text_;
    std::set<std::string> new_names_;
    std::string text_;
};

bool holds_other_work(const std::string& path) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored)) return false;
    std::string start(heading.size(), '\0');
    return std::ifstream(path).read(start.data(), std::ssize(start)).gcount() > 0 &&
           start != heading;
}

}  // namespace

std::string heading_of(const dsl::Definition& definition) {
    std::string text;
    std::istringstream help(definition.help);
    for (std::string line; std::getline(help, line);) text += fmt::format("# {}\n", line);
    if (definition.math) text += fmt::format("@math({})\n", definition.math->text);
    return text;
}

dsl::SourcePtr deletion_entry(const std::string& name) {
    return dsl::make_source(std::string(deletion), name);
}

std::optional<std::string> deleted_name(const dsl::SourcePtr& entry) {
    return entry->name() == deletion ? std::optional(entry->text()) : std::nullopt;
}

void save_transcript(const std::string& path, const std::vector<dsl::SourcePtr>& entries,
                     runtime::Session& session) {
    const ir::MathMode math = session.math();
    if (io::has_known_extension(path) && !path.ends_with(".txt"))
        throw std::invalid_argument(
            fmt::format(":save writes a script; for an array, write save(\"{}\", x)", path));
    if (holds_other_work(path))
        throw std::invalid_argument(
            fmt::format("'{}' exists, and :save did not write it; choose another name", path));
    const std::string option =
        math == ir::MathMode::standard ? "" : fmt::format(" Run it with --math {}.", name_of(math));
    io::write_file(
        path, fmt::format("{}{}\n\n{}", heading, option, Transcript(entries, session).write()));
}

}  // namespace gk::cli
