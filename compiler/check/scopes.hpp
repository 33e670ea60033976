// The inside of a Module: which definition, constant or built-in each name leads to.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "compiler/check/module.hpp"

namespace gk::check {

struct Builtin;
struct Scope;

/// Either a definition, with the scope that its body sees, or a built-in.
struct Function {
    std::string name;
    const dsl::Definition* definition = nullptr;
    const Scope* scope = nullptr;
    const Builtin* builtin = nullptr;
};

/// A name that its file binds at the top level.
struct TopLevelName {
    /// Null unless the name is bound just once, by this. Whether the value is a constant shows when
    /// it is checked.
    const dsl::Assign* binding = nullptr;
    bool is_param = false;
    const Scope* scope = nullptr;
};

/// One file, all the entries of a REPL, or the library.
struct Scope {
    bool is_library = false;
    std::map<std::string, const Function*, std::less<>> functions;
    std::map<std::string, TopLevelName, std::less<>> top_level;
    std::vector<const Scope*> imports;  ///< later ones win
};

class Scopes {
public:
    explicit Scopes(ImportLoader loader) : loader_(std::move(loader)) {}

    Scope main;
    bool may_print = true;
    [[nodiscard]] const std::list<dsl::Script>& scripts() const { return scripts_; }
    void drop_spent_entries();

    const dsl::Script& add(dsl::Script script, Scope& scope, Shown shown = Shown::none);

    /// A definition of the scope, of its imports or of the library, or else a built-in.
    const Function* function(const Scope& scope, std::string_view name);
    static const TopLevelName* top_level_name(const Scope& scope, std::string_view name);
    static const TopLevelName* imported_name(const Scope& scope, std::string_view name);
    static std::vector<std::string> names(const Scope& scope);

private:
    const Scope& import(const dsl::Import& import);
    const Function* library_function(std::string_view name);

    ImportLoader loader_;
    std::list<dsl::Script> scripts_;
    std::vector<std::list<dsl::Script>::iterator>
        plain_entries_;  ///< of `main`, without definitions
    std::size_t entries_since_sweep_ = 0;
    std::deque<Function> functions_;
    std::deque<Scope> scopes_;
    Scope library_{.is_library = true};  ///< the definitions that have been needed
    std::map<std::string_view, dsl::SourcePtr> library_files_;
    std::map<std::string, const Scope*> imported_;  ///< by file, during one `add`
    std::vector<std::string> open_files_;           ///< the chain of imports being read
};

/// The names that an assignment's target binds, `_` included.
void collect_targets(const dsl::Expr& target, std::vector<std::string>& names);
/// Every binding in the statements, nested ones too.
void collect_bindings(std::span<const dsl::Stmt> block, std::vector<std::string>& names);

}  // namespace gk::check
