#include "tools/names/library.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "compiler/check/builtins/builtin.hpp"
#include "runtime/io/io.hpp"
#include "stdlib/stdlib.hpp"

namespace gk::tools {
namespace {

namespace fs = std::filesystem;

std::string list_of_builtins() {
    std::string text = "# These are part of the compiler, so they have no bodies to show.\n";
    for (const check::Function& function : check::builtin_functions()) {
        const check::Builtin& builtin = *function.builtin;
        std::string help(builtin.help);
        std::ranges::replace(help, '\n', ' ');
        text += fmt::format("\n# {}\n{} {}({})\n", help,
                            builtin.place == check::Place::anywhere ? "fn" : "kernel",
                            function.name, builtin.parameters);
    }
    return text;
}

}  // namespace

Library::Library(std::string folder) : folder_(std::move(folder)) {
    const auto add = [&](std::string_view name, std::string text) {
        files_.push_back(std::make_shared<const ScriptFile>(dsl::make_source(
            (fs::path(folder_) / name).lexically_normal(), std::move(text), true)));
    };
    add("built_in.gk", list_of_builtins());
    for (const stdlib::File& file : stdlib::files()) add(file.name, std::string(file.text));
}

ScriptFilePtr Library::file(const std::string& path) const {
    const auto found = std::ranges::find(files_, path, &ScriptFile::path);
    return found != files_.end() ? *found : nullptr;
}

void Library::write(const ScriptFile& file) const {
    const std::string& text = file.outline.source->text();
    if (fs::is_regular_file(file.path()) && io::read_file(file.path()) == text) return;
    fs::create_directories(folder_);
    io::write_file(file.path(), text);
}

}  // namespace gk::tools
