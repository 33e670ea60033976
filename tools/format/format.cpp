#include "tools/format/format.hpp"

#include <stdexcept>

#include "dsl/parser.hpp"
#include "dsl/utf8.hpp"
#include "tools/format/lines.hpp"
#include "tools/format/spacing.hpp"

namespace gk::tools {
namespace {

class Formatter {
public:
    explicit Formatter(const Outline& outline) : outline_(outline), tokens_(outline.tokens) {}

    std::string script() && {
        write_statements(outline_.statements, tokens_.size() - 1, 0, 0);
        return std::move(page_).finish();
    }

private:
    /// Ends on a new line, where the token `end` goes.
    void write_statements(const std::vector<Statement>& statements, TokenId end, std::size_t indent,
                          std::size_t end_indent) {
        bool has_started = false;
        for (const Statement& statement : statements) {
            page_.start_line(Gap(outline_, statement.first), indent, indent,
                             {.first = has_started, .between = true, .last = true});
            write_statement(statement, indent);
            has_started = true;
        }
        page_.start_line(Gap(outline_, end), indent, end_indent,
                         {.first = has_started, .between = true});
    }

    void write_statement(const Statement& statement, std::size_t indent) {
        if (statement.clauses[0].block && write_on_one_line(statement, indent)) return;
        for (const Clause& clause : statement.clauses) {
            if (clause.first != statement.first) write_before_else(clause.first, indent);
            write_words(outline_, clause, indent, page_);
            if (!clause.block) continue;
            write_statements(clause.block->statements, clause.block->end, indent + indent_width,
                             indent);
            page_.write("}");
        }
    }

    void write_before_else(TokenId word, std::size_t indent) {
        if (const Gap gap(outline_, word); gap.has_comment()) {
            page_.start_line(gap, indent, indent, {});
        } else {
            page_.write(" ");
        }
    }

    /// A statement that was on one line stays so, if it fits and no block holds two statements.
    bool write_on_one_line(const Statement& statement, std::size_t indent) {
        const Clause& first = statement.clauses[0];
        const std::optional<TokenId> name = outline_.defined_name(first);
        const TokenId start = name ? *name - 1 : first.first;  // past any `@math`
        for (TokenId i = start + 1; i < statement.end; ++i) {
            if (tokens_[i].starts_line) return false;
        }
        Statement rest = statement;
        rest.clauses[0].first = start;
        std::string line;
        if (!add_flat(rest, line) || indent + dsl::count_characters(line) > page_width)
            return false;
        if (start != first.first) {
            write_words(outline_, {first.first, start}, indent, page_);
            page_.start_line(Gap(outline_, start), indent, indent, {});
        }
        page_.write(line);
        return true;
    }

    bool add_flat(const Statement& statement, std::string& line) const {
        for (const Clause& clause : statement.clauses) {
            if (!line.empty()) line += ' ';
            TokenId id = clause.first;
            for (const Spacing& spacing : spacing_of(outline_, clause))
                line.append(spacing.has_space ? " " : "").append(tokens_[id++].text);
            if (!clause.block) continue;
            const std::vector<Statement>& inner = clause.block->statements;
            if (inner.size() > 1 || (inner.size() == 1 && !add_flat(inner[0], line))) return false;
            line += " }";
        }
        return true;
    }

    const Outline& outline_;
    const std::vector<Token>& tokens_;
    Page page_;
};

/// The tokens, with an empty one where each statement ends.
void add_content(const Outline& outline, const std::vector<Statement>& statements,
                 std::vector<std::string_view>& content) {
    for (const Statement& statement : statements) {
        for (const Clause& clause : statement.clauses) {
            for (TokenId i = clause.first; i < clause.end; ++i)
                content.push_back(outline.tokens[i].text);
            if (clause.block) add_content(outline, clause.block->statements, content);
        }
        content.emplace_back();
    }
}

/// All that formatting must keep. Throws if the text does not parse.
std::vector<std::string_view> content_of(const Outline& outline) {
    std::vector<std::string_view> content;
    for (const dsl::Span& comment : dsl::parse(outline.source).comments)
        content.push_back(comment.text().substr(0, comment.text().find_last_not_of(" \t") + 1));
    add_content(outline, outline.statements, content);
    return content;
}

}  // namespace

std::string format(const dsl::SourcePtr& source) {
    const Outline before(source);
    const std::vector<std::string_view> content = content_of(before);
    std::string text = Formatter(before).script();
    if (text.size() > dsl::max_source_bytes) {
        dsl::fail(dsl::ErrorKind::limit, {source, 0, 0},
                  "once formatted, the script would be too large to run",
                  "keep data in a file, and load it");
    }
    // The result replaces the user's file, so a fault of the formatter's must not get that far.
    if (text != source->text() &&
        content_of(Outline(dsl::make_source(source->name(), text))) != content)
        throw std::logic_error("formatting would change the meaning of '" + source->name() + "'");
    return text;
}

}  // namespace gk::tools
