// Reads lines from a terminal, through libedit.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gk::cli {

class LineEditor {
public:
    /// Takes the line up to the cursor and the word that ends there, and gives the words that could
    /// stand in its place.
    using Completer =
        std::function<std::vector<std::string>(const std::string& line, const std::string& word)>;

    /// History is kept in that file, unless it is empty.
    LineEditor(std::string history_file, Completer completer);
    ~LineEditor();
    LineEditor(const LineEditor&) = delete;
    LineEditor& operator=(const LineEditor&) = delete;

    /// With its newline, and with more lines if they were pasted. Empty after a signal, and nothing
    /// at the end of input.
    std::optional<std::string> read(std::string prompt);
    void remember(const std::string& entry);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace gk::cli
