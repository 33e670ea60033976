// What checking learns about a script's text, for `gk check` and for editors.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "dsl/diagnostic.hpp"

namespace gk::check {

struct Typed {
    dsl::Span span;
    std::string type;  ///< in a script's terms
};

class Findings {
public:
    /// In the order found, and at most one for a place.
    [[nodiscard]] const std::vector<dsl::Diagnostic>& errors() const { return errors_; }
    /// The innermost expression or assigned name at that byte that has a type. A definition has
    /// the types of its latest call.
    [[nodiscard]] std::optional<Typed> type_at(const dsl::SourcePtr& source,
                                               std::uint32_t offset) const;

    void note_error(const dsl::Diagnostic& error);
    void note_type(const dsl::Span& expression, std::string type);
    void add(const Findings& later);

private:
    /// A source, and where an expression begins and ends in it.
    using Place = std::tuple<dsl::SourcePtr, std::uint32_t, std::uint32_t>;

    std::vector<dsl::Diagnostic> errors_;
    std::map<Place, std::string> types_;
};

}  // namespace gk::check
