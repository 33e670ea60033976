// In the REPL, a name means what it meant when a statement ran. In a script, a definition or a
// constant has one meaning throughout. So each meaning that was used becomes a version of its own.
#pragma once

#include <map>
#include <set>

#include "runtime/session/session.hpp"

namespace gk::cli {

struct Version;

/// A name that is read, bound or called.
struct Mention {
    std::string name;
    dsl::Span span;
    bool is_call = false;
    Version* version = nullptr;  ///< null if it means nothing that the entries defined
};

std::vector<Mention> mentions_in(const dsl::Block& block);

/// A definition or a constant, with the versions of all that it uses.
struct Version {
    std::string name;
    const dsl::Definition* definition = nullptr;
    const dsl::Stmt* binding = nullptr;  ///< of a constant
    std::vector<Mention> mentions;
    bool is_passed = false;  ///< a definition names it without calling it
    std::string saved_name;
};

/// Follows the entries in their order, and runs none of them.
class Versions {
public:
    explicit Versions(runtime::Session& session)
        : replay_(session.executor(), {.math = session.math()}) {}

    /// The script lives as long as this does.
    const dsl::Script& enter(const dsl::SourcePtr& entry);
    void forget(const std::string& name);

    /// What a statement that calls the name now reaches, if the entries defined it.
    Version* called(const std::string& name);
    /// The same for each definition that stands now.
    std::vector<Version*> standing();

    /// Each comes after those that it uses.
    [[nodiscard]] const std::vector<Version*>& all() const { return ordered_; }
    /// Whether the name was ever used for a built-in, or for something imported.
    [[nodiscard]] bool was_borrowed(const std::string& name) const {
        return borrowed_.contains(name);
    }
    [[nodiscard]] const check::Module& module() const { return replay_.module(); }

private:
    void note_constant(const std::string& name);
    Version* function(const std::string& name);
    Version* meaning_in_definition(const Mention& mention);
    Version* resolve(Version version, std::string_view text);
    [[nodiscard]] std::string_view lent_text(const std::string& name) const;

    runtime::Session replay_;
    std::map<std::string, const dsl::Definition*> definitions_;
    std::map<std::string, const dsl::Stmt*> constants_;  ///< the last binding that made each one
    std::map<std::string, const dsl::Stmt*> bindings_;   ///< the last, until it is found constant
    std::set<std::string> wanted_;  ///< the names that definitions read, or their constants do
    std::set<std::string> borrowed_;
    std::set<std::string> borrowed_constants_;
    /// Until the next entry. One that is being resolved is null, which ends a cycle.
    std::map<std::pair<std::string, bool>, Version*> current_;
    std::map<std::tuple<std::string, std::string_view, std::vector<Version*>>, Version> known_;
    std::vector<Version*> ordered_;
};

}  // namespace gk::cli
