#include "runtime/cli/repl/repl.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <iostream>

#include "dsl/parser.hpp"
#include "runtime/cli/repl/line_editor.hpp"
#include "runtime/cli/terminal.hpp"
#include "runtime/device/system.hpp"
#include "runtime/session/format.hpp"

namespace gk::cli {
namespace {

namespace fs = std::filesystem;

std::string history_file() {
    const std::string state = device::environment("XDG_STATE_HOME");
    if (state.empty() && device::environment("HOME").empty()) return {};
    const fs::path folder =
        (state.empty() ? device::environment("HOME") + "/.local/state" : state) + "/gk";
    std::error_code ignored;
    fs::create_directories(folder, ignored);
    return folder / "history";
}

std::vector<std::string> paths_like(const std::string& word) {
    const std::string folder = word.substr(0, word.rfind('/') + 1);
    std::vector<std::string> paths;
    std::error_code error;
    for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end;
         !error && entry != end; entry.increment(error)) {
        std::error_code unknown;
        paths.push_back(folder + entry->path().filename().string() +
                        (entry->is_directory(unknown) ? "/" : ""));
    }
    return paths;
}

/// The parser stops at a mistake, so it cannot tell where that entry ends.
bool has_open_block(std::string_view entry) {
    int depth = 0;
    char closer = 0;  // of the string or comment that the text is in
    for (std::size_t i = 0; i < entry.size(); ++i) {
        const char c = entry[i];
        if (closer != 0) {
            if (c == '\\' && closer != '\n') ++i;
            if (c == closer || c == '\n') closer = 0;
        } else if (c == '#' || c == '"' || c == '\'') {
            closer = c == '#' ? '\n' : c;
        } else {
            depth += c == '{' ? 1 : c == '}' ? -1 : 0;
        }
    }
    return depth > 0;
}

bool starts_definition(std::string_view line) {
    return line.starts_with("kernel ") || line.starts_with("fn ") || line.starts_with('@');
}

bool ends_in_if(const std::string& entry) {
    if (entry.find('}') == std::string::npos) return false;
    try {
        dsl::parse(dsl::make_source("", entry + "else {}"));
        return true;
    } catch (const dsl::ScriptError&) {
        return false;
    }
}

class PipedLines {
public:
    std::optional<std::string> read() {
        if (ahead_.empty() && !read_ahead()) return std::nullopt;
        std::string line = std::move(ahead_.front());
        ahead_.pop_front();
        return line;
    }

    /// Looks past empty lines and comments.
    bool is_else_next() {
        for (std::size_t i = 0; i < ahead_.size() || read_ahead(); ++i) {
            const std::size_t start = ahead_[i].find_first_not_of(" \t\r\n");
            if (start == std::string::npos || ahead_[i][start] == '#') continue;
            return ahead_[i].substr(start, ahead_[i].find_first_of(" \t\r\n{#", start) - start) ==
                   "else";
        }
        return false;
    }

private:
    bool read_ahead() {
        std::string line;
        if (!std::getline(std::cin, line)) return false;
        ahead_.push_back(line + '\n');
        return true;
    }

    std::deque<std::string> ahead_;
};

}  // namespace

Repl::Repl(DeviceOpener open, const std::string& device, std::shared_ptr<cache::ModuleCache> cache,
           ir::MathMode math, std::atomic<bool>& interrupt)
    : open_(std::move(open)),
      cache_(std::move(cache)),
      math_(math),
      interrupt_(interrupt),
      is_interactive_(isatty(STDIN_FILENO) != 0),
      device_(std::async(std::launch::async, open_, device)) {}

void Repl::start_session(std::shared_ptr<device::Device> device) {
    session_ = std::make_unique<runtime::Session>(
        std::move(device), runtime::SessionOptions{.math = math_,
                                                   .print = print_line,
                                                   .interrupt = &interrupt_,
                                                   .has_colours = has_colours(STDOUT_FILENO),
                                                   .line_width = line_width});
    worked_.clear();
    drafts_.clear();
}

