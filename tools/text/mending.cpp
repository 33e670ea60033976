#include "tools/text/mending.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "dsl/parser.hpp"

namespace gk::tools {
namespace {

/// It parses, has no name that could be unknown, and is an error of types.
constexpr std::string_view unusable = "None[0]";

void collect_names(const Outline& outline, const Statement& statement,
                   std::set<std::string_view>& names) {
    for (const Clause& clause : statement.clauses) {
        if (const std::optional<TokenId> defined = outline.defined_name(clause)) {
            names.insert(outline.tokens[*defined].text);
            continue;
        }
        for (const TokenId target : outline.targets(clause))
            names.insert(outline.tokens[target].text);
        if (!clause.block) continue;
        for (const Statement& inner : clause.block->statements)
            collect_names(outline, inner, names);
    }
}

/// Parses the clause by itself, with an empty block.
std::optional<dsl::Diagnostic> syntax_error(const Outline& outline, const Clause& clause,
                                            bool follows_block) {
    const std::vector<Token>& tokens = outline.tokens;
    const TokenId first = follows_block ? clause.first + 1 : clause.first;  // past its `else`
    const std::uint32_t begin = tokens[first].begin;
    const std::uint32_t end =
        std::max(begin, tokens[clause.block ? clause.end : clause.end - 1].end());
    const std::string before = follows_block ? "if x {} else " : "";
    try {
        dsl::parse(dsl::make_source("", before + outline.source->text().substr(begin, end - begin) +
                                            (clause.block ? "}" : "")));
        return std::nullopt;
    } catch (const dsl::ScriptError& thrown) {
        // Whether a `return` or a `break` may stand there shows only in the whole script.
        if (thrown.kind() == dsl::ErrorKind::context) return std::nullopt;
        dsl::Diagnostic error = thrown.diagnostic();
        const auto placed = [&](std::size_t offset) -> std::uint32_t {
            return std::min<std::size_t>(begin + std::max(offset, before.size()) - before.size(),
                                         end);
        };
        error.span = {outline.source, placed(error.span.begin), placed(error.span.end)};
        constexpr std::string_view end_of_text = "the end of the text";
        if (error.message.ends_with(end_of_text) && tokens[clause.end].kind != Token::Kind::end) {
            error.message.resize(error.message.size() - end_of_text.size());
            error.message += tokens[clause.end].starts_line
                                 ? "the end of the line"
                                 : fmt::format("'{}'", tokens[clause.end].text);
        }
        return error;
    }
}

std::string stand_in(const Outline& outline, const Statement& statement) {
    std::set<std::string_view> names;
    collect_names(outline, statement, names);
    std::erase_if(names, std::not_fn(is_valid_name));
    if (names.empty()) names.insert("_");
    return fmt::format("{} = {};", fmt::join(names, ", "), unusable);
}

/// Words that can stand before the block of a branch or a loop. Empty for any other clause.
std::string header_stand_in(const Outline& outline, const Clause& clause, bool follows_block) {
    const Token& word = outline.tokens[follows_block ? clause.first + 1 : clause.first];
    if (!clause.block) return {};
    if (word.is("if")) return fmt::format("{}if {}", follows_block ? "else " : "", unusable);
    if (follows_block || !word.is_any({"while", "for"})) return {};
    const std::string_view counter = outline.tokens[clause.first + 1].text;
    return fmt::format("for {} in {}", word.is("for") && is_valid_name(counter) ? counter : "_",
                       unusable);
}

}  // namespace

void Mending::find_errors(const Statement& statement, std::vector<dsl::Diagnostic>& errors) {
    for (const Clause& clause : statement.clauses) {
        const bool follows_block = clause.first != statement.first;
        if (const auto error = syntax_error(original_, clause, follows_block)) {
            errors.push_back(*error);
            if (header_stand_in(original_, clause, follows_block).empty()) {
                replaced_.insert(&statement);
            } else {
                replaced_headers_.insert(&clause);
            }
        } else if (clause.block && !clause.block->is_closed) {
            errors.push_back({dsl::ErrorKind::syntax, original_.span(original_.tokens[clause.end]),
                              "this '{' is never closed", "end its block with '}'"});
        }
        if (!clause.block) continue;
        for (const Statement& inner : clause.block->statements) find_errors(inner, errors);
    }
}

std::vector<dsl::Diagnostic> Mending::mend_syntax() {
    std::vector<dsl::Diagnostic> errors;
    for (const Statement& statement : original_.statements) find_errors(statement, errors);
    // The pieces of a broken line are not mistakes of their own.
    const auto repeats = std::ranges::unique(
        errors, {}, [](const dsl::Diagnostic& error) { return error.span.line(); });
    errors.erase(repeats.begin(), repeats.end());
    write_mended();
    return errors;
}

bool Mending::replace_statement_at(std::uint32_t offset) {
    const std::vector<const Statement*> around =
        original_.statements_around(original_.token_at(offset));
    if (around.empty() || !replaced_.insert(around.back()).second) return false;
    write_mended();
    return true;
}

void Mending::add_patches(const Statement& statement) {
    const std::vector<Token>& tokens = original_.tokens;
    if (replaced_.contains(&statement)) {
        patches_.push_back({tokens[statement.first].begin, tokens[statement.end - 1].end(),
                            stand_in(original_, statement)});
        return;
    }
    for (const Clause& clause : statement.clauses) {
        if (replaced_headers_.contains(&clause)) {
            patches_.push_back(
                {tokens[clause.first].begin, tokens[clause.end].begin,
                 header_stand_in(original_, clause, clause.first != statement.first)});
        }
        if (!clause.block) continue;
        for (const Statement& inner : clause.block->statements) add_patches(inner);
        if (clause.block->is_closed) continue;
        // More may be missing than the brace, such as a `return`.
        const std::uint32_t last = tokens[clause.block->end - 1].end();
        patches_.push_back({last, last, fmt::format("; _ = {} }}", unusable)});
    }
}

void Mending::write_mended() {
    patches_.clear();
    for (const Statement& statement : original_.statements) add_patches(statement);
    const std::string_view original = original_.source->text();
    std::string text;
    std::uint32_t copied = 0;
    for (const Patch& patch : patches_) {
        text.append(original.substr(copied, patch.begin - copied)).append(patch.text);
        copied = patch.end;
    }
    mended_ = dsl::make_source(original_.source->name(), text.append(original.substr(copied)));
}

dsl::Span Mending::to_original(const dsl::Span& span) const {
    if (span.source != mended_) return span;
    std::int64_t begin = span.begin;
    std::int64_t end = span.end;
    // Each patch is taken back in turn, so the offsets up to it are the original's.
    for (const Patch& patch : patches_) {
        if (end <= patch.begin && begin < patch.begin) break;
        const std::int64_t last = patch.begin + std::ssize(patch.text);
        if (begin >= patch.begin && begin < last) return {};
        if (begin >= last) begin += patch.end - last;
        end = std::max(end, last) + patch.end - last;
    }
    return {original_.source, static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)};
}

std::optional<std::uint32_t> Mending::to_mended(std::uint32_t offset) const {
    std::uint32_t mended = offset;
    for (const Patch& patch : patches_) {
        if (offset < patch.begin) break;
        if (offset < patch.end) return std::nullopt;
        mended += patch.text.size() - (patch.end - patch.begin);
    }
    return mended;
}

}  // namespace gk::tools
