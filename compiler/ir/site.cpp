#include "compiler/ir/site.hpp"

#include <fmt/core.h>

namespace gk::ir {
namespace {

SiteId user_site(const Sites& sites, SiteId site) {
    while (site != no_site && sites[site].span.in_library()) site = sites[site].call;
    return site;
}

}  // namespace

dsl::Span user_span(const Sites& sites, SiteId site) {
    site = user_site(sites, site);
    return site == no_site ? dsl::Span{} : sites[site].span;
}

void fail_at(const Sites& sites, SiteId site, dsl::ErrorKind kind, std::string message,
             std::string hint) {
    dsl::Diagnostic diagnostic{kind, user_span(sites, site), std::move(message), std::move(hint)};
    for (SiteId at = user_site(sites, site); at != no_site && sites[at].call != no_site;) {
        const SiteId call = user_site(sites, sites[at].call);
        if (call != no_site && sites[call].span) {
            diagnostic.notes.push_back(
                {sites[call].span, fmt::format("in '{}', called here", sites[at].definition)});
        }
        at = call;
    }
    throw dsl::ScriptError(std::move(diagnostic));
}

}  // namespace gk::ir
