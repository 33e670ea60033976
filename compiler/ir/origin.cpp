#include "compiler/ir/origin.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

namespace gk::ir {

std::string called_definition(const Sites& sites, std::span<const SiteId> work) {
    SiteId last = no_site;
    for (const SiteId site : work) {
        SiteId outermost = no_site;
        for (SiteId at = site; at != no_site; at = sites[at].call) {
            if (!sites[at].definition.empty()) outermost = at;
        }
        if (outermost == no_site) continue;
        const Site& found = sites[outermost];
        const bool is_from_host = found.call == no_site || !sites[found.call].span;
        if ((is_from_host || !found.span.in_library()) && (last == no_site || outermost > last))
            last = outermost;
    }
    return last == no_site ? "" : sites[last].definition;
}

std::string spell_lines(const Sites& sites, std::span<const SiteId> work) {
    std::map<std::string, std::set<std::size_t>> files;
    for (const SiteId site : work) {
        if (const dsl::Span span = user_span(sites, site))
            files[span.source->name()].insert(span.line());
    }
    std::string text;
    for (const auto& [file, lines] : files) {
        text += (text.empty() ? "" : " ") + file;
        for (const std::size_t line : lines) {
            const bool follows = lines.contains(line - 1);
            if (follows && lines.contains(line + 1)) continue;
            text += fmt::format("{}{}", line == *lines.begin() ? ':' : follows ? '-' : ',', line);
        }
    }
    return text;
}

}  // namespace gk::ir
