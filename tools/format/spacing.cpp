#include "tools/format/spacing.hpp"

namespace gk::tools {
namespace {

constexpr int cost_of_bracket = 10;

/// Of a break after a comma or an infix operator. Each is less than that of a bracket.
std::optional<int> cost_after(const Token& token) {
    if (token.is(",")) return 0;
    if (token.is("else")) return 1;
    if (token.is("or")) return 2;
    if (token.is("and")) return 3;
    if (token.is_any({"==", "!=", "<", "<=", ">", ">="})) return 4;
    if (token.is_any({"|", "^", "&", "<<", ">>"})) return 5;
    if (token.is_any({"+", "-"})) return 6;
    if (token.is_any({"*", "/", "//", "%", "@"})) return 7;
    return std::nullopt;
}

struct Place {
    bool in_signature = false;
    bool after_prefix = false;  ///< the token before is a sign, `~`, or the `@` of `@math`
    int depth = 0;
};

bool has_space(const Token& before, const Token& token, const Place& place) {
    if (before.opens() || token.closes() || token.is(",") || place.after_prefix) return false;
    if (before.is(",")) return true;
    if (token.is(":")) return false;
    if (token.is(".") || before.is(".")) return false;
    const bool is_parameter = place.in_signature && place.depth == 1;
    if (before.is(":")) return is_parameter;
    if (before.is("=") || token.is("=")) return place.depth == 0 || is_parameter;
    return !token.opens() || !before.ends_operand();
}

}  // namespace

std::vector<Spacing> spacing_of(const Outline& outline, const Clause& clause) {
    const std::vector<Token>& tokens = outline.tokens;
    std::vector<Spacing> all(1);
    Place place{outline.defined_name(clause).has_value()};
    for (TokenId i = clause.first + 1; i < clause.end; ++i) {
        const Token& before = tokens[i - 1];
        const bool follows_operand = i > clause.first + 1 && tokens[i - 2].ends_operand();
        place.depth += before.opens() ? 1 : before.closes() ? -1 : 0;
        place.after_prefix = !follows_operand && before.is_any({"-", "+", "~", "@"});
        Spacing& spacing = all.emplace_back(Spacing{has_space(before, tokens[i], place)});
        if (tokens[i].closes() || (!follows_operand && !before.is(","))) continue;
        if (const std::optional<int> cost = cost_after(before))
            spacing.break_cost = place.depth * cost_of_bracket + *cost;
    }
    if (clause.block) all.push_back({true});
    return all;
}

}  // namespace gk::tools
