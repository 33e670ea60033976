#include "runtime/cli/repl/text_editor.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

#include "runtime/device/system.hpp"

namespace gk::cli {
namespace {

std::string quoted_for_shell(const std::string& word) {
    std::string text = "'";
    for (const char c : word) text += c == '\'' ? R"('\'')" : std::string{c};
    return text + '\'';
}

}  // namespace

std::string edit_text(const std::string& file_name, const std::string& text) {
    std::string editor = device::environment("VISUAL");
    if (editor.empty()) editor = device::environment("EDITOR");
    if (editor.empty()) editor = "vi";
    const device::PrivateFolder folder;
    const std::string path = folder.write(file_name, text);
    // The variable may hold options, so it takes a shell. This call also leaves Ctrl-C to the
    // editor.
    // NOLINTNEXTLINE(cert-env33-c, bugprone-command-processor, concurrency-mt-unsafe)
    const int status = std::system(fmt::format("{} {}", editor, quoted_for_shell(path)).c_str());
    if (status != 0)
        throw std::runtime_error(fmt::format(
            "the editor '{}' failed, so nothing has changed; VISUAL or EDITOR names it", editor));
    return folder.read(file_name);
}

}  // namespace gk::cli
