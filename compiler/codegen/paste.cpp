#include "compiler/codegen/paste.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace gk::codegen {

/// Defined by gk_embed.
std::span<const std::pair<std::string_view, std::string_view>> embedded_headers();

namespace {

void paste(std::string_view name, Headers& pasted, std::string& text) {
    constexpr std::string_view directive = "#include \"";
    if (!pasted.insert(name).second) return;
    const auto all = embedded_headers();
    std::string_view rest =
        std::ranges::find(all, name, [](const auto& header) { return header.first; })->second;
    while (!rest.empty()) {
        const std::string_view line = rest.substr(0, rest.find('\n') + 1);
        rest.remove_prefix(line.size());
        if (line.starts_with(directive)) {
            paste(line.substr(directive.size(), line.rfind('"') - directive.size()), pasted, text);
        } else {
            text += line;
        }
    }
}

}  // namespace

std::string pasted(const Headers& headers) {
    std::string text;
    Headers done;
    for (const std::string_view header : headers) paste(header, done, text);
    return text;
}

}  // namespace gk::codegen
