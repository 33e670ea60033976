// The names that a script's definitions see: its own definitions and constants, then those of its
// imports, then the standard library's.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/check/stray_lines.hpp"
#include "dsl/ast.hpp"

namespace gk::check {

class Scopes;

/// Reads the file that `import` names, relative to `import.span.source`, or throws a script error.
/// Sources of the same name are taken to be the same file, so the name should be normalised.
using ImportLoader = std::function<dsl::SourcePtr(const dsl::Import& import)>;

struct Help {
    std::string signature;
    std::string text;
};

/// Checking fills in a module's caches, so one thread at a time may use it.
class Module {
public:
    explicit Module(ImportLoader loader = {});
    Module(Module&&) noexcept;
    Module& operator=(Module&&) noexcept;
    ~Module();

    /// Takes in a file or an entry of the REPL, and keeps it for as long as the module lives. Its
    /// names replace those of earlier scripts, which makes programs checked before now stale.
    /// Throws, changing nothing, for a name defined twice or an import that fails.
    const dsl::Script& add(dsl::Script script, Shown shown = Shown::none);

    /// Gives a function that takes back later imports, and lets these names mean what they do now.
    [[nodiscard]] std::function<void()> undoer(std::span<const std::string> names);
    /// Now and then frees the entries that no name leads to. None of their syntax may still be in
    /// use.
    void drop_spent_entries();

    /// The definition that a call of this name would reach, or null.
    [[nodiscard]] const dsl::Definition* find(std::string_view name) const;
    /// Returns whether the user had a definition of that name.
    bool forget_definition(const std::string& name);
    /// Forgets a constant, as when its variable is deleted or set from outside.
    void forget_constant(std::string_view name);
    /// Makes `print` an error, as for a formula, whose writer must not reach the host's output.
    void forbid_printing();
    /// Of a definition or a built-in.
    [[nodiscard]] std::optional<Help> help(std::string_view name) const;
    /// Every definition, constant and built-in in sight, sorted.
    [[nodiscard]] std::vector<std::string> names() const;

    /// The user's scripts and all that they import, in the order read.
    [[nodiscard]] std::vector<dsl::SourcePtr> sources() const;

    [[nodiscard]] Scopes& scopes() const { return *scopes_; }

private:
    std::unique_ptr<Scopes> scopes_;
};

}  // namespace gk::check
