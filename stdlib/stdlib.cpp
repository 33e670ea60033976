#include "stdlib/stdlib.hpp"

#include <algorithm>
#include <utility>

namespace gk::stdlib {

/// Defined by gk_embed.
std::span<const std::pair<std::string_view, std::string_view>> embedded_files();

namespace {

/// In the library, a definition's keyword starts its line and one space follows it.
std::vector<Definition> find_definitions() {
    std::vector<Definition> found;
    for (const File& file : files()) {
        const auto size = static_cast<std::uint32_t>(file.text.size());
        for (std::string_view rest = file.text; !rest.empty();) {
            const auto begin = static_cast<std::uint32_t>(size - rest.size());
            const std::string_view line = rest.substr(0, rest.find('\n'));
            rest.remove_prefix(std::min(line.size() + 1, rest.size()));
            if (!line.starts_with("fn ") && !line.starts_with("kernel ")) continue;
            const std::size_t start = line.find(' ') + 1;
            if (!found.empty() && found.back().file == &file) found.back().end = begin;
            found.push_back({line.substr(start, line.find('(') - start), &file, begin, size});
        }
    }
    return found;
}

const std::vector<Definition>& definitions() {
    static const std::vector<Definition> all = find_definitions();
    return all;
}

}  // namespace

std::span<const File> files() {
    static const std::vector<File> all = [] {
        std::vector<File> list;
        for (const auto& [name, text] : embedded_files()) list.push_back({name, text});
        return list;
    }();
    return all;
}

const Definition* find(std::string_view name) {
    const auto found = std::ranges::find(definitions(), name, &Definition::name);
    return found == definitions().end() ? nullptr : &*found;
}

std::vector<std::string_view> public_names() {
    std::vector<std::string_view> names;
    for (const Definition& definition : definitions()) {
        if (!definition.name.starts_with('_')) names.push_back(definition.name);
    }
    return names;
}

}  // namespace gk::stdlib
