// Makes a script that parses out of one that is half written, so that the rest can be checked.
//
// A broken statement gives way to a *stand-in*, which assigns the same names an expression that
// cannot be checked. The checker keeps quiet about all that follows from an error, and the
// stand-in's own error has no place in the original text.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dsl/diagnostic.hpp"
#include "tools/text/outline.hpp"

namespace gk::tools {

class Mending {
public:
    explicit Mending(const Outline& original) : original_(original), mended_(original.source) {}

    /// Replaces each statement that does not parse by itself, and closes each open block. Gives
    /// their errors.
    std::vector<dsl::Diagnostic> mend_syntax();
    /// Replaces the statement at that place in the original. False if there is none left to
    /// replace.
    bool replace_statement_at(std::uint32_t offset);

    [[nodiscard]] const dsl::SourcePtr& mended() const { return mended_; }
    /// A span of the mended text in the original, or nowhere if it begins in a stand-in. One of any
    /// other source stays as it is.
    [[nodiscard]] dsl::Span to_original(const dsl::Span& span) const;
    /// Nothing within a statement that was replaced.
    [[nodiscard]] std::optional<std::uint32_t> to_mended(std::uint32_t offset) const;

private:
    /// Takes the place of the original's bytes from `begin` up to `end`.
    struct Patch {
        std::uint32_t begin = 0;
        std::uint32_t end = 0;
        std::string text;
    };

    void find_errors(const Statement& statement, std::vector<dsl::Diagnostic>& errors);
    void add_patches(const Statement& statement);
    void write_mended();

    const Outline& original_;
    dsl::SourcePtr mended_;
    std::set<const Statement*> replaced_;
    /// Of branches and loops, whose blocks can then still be checked.
    std::set<const Clause*> replaced_headers_;
    std::vector<Patch> patches_;  ///< in the order of the text
};

}  // namespace gk::tools
