// Where in a script a node came from, with the chain of inlined calls that led there.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dsl/diagnostic.hpp"

namespace gk::ir {

using SiteId = std::uint32_t;
inline constexpr SiteId no_site = ~SiteId{0};

struct Site {
    dsl::Span span;
    SiteId call = no_site;   ///< the call that inlined the definition which `span` lies in
    std::string definition;  ///< that definition's name; empty at the top level
};

using Sites = std::vector<Site>;

/// The innermost place that is not in the standard library.
dsl::Span user_span(const Sites& sites, SiteId site);

/// Throws the script error that stands at `user_span` and shows the chain of calls.
[[noreturn]] void fail_at(const Sites& sites, SiteId site, dsl::ErrorKind kind, std::string message,
                          std::string hint = {});

}  // namespace gk::ir
