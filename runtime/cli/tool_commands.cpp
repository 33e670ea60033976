// The commands that work on a script's text, and need no device.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "compiler/driver/version.hpp"
#include "runtime/cli/commands.hpp"
#include "runtime/cli/terminal.hpp"
#include "runtime/device/system.hpp"
#include "runtime/io/io.hpp"
#include "runtime/session/sources.hpp"
#include "tools/analysis/analysis.hpp"
#include "tools/format/format.hpp"
#include "tools/lsp/serve.hpp"
#include "tools/text/folders.hpp"

namespace gk::cli {
namespace {

std::vector<std::string> scripts_named(const std::vector<std::string>& paths) {
    std::vector<std::string> scripts;
    for (const std::string& path : paths) {
        std::error_code unreadable;
        const std::vector<std::string> found = std::filesystem::is_directory(path, unreadable)
                                                   ? tools::scripts_in(path)
                                                   : std::vector{path};
        if (found.empty())
            throw std::invalid_argument(fmt::format("there is no .gk file in '{}'", path));
        scripts.insert(scripts.end(), found.begin(), found.end());
    }
    return scripts;
}

/// Returns false if it only checks, and the script would change.
bool format_script(const std::string& path, bool only_checks) {
    const std::string bytes = runtime::read_script(path);
    const std::string formatted = tools::format(dsl::make_source(path, bytes));
    if (only_checks) {
        if (formatted != bytes) print_line(path);
        return formatted == bytes;
    }
    if (path == "-") {
        std::cout << formatted;
    } else if (formatted != bytes) {
        io::write_file(path, formatted);
    }
    return true;
}

}  // namespace

int Commands::check() {
    int status = success;
    for (const std::string& path : settings_.rest) {
        std::vector<dsl::Diagnostic> errors;
        try {
            const tools::Outline outline(runtime::read_source(path));
            errors = tools::Analysis(outline, runtime::read_import, {math()}).errors();
        } catch (const dsl::ScriptError& error) {
            errors = {error.diagnostic()};
        }
        std::ranges::for_each(errors, report);
        if (!errors.empty()) status = script_error;
    }
    return status;
}

int Commands::format() {
    int status = success;
    for (const std::string& path : scripts_named(settings_.rest)) {
        if (interrupt_) throw Interrupted{};
        try {
            if (format_script(path, settings_.only_checks)) continue;
        } catch (const dsl::ScriptError& error) {
            report(error.diagnostic());
        } catch (const io::Error& error) {
            report({dsl::ErrorKind::file, {}, error.what()});
        }
        status = script_error;
    }
    return status;
}

int Commands::serve_editor() {
    std::filesystem::path cache = device::environment("XDG_CACHE_HOME");
    if (cache.empty()) cache = device::environment("HOME") + "/.cache";
    return tools::lsp::serve(std::filesystem::absolute(cache) / "gk-library" / driver::version());
}

}  // namespace gk::cli