runtime::Session& Repl::session() {
    if (session_) return *session_;
    start_session(device_.get());
    const device::Device& device = session_->executor().device();
    if (is_interactive_) std::cerr << fmt::format("(on {}: {})\n", device.name(), device.model());
    return *session_;
}

std::vector<std::string> Repl::completions(const std::string& line, const std::string& word) {
    if (line == "\"") return paths_like(word);
    std::vector<std::string> words;
    if (line == word && line.starts_with(':')) {
        for (const Command& command : commands()) words.push_back(fmt::format(":{}", command.name));
        return words;
    }
    words = session_ ? session_->module().names() : check::Module().names();
    if (line.starts_with(":help ")) {
        std::ranges::move(topic_words(), std::back_inserter(words));
    } else if (session_) {
        for (const auto& variable : session_->variables()) words.push_back(variable.first);
    }
    std::ranges::sort(words);
    words.erase(std::unique(words.begin(), words.end()), words.end());
    return words;
}

void Repl::execute(const std::string& entry) {
    const auto show = [&](const runtime::Value& value, bool /*is_last*/) {
        if (value.description.kind == check::Description::Kind::none) return;
        const std::size_t width = line_width();
        std::string text = format_value(session().executor(), value, width);
        if (is_interactive_ && value.description.slot_count() > 0 && !value.description.untyped) {
            const std::string type = type_of(value);
            const bool shares_line =
                text.find('\n') == std::string::npos && type.size() + text.size() < width;
            text.insert(0, type + (shares_line ? ' ' : '\n'));
        }
        print_line(text);
        session().set(runtime::last_value_name, value);
    };
    const dsl::SourcePtr source = dsl::make_source("<input>", entry);
    session().run_or_undo(source, {.on_value = show, .shown = check::Shown::all});
    worked_.push_back(source);
}

bool Repl::handle(const std::string& entry, bool has_more) {
    const bool is_command = entry.starts_with(':');
    try {
        if (is_command) {
            run_command(entry);
        } else if (entry.find_first_not_of(" \t\r\n") != std::string::npos) {
            execute(entry);
        }
        return true;
    } catch (const dsl::ScriptError& error) {
        // The rest of a block that has a mistake must not run as entries of its own.
        const bool goes_on =
            dynamic_cast<const dsl::UnfinishedInput*>(&error) != nullptr ||
            (has_open_block(entry) && !(is_interactive_ && entry.ends_with("\n\n")));
        if (has_more && !is_command && goes_on) return false;
        report(error.diagnostic());
    } catch (const Interrupted&) {
        if (!is_interactive_) throw;
        std::cerr << "interrupted\n";
    } catch (const std::exception& error) {
        if (!session_) throw;
        std::cerr << "error: " << error.what() << '\n';
    }
    has_failed_ = true;
    return true;
}

bool Repl::run() {
    std::optional<LineEditor> editor;
    if (is_interactive_) {
        std::cerr << "gk: :help lists the commands, and Ctrl-D quits\n";
        editor.emplace(history_file(), [this](const std::string& line, const std::string& word) {
            return completions(line, word);
        });
    }
    PipedLines piped;
    std::string comments;  // they are the help of a definition that follows them
    for (std::string entry; !is_over_;) {
        if (editor) interrupt_ = false;
        const std::optional<std::string> line =
            editor ? editor->read(entry.empty() ? "gk> " : "... ") : piped.read();
        if (interrupt_ && !editor) throw Interrupted{};
        if (interrupt_.exchange(false)) entry.clear();
        is_over_ = !line;
        if (entry.empty() && line) {
            if (line->starts_with('#')) {
                comments += *line;
                continue;
            }
            if (starts_definition(*line)) entry.swap(comments);
            handle(std::exchange(comments, {}), false);
        }
        entry += line.value_or("");
        if (!editor && ends_in_if(entry) && piped.is_else_next()) continue;
        if (!handle(entry, !is_over_)) continue;
        if (editor && entry.size() > 1)
            editor->remember(entry.substr(0, entry.find_last_not_of('\n') + 1));
        entry.clear();
    }
    return is_interactive_ || !has_failed_;
}

}  // namespace gk::cli
