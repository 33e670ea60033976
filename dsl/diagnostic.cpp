#include "dsl/diagnostic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "dsl/utf8.hpp"

namespace gk::dsl {
namespace {

constexpr std::string_view bold = "1";
constexpr std::string_view red = "1;31";
constexpr std::string_view green = "1;32";
constexpr std::string_view cyan = "1;36";

/// A longer line is cropped to this many characters around the mark.
constexpr std::size_t max_shown = 120;
constexpr std::size_t shown_before_mark = 40;

/// A line of source, cut where the mark begins and ends.
struct Excerpt {
    std::string before;
    std::string marked;
    std::string after;
};

/// Tabs become spaces so that the mark lines up, and control characters never reach the terminal.
std::string printable(std::string_view text) {
    std::string result;
    for (const char c : text) {
        if (c == '\t') {
            result += "    ";
        } else {
            result += static_cast<unsigned char>(c) < ' ' || c == '\x7F' ? '?' : c;
        }
    }
    return result;
}

Excerpt excerpt_of(const Span& span) {
    const auto [number, column] = span.source->position(span.begin);
    const std::string_view line = span.source->line(number);
    const std::size_t length = count_characters(line);
    const std::size_t mark = column - 1;
    const std::size_t first = length > max_shown ? mark - std::min(mark, shown_before_mark) : 0;
    const std::size_t last = first + max_shown;
    const std::size_t mark_end = std::min(mark + count_characters(span.text()), last);
    const auto part = [&](std::size_t from, std::size_t to) {
        const std::size_t offset = offset_of_character(line, from);
        return printable(line.substr(offset, offset_of_character(line, to) - offset));
    };
    return {(first > 0 ? "..." : "") + part(first, mark), part(mark, mark_end),
            part(mark_end, last) + (last < length ? "..." : "")};
}

class Renderer {
public:
    explicit Renderer(bool colour) : colour_(colour) {}

    [[nodiscard]] std::string entry(const Span& span, std::string_view label,
                                    std::string_view style, std::string_view message) const {
        std::string heading = fmt::format("{} {}", paint(label, style), message);
        if (!span) return heading;
        return fmt::format("{} {}\n{}", paint(to_string(span) + ":", bold), heading, quote(span));
    }

private:
    [[nodiscard]] std::string paint(std::string_view text, std::string_view style) const {
        return colour_ ? fmt::format("\x1B[{}m{}\x1B[0m", style, text) : std::string(text);
    }

    [[nodiscard]] std::string quote(const Span& span) const {
        const auto [before, marked, after] = excerpt_of(span);
        const std::string number = fmt::format("{:>5}", span.line());
        const std::string mark =
            "^" + std::string(std::max<std::size_t>(count_characters(marked), 1) - 1, '~');
        return fmt::format("{} | {}{}{}\n{} | {}{}", number, before, marked, after,
                           std::string(number.size(), ' '),
                           std::string(count_characters(before), ' '), paint(mark, green));
    }

    bool colour_;
};

/// Insertions, deletions, replacements and swaps of neighbours, whatever the letter case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    const auto same = [&](std::size_t i, std::size_t j) {
        return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
               std::tolower(static_cast<unsigned char>(b[j - 1]));
    };
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    std::vector<std::size_t> above;
    for (std::size_t i = 1; i <= a.size(); ++i) {
        const auto two_above = std::exchange(above, row);
        row[0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i, j) ? 0 : 1)});
            if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
                row[j] = std::min(row[j], two_above[j - 2] + 1);
            }
        }
    }
    return row.back();
}

}  // namespace

std::string_view name(ErrorKind kind) {
    switch (kind) {
        case ErrorKind::syntax: return "syntax";
        case ErrorKind::name: return "name";
        case ErrorKind::type: return "type";
        case ErrorKind::rank: return "rank";
        case ErrorKind::shape: return "shape";
        case ErrorKind::argument: return "argument";
        case ErrorKind::context: return "context";
        case ErrorKind::index: return "index";
        case ErrorKind::value: return "value";
        case ErrorKind::assertion: return "assertion";
        case ErrorKind::file: return "file";
        case ErrorKind::limit: return "limit";
        case ErrorKind::memory: return "memory";
    }
    return {};
}

std::string render(const Diagnostic& diagnostic, bool colour) {
    const Renderer renderer(colour);
    std::string text = renderer.entry(diagnostic.span, "error:", red, diagnostic.message);
    if (!diagnostic.hint.empty()) text += "\n" + renderer.entry({}, "hint:", cyan, diagnostic.hint);
    for (const Note& note : diagnostic.notes) {
        text += "\n" + renderer.entry(note.span, "note:", cyan, note.message);
    }
    return text;
}

ScriptError::ScriptError(Diagnostic diagnostic)
    : std::runtime_error(render(diagnostic)), diagnostic_(std::move(diagnostic)) {}

void fail(ErrorKind kind, Span span, std::string message, std::string hint) {
    throw ScriptError({kind, std::move(span), std::move(message), std::move(hint), {}});
}

std::optional<std::string> nearest_name(std::string_view name,
                                        std::span<const std::string> candidates) {
    constexpr std::size_t longest_compared = 100;
    if (name.size() > longest_compared) return std::nullopt;
    std::optional<std::string> nearest;
    // One slip is allowed for every three letters, so `x` is never taken for `y`.
    std::size_t too_far = (name.size() + 1) / 3 + 1;
    for (const std::string& candidate : candidates) {
        if (candidate == name || candidate.size() >= name.size() + too_far) continue;
        if (const std::size_t distance = edit_distance(name, candidate); distance < too_far) {
            too_far = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

}  // namespace gk::dsl
