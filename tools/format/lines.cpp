#include "tools/format/lines.hpp"

#include <algorithm>
#include <vector>

#include "dsl/utf8.hpp"
#include "tools/format/spacing.hpp"

namespace gk::tools {
namespace {

/// Lines are not aligned with a bracket that stands further right, which would leave little room.
constexpr std::size_t last_aligned_column = page_width / 2;
/// A break that leaves a shorter line is a last resort.
constexpr std::size_t shortest_broken_line = page_width * 2 / 5;

struct Word {
    const Token& token;
    Spacing spacing;
    std::size_t width = 0;
    bool starts_line = false;
    std::size_t indent = 0;          ///< of the line that it starts
    std::size_t comment_indent = 0;  ///< of the comments above that line
    std::size_t widest_line = 0;     ///< of those that start directly within this bracket
};

/// How the lines within a bracket are indented, and one that starts by closing it.
struct Margin {
    std::size_t inner = 0;
    std::size_t outer = 0;
};

class Layout {
public:
    Layout(const Outline& outline, const Clause& clause, std::size_t indent, std::size_t column)
        : indent_(indent), first_column_(column), hang_(indent_width * (clause.block ? 2 : 1)) {
        TokenId id = clause.first;
        for (const Spacing& spacing : spacing_of(outline, clause)) {
            const Token& token = outline.tokens[id];
            words_.push_back({token, spacing, dsl::count_characters(token.text),
                              id > clause.first && keeps_break(outline, clause, id)});
            ++id;
        }
        // The last pass adds no break, so its result is what the next formatting would find.
        do {
            measure_lines();
        } while (place_lines());
    }

    [[nodiscard]] const std::vector<Word>& words() const { return words_; }

private:
    static bool keeps_break(const Outline& outline, const Clause& clause, TokenId id) {
        const Token& token = outline.tokens[id];
        if (token.is_any({"fn", "kernel"})) return true;
        const bool clings = token.is_any({",", "{"}) ||
                            (id == clause.first + 1 && outline.tokens[clause.first].is("else"));
        return token.starts_line && (!clings || Gap(outline, id).has_comment());
    }

    [[nodiscard]] std::size_t advance(std::size_t i) const {
        return words_[i].width + (words_[i].spacing.has_space && !words_[i].starts_line ? 1 : 0);
    }

    [[nodiscard]] bool ends_line(std::size_t i) const {
        return i == words_.size() || words_[i].starts_line;
    }

    void measure_lines() {
        std::vector<Word*> open;
        Word* holder = nullptr;
        std::size_t width = 0;
        for (std::size_t i = 0; i < words_.size(); ++i) {
            Word& word = words_[i];
            if (word.starts_line) {
                holder = open.empty() || word.token.closes() ? nullptr : open.back();
                width = 0;
            }
            width += advance(i);
            if (holder != nullptr) holder->widest_line = std::max(holder->widest_line, width);
            if (word.token.opens()) open.emplace_back(&word)->widest_line = 0;
            if (word.token.closes()) open.pop_back();
        }
    }

    /// If the line that starts there is too long, breaks it at the last of the cheapest places.
    bool break_if_long(std::size_t first, std::size_t column) {
        Word* best = nullptr;
        bool best_is_short = false;
        for (std::size_t i = first; i == first || !ends_line(i); ++i) {
            const std::optional<int> cost = words_[i].spacing.break_cost;
            const bool is_short = column < shortest_broken_line;
            if (cost && i > first &&
                (best == nullptr || (best_is_short && !is_short) ||
                 cost <= best->spacing.break_cost)) {
                best = &words_[i];
                best_is_short = is_short;
            }
            column += advance(i);
            if (column > page_width && best != nullptr) return best->starts_line = true;
        }
        return false;
    }

    /// `column` is just past the bracket, on a line with that indent.
    [[nodiscard]] Margin margin_within(std::size_t bracket, std::size_t column,
                                       std::size_t indent) const {
        if (ends_line(bracket + 1)) return {indent + indent_width, indent};
        const bool aligns =
            column <= last_aligned_column && column + words_[bracket].widest_line <= page_width;
        return {aligns ? column : indent + hang_, indent};
    }

    /// Returns whether it broke any.
    bool place_lines() {
        bool has_broken = false;
        std::vector<Margin> margins{{indent_ + hang_, indent_}};
        std::size_t indent = indent_;
        std::size_t column = first_column_;
        for (std::size_t i = 0; i < words_.size(); ++i) {
            Word& word = words_[i];
            if (word.starts_line) {
                const bool is_flush = word.token.is_any({"fn", "kernel", "{"});
                const Margin margin = is_flush ? Margin{indent_, indent_} : margins.back();
                word.comment_indent = margin.inner;
                word.indent = column = indent = word.token.closes() ? margin.outer : margin.inner;
            }
            if (i == 0 || word.starts_line) has_broken |= break_if_long(i, column);
            column += advance(i);
            if (word.token.opens()) margins.push_back(margin_within(i, column, indent));
            if (word.token.closes()) margins.pop_back();
        }
        return has_broken;
    }

    std::vector<Word> words_;
    std::size_t indent_;
    std::size_t first_column_;
    std::size_t hang_;  ///< twice as deep before a block, to stand apart from its statements
};

}  // namespace

void write_words(const Outline& outline, const Clause& clause, std::size_t indent, Page& page) {
    const Layout layout(outline, clause, indent, page.column());
    TokenId id = clause.first;
    for (const Word& word : layout.words()) {
        if (word.starts_line) {
            page.start_line(Gap(outline, id), word.comment_indent, word.indent, {});
        } else if (word.spacing.has_space) {
            page.write(" ");
        }
        page.write(word.token.text);
        ++id;
    }
}

}  // namespace gk::tools
