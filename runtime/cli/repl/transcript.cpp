#include "runtime/cli/repl/transcript.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "compiler/check/scopes.hpp"
#include "dsl/parser.hpp"
#include "runtime/io/io.hpp"
#include "runtime/session/sources.hpp"

namespace gk::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view heading = "# Saved from gk's REPL.";

std::vector<std::string> assigned_names(const dsl::Stmt& statement) {
    std::vector<std::string> names;
    if (const auto* assign = std::get_if<dsl::Assign>(&statement.node))
        check::collect_targets(assign->target, names);
    return names;
}

std::string text_of(const dsl::Definition& definition) {
    std::string text;
    std::istringstream help(definition.help);
    for (std::string line; std::getline(help, line);) text += fmt::format("# {}\n", line);
    if (definition.math) text += fmt::format("@math({})\n", definition.math->text);
    return text + fmt::format("{}\n\n", definition.signature.to(definition.span).text());
}

class Transcript {
public:
    Transcript(const std::vector<dsl::SourcePtr>& entries, runtime::Session& session)
        : session_(session) {
        for (const dsl::SourcePtr& source : entries) scripts_.push_back(dsl::parse(source));
        for (const dsl::Script& script : scripts_) {
            for (const dsl::Definition& definition : script.definitions)
                definitions_[definition.name.text] = &definition;
            for (const dsl::Stmt& statement : script.statements) {
                for (const std::string& name : assigned_names(statement))
                    last_bindings_[name] = &statement;
            }
        }
    }

    std::string write() && {
        for (const dsl::Script& script : scripts_) {
            for (const dsl::Import& import : script.imports)
                text_ += fmt::format("import \"{}\"\n",
                                     fs::absolute(runtime::imported_name(import)).string());
        }
        for (const auto& entry : definitions_) {
            check::visit_outer_names(
                *entry.second, [&](const std::string& name, const dsl::Span&) { hoist(name); });
            text_ += text_of(*entry.second);
        }
        for (const dsl::Script& script : scripts_) {
            for (const dsl::Stmt& statement : script.statements) add(statement);
        }
        return std::move(text_);
    }

private:
    /// A script's constant is bound once, so its last binding goes first, after those that it
    /// reads.
    void hoist(const std::string& name) {
        const auto last = last_bindings_.find(name);
        if (last == last_bindings_.end() || hoisted_.contains(name) || !session_.is_constant(name))
            return;
        for (const std::string& bound : assigned_names(*last->second)) hoisted_.insert(bound);
        check::visit_names(std::get<dsl::Assign>(last->second->node).value,
                           [&](const std::string& other, const dsl::Span&) { hoist(other); });
        text_ += fmt::format("{}\n\n", last->second->span.text());
    }

    void add(const dsl::Stmt& statement) {
        const std::vector<std::string> names = assigned_names(statement);
        const auto is_hoisted = [&](const std::string& name) { return hoisted_.contains(name); };
        if (!names.empty() && std::ranges::all_of(names, is_hoisted)) return;
        const auto* expression = std::get_if<dsl::ExprStmt>(&statement.node);
        const auto* call =
            expression != nullptr ? std::get_if<dsl::Call>(&expression->value.node) : nullptr;
        const bool was_shown =
            expression != nullptr && statement.span.source->name() == "<input>" &&
            (call == nullptr ||
             !(check::is_host_call(session_.module(), *call) || call->callee.text == "assert"));
        text_ += was_shown ? fmt::format("ans = {}\nprint(ans)\n", statement.span.text())
                           : fmt::format("{}\n", statement.span.text());
    }

    runtime::Session& session_;
    std::vector<dsl::Script> scripts_;
    std::map<std::string, const dsl::Definition*> definitions_;
    std::map<std::string, const dsl::Stmt*> last_bindings_;
    std::set<std::string> hoisted_;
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
