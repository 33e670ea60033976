#include "runtime/cli/repl/line_editor.hpp"

#include <fmt/ranges.h>
#include <histedit.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <iostream>

namespace gk::cli {
namespace {

constexpr int history_size = 2000;

}  // namespace

struct LineEditor::State {
    static State& of(EditLine* editor) {
        void* state = nullptr;
        el_get(editor, EL_CLIENTDATA, &state);
        return *static_cast<State*>(state);
    }

    static char* show_prompt(EditLine* editor) { return of(editor).prompt.data(); }

    static unsigned char complete(EditLine* editor, int /*key*/) noexcept {
        const LineInfo* const info = el_line(editor);
        const std::string line(info->buffer, info->cursor);
        // In a string or after a command the word may be a path.
        const bool is_path = std::ranges::count(line, '"') % 2 != 0 || line.starts_with(":load ") ||
                             line.starts_with(":save ");
        const std::string word =
            line.substr(line.find_last_of(is_path ? " \"" : " \t\n\"'()[]{},;=+-*/%<>&|^~@") + 1);
        if (line.find_first_not_of(" \t") == std::string::npos)
            return el_insertstr(editor, "    ") == 0 ? CC_REFRESH : CC_ERROR;
        std::vector<std::string> words = of(editor).completer(is_path ? "\"" : line, word);
        std::erase_if(words, [&](const std::string& other) { return !other.starts_with(word); });
        if (words.empty()) return CC_ERROR;
        std::string common = words[0];
        for (const std::string& other : words)
            common.erase(std::ranges::mismatch(common, other).in1, common.end());
        if (common.size() > word.size())
            return el_insertstr(editor, common.c_str() + word.size()) == 0 ? CC_REFRESH : CC_ERROR;
        std::cerr << fmt::format("\n{}\n", fmt::join(words, "  "));
        return CC_REDISPLAY;
    }

    /// The terminal brackets what is pasted, so that its tabs and newlines are only text.
    static unsigned char paste(EditLine* editor, int /*key*/) noexcept {
        constexpr std::wstring_view end = L"\x1B[201~";
        std::wstring text;
        for (wchar_t next = 0; !text.ends_with(end) && el_wgetc(editor, &next) == 1;)
            text += next == '\r' ? L'\n' : next;
        if (text.ends_with(end)) text.resize(text.size() - end.size());
        return el_winsertstr(editor, text.c_str()) == 0 ? CC_REFRESH : CC_ERROR;
    }

    std::string history_file;
    Completer completer;
    std::string prompt;
    std::unique_ptr<History, void (*)(History*)> entries{history_init(), history_end};
    std::unique_ptr<EditLine, void (*)(EditLine*)> editor{nullptr, el_end};
    HistEvent event{};
};

LineEditor::LineEditor(std::string history_file, Completer completer)
    : state_(new State{std::move(history_file), std::move(completer)}) {
    // Scripts are UTF-8 whatever the locale.
    if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) std::ignore = std::setlocale(LC_CTYPE, "");
    state_->editor.reset(el_init("gk", stdin, stderr, stderr));
    EditLine* const editor = state_->editor.get();
    if (editor == nullptr || !state_->entries) throw std::bad_alloc();
    history(state_->entries.get(), &state_->event, H_SETSIZE, history_size);
    history(state_->entries.get(), &state_->event, H_SETUNIQUE, 1);
    history(state_->entries.get(), &state_->event, H_LOAD, state_->history_file.c_str());
    el_set(editor, EL_CLIENTDATA, state_.get());
    el_set(editor, EL_PROMPT, State::show_prompt);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_HIST, history, state_->entries.get());
    // The narrow form leaks its copies of these texts.
    el_wset(editor, EL_ADDFN, L"gk-complete", L"Complete a name", State::complete);
    el_wset(editor, EL_ADDFN, L"gk-paste", L"Take pasted text", State::paste);
    for (const auto& [key, action] : {std::pair("^I", "gk-complete"),
                                      {"\\e[200~", "gk-paste"},
                                      {"^R", "em-inc-search-prev"},
                                      {"^W", "ed-delete-prev-word"},
                                      {"\\e[3~", "ed-delete-next-char"}})
        el_set(editor, EL_BIND, key, action, nullptr);
    el_source(editor, nullptr);
}

LineEditor::~LineEditor() {
    history(state_->entries.get(), &state_->event, H_SAVE, state_->history_file.c_str());
}

std::optional<std::string> LineEditor::read(std::string prompt) {
    state_->prompt = std::move(prompt);
    int count = 0;
    el_resize(state_->editor.get());
    std::cerr << "\x1B[?2004h";
    const char* const line = el_gets(state_->editor.get(), &count);
    const bool was_signalled = line == nullptr && count < 0 && errno == EINTR;
    std::cerr << "\x1B[?2004l" << (line == nullptr ? "\n" : "");
    if (line != nullptr) return line;
    return was_signalled ? std::optional<std::string>("") : std::nullopt;
}

void LineEditor::remember(const std::string& entry) {
    history(state_->entries.get(), &state_->event, H_ENTER, entry.c_str());
}

}  // namespace gk::cli
