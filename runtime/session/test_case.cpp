#include "runtime/session/test_case.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "runtime/device/system.hpp"

namespace gk::runtime {
namespace {

namespace fs = std::filesystem;

class EmptyWorkingDirectory {
public:
    EmptyWorkingDirectory() { fs::current_path(folder_.path(".")); }
    ~EmptyWorkingDirectory() {
        std::error_code ignored;
        fs::current_path(before_, ignored);
    }
    EmptyWorkingDirectory(const EmptyWorkingDirectory&) = delete;
    EmptyWorkingDirectory& operator=(const EmptyWorkingDirectory&) = delete;

private:
    fs::path before_ = fs::current_path();
    device::PrivateFolder folder_;
};

/// What follows the label on each line that starts with it.
std::vector<std::string> labelled_lines(const std::string& text, std::string_view label) {
    std::vector<std::string> found;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with(label))
            found.push_back(line.substr(label.size() + (line[label.size()] == ' ' ? 1 : 0)));
    }
    return found;
}

std::string lower_case(std::string text) {
    for (char& letter : text) {
        if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    }
    return text;
}

std::optional<std::string> mismatch(const dsl::ScriptError& error, const std::string& expected,
                                    const dsl::SourcePtr& source) {
    std::istringstream words(lower_case(expected));
    std::size_t line = 0;
    words >> line;
    const dsl::Span& span = error.diagnostic().span;
    if (span.source != source || span.line() != line)
        return fmt::format("the error belongs at line {}:\n{}", line, error.what());
    std::string message = error.what();
    for (std::size_t at = 0; (at = message.find(source->name())) != std::string::npos;)
        message.erase(at, source->name().size());
    for (std::string word; words >> word;) {
        if (lower_case(message).find(word) == std::string::npos)
            return fmt::format("the error lacks '{}':\n{}", word, error.what());
    }
    return std::nullopt;
}

}  // namespace

std::vector<std::string> find_test_cases(const std::string& path) {
    if (!fs::is_directory(path)) return {path};
    std::vector<std::string> cases;
    for (const fs::path& file : fs::recursive_directory_iterator(path)) {
        if (file.extension() == ".gk" && !file.filename().string().starts_with('_'))
            cases.push_back(file);
    }
    std::ranges::sort(cases);
    return cases;
}

std::optional<std::string> run_test_case(const std::string& path,
                                         std::shared_ptr<device::Device> device,
                                         SessionOptions options, const RunOptions& run) {
    const dsl::SourcePtr source = read_source(fs::absolute(path));
    const std::vector<std::string> errors = labelled_lines(source->text(), "# expect-error:");
    const std::vector<std::string> lines = labelled_lines(source->text(), "# expect-output:");
    std::string printed;
    options.print = [&](const std::string& line) { printed += line + '\n'; };
    try {
        const EmptyWorkingDirectory inside;
        Session(std::move(device), std::move(options)).run(source, run);
        if (!errors.empty()) return "it was expected to fail, and did not";
    } catch (const dsl::ScriptError& error) {
        if (errors.empty()) return error.what();
        if (auto wrong = mismatch(error, errors[0], source)) return wrong;
    }
    const std::string expected = fmt::format("{}\n", fmt::join(lines, "\n"));
    if (lines.empty() || printed == expected) return std::nullopt;
    return fmt::format("it printed\n{}and not\n{}", printed, fmt::join(lines, "\n"));
}

}  // namespace gk::runtime
