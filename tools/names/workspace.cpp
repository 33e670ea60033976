#include "tools/names/workspace.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "dsl/parser.hpp"
#include "runtime/io/io.hpp"
#include "tools/text/folders.hpp"

namespace gk::tools {

dsl::SourcePtr Workspace::source(const std::string& path, const dsl::Span& blame) const {
    namespace fs = std::filesystem;
    if (const auto found = open.find(path); found != open.end())
        return found->second->outline.source;
    try {
        // A pipe would keep the editor waiting.
        if (std::error_code absent; fs::is_other(path, absent))
            throw io::Error("it is not a plain file");
        return dsl::make_source(path, io::read_file(path, 2 * dsl::max_source_bytes));
    } catch (const io::Error& error) {
        dsl::fail(dsl::ErrorKind::file, blame,
                  fmt::format("cannot read '{}': {}", path, error.what()));
    }
}

ScriptFilePtr Workspace::file(const std::string& path) const {
    if (const auto found = open.find(path); found != open.end()) return found->second;
    try {
        return std::make_shared<const ScriptFile>(source(path));
    } catch (const dsl::ScriptError&) {
        return nullptr;
    }
}

std::vector<ScriptFilePtr> Workspace::files_with(std::string_view word) const {
    std::set<std::string> paths;
    for (const auto& entry : open) paths.insert(entry.first);
    for (const std::string& folder : folders) {
        for (std::string& path : scripts_in(folder)) paths.insert(std::move(path));
    }
    std::vector<ScriptFilePtr> files;
    for (const std::string& path : paths) {
        ScriptFilePtr found = file(path);
        if (found && found->outline.source->text().find(word) != std::string::npos)
            files.push_back(std::move(found));
    }
    return files;
}

}  // namespace gk::tools
