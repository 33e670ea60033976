// Lets the analysis of an edited script pass over the parts that the edit cannot have changed.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "compiler/driver/variables.hpp"

namespace gk::driver {

/// The values that a part gives, each with the name that it is assigned to, if any.
using Outcome = std::vector<std::pair<std::string, Example>>;

/// The parts in which an analysis found no error, with all that they depended on. It refers to no
/// module, but a description in it may point into an earlier text.
struct Precedents {
    struct Case {
        /// Those of the names in the part that were variables.
        decltype(Variables::all) variables;
        Outcome outcome;
    };

    std::vector<std::string> imported_texts;
    /// For each name of the top level: the text of its definition, and how it is bound.
    std::map<std::string, std::string> meanings;
    /// By a part's text and use, one for each time that it stands in the script.
    std::map<std::string, std::vector<std::optional<Case>>> cases;
};

/// One analysis's use of the precedents of the one before, and the making of its own.
class Recall {
public:
    /// What reaches into `focus` counts as changed.
    Recall(const Precedents& before, const check::Module& module, const dsl::Script& script,
           dsl::Span focus);

    using Work = std::function<std::optional<Outcome>()>;

    /// The precedent's outcome, or else that of `work`, which gives nothing if it fails.
    /// `circumstances` spells all else that the outcome depends on.
    std::optional<Outcome> outcome_of(const dsl::Span& part,
                                      std::span<const dsl::Expr* const> expressions,
                                      const std::string& circumstances, const Variables& variables,
                                      const Work& work);
    /// Does the work unless the definition was right before, and still must be.
    void check(const dsl::Definition& definition, const std::function<bool()>& work);

    [[nodiscard]] Precedents take() && { return std::move(now_); }

private:
    void find_changed(const check::Module& module, const dsl::Script& script);
    [[nodiscard]] bool is_in_focus(const dsl::Span& span) const;
    std::optional<Outcome> decide(const std::string& key, bool has_changed, Precedents::Case now,
                                  const Work& work);

    const Precedents& before_;
    Precedents now_;
    dsl::Span focus_;
    bool imports_changed_ = false;
    std::set<std::string> changed_;  ///< names that mean something new, or use one that does
};

}  // namespace gk::driver
