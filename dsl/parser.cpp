// Converts what the grammar recognised into the AST.
#include "dsl/parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "dsl/literal.hpp"
#include "dsl/syntax_error.hpp"
#include "dsl/syntax_tree.hpp"
#include "support/stack.hpp"

namespace gk::dsl {
namespace {

using syntax::Kind;
using syntax::Node;
using Nodes = std::vector<const Node*>;

/// A trailing comma is left out.
Nodes children(const Node& parent) {
    Nodes found;
    for (std::uint32_t back = 1; back <= parent.descendants;) {
        const Node* child = &parent - back;
        if (child->kind != Kind::comma) found.push_back(child);
        back += child->descendants + 1;
    }
    std::ranges::reverse(found);
    return found;
}

bool ends_in_comma(const Node& parent) {
    return parent.descendants > 0 && (&parent - 1)->kind == Kind::comma;
}

ExprPtr boxed(Expr expr) { return std::make_unique<Expr>(std::move(expr)); }

BinaryOp operator_spelled(std::string_view text) {
    auto op = BinaryOp::logical_or;
    while (spelling(op) != text) op = static_cast<BinaryOp>(static_cast<int>(op) + 1);
    return op;
}

constexpr int not_precedence = 2;
constexpr int comparison_precedence = 3;
constexpr int shift_precedence = 7;
constexpr int unary_precedence = 10;

int precedence(BinaryOp op) {
    switch (op) {
        case BinaryOp::logical_or: return 0;
        case BinaryOp::logical_and: return 1;
        case BinaryOp::bit_or: return 4;
        case BinaryOp::bit_xor: return 5;
        case BinaryOp::bit_and: return 6;
        case BinaryOp::shift_left:
        case BinaryOp::shift_right: return shift_precedence;
        case BinaryOp::add:
        case BinaryOp::subtract: return 8;
        case BinaryOp::multiply:
        case BinaryOp::divide:
        case BinaryOp::floor_divide:
        case BinaryOp::modulo:
        case BinaryOp::matmul: return 9;
        case BinaryOp::power: return 11;
        default: return comparison_precedence;
    }
}

/// `n == 3 | n == 2` would compare with `3 | n`.
void refuse_bit_operators_between(const std::vector<Link>& comparisons) {
    for (const Link& link : std::span(comparisons).first(comparisons.size() - 1)) {
        const auto* run = std::get_if<Binary>(&link.operand->node);
        if (run == nullptr || precedence(run->rest[0].op) >= shift_precedence) continue;
        if (link.operand->span.end > run->rest.back().operand->span.end) continue;  // bracketed
        fail(ErrorKind::syntax, run->rest[0].op_span,
             fmt::format("'{}' binds more tightly than the comparisons around it",
                         spelling(run->rest[0].op)),
             "bracket each comparison, or write 'and' and 'or'");
    }
}

class Converter {
public:
    explicit Converter(SourcePtr source) : source_(std::move(source)) {}

    Script script(const Node& root) {
        Script script{source_};
        for (const Node* node : children(root)) {
            const Nodes parts = children(*node);
            if (node->kind == Kind::definition) {
                script.definitions.push_back(definition(*node));
            } else if (node->kind == Kind::import) {
                script.imports.push_back({span(*node), string_literal(span(*parts[0]))});
            } else if (node->kind == Kind::param) {
                script.statements.push_back(
                    {span(*node), Param{identifier(*parts[0]), expression(*parts[1])}});
            } else {
                script.statements.push_back(statement(*node));
            }
        }
        return script;
    }

private:
    /// What is left of a flat list of operands and operators.
    using Tokens = std::span<const Node* const>;

    [[nodiscard]] Span span(const Node& node) const { return {source_, node.begin, node.end}; }
    [[nodiscard]] std::string_view text(const Node& node) const { return span(node).text(); }
    [[nodiscard]] Identifier identifier(const Node& node) const {
        return {std::string(text(node)), span(node)};
    }

    void deepen(const Node& at) {
        if (++depth_ > max_nesting) reject(source_, at.begin, syntax::Expected::less_nesting);
    }

    std::vector<Expr> expressions(const Nodes& nodes) {
        std::vector<Expr> items;
        items.reserve(nodes.size());
        for (const Node* node : nodes) items.push_back(expression(*node));
        return items;
    }

    Expr expression(const Node& node) {
        const Nodes parts = children(node);
        switch (node.kind) {
            case Kind::name: return {span(node), Name{std::string(text(node))}};
            case Kind::number: return number_literal(span(node));
            case Kind::string: return {span(node), StringLiteral{string_literal(span(node))}};
            case Kind::format_string: return {span(node), format_string(node)};
            case Kind::true_literal: return {span(node), BoolLiteral{true}};
            case Kind::false_literal: return {span(node), BoolLiteral{false}};
            case Kind::none_literal: return {span(node), NoneLiteral{}};
            case Kind::list: return {span(node), List{expressions(parts)}};
            case Kind::record: return {span(node), record(parts)};
            case Kind::call: return {span(node), call(parts)};
            case Kind::operators: {
                Tokens tokens = parts;
                return operators(tokens, 0);
            }
            case Kind::expression:
                if (parts.size() == 1) return expression(*parts[0]);
                return {span(node),
                        Conditional{boxed(expression(*parts[1])), boxed(expression(*parts[0])),
                                    boxed(expression(*parts[2]))}};
            default:
                if (parts.size() != 1 || (ends_in_comma(node) && node.kind == Kind::bracketed)) {
                    return {span(node), Tuple{expressions(parts)}};
                }
                return {span(node), expression(*parts[0]).node};
        }
    }

    FormatString format_string(const Node& node) {
        if (text(node).find('\n') != std::string_view::npos)
            fail(ErrorKind::syntax, span(node), "an f-string stands on one line",
                 "join several with '+'");
        FormatString format;
        for (const Node* part : children(node)) {
            if (part->kind == Kind::format_text) {
                format.parts.push_back({format_text(span(*part))});
                continue;
            }
            const Nodes field = children(*part);
            format.parts.push_back({"", boxed(expression(*field[0])),
                                    field.size() > 1 ? format_string(*field[1]) : FormatString{}});
        }
        return format;
    }

    Record record(const Nodes& parts) {
        Record record;
        std::set<std::string> named;
        for (const Node* part : parts) {
            const Nodes pair = children(*part);
            Identifier name = identifier(*pair[0]);
            if (pair[0]->kind == Kind::string) name.text = string_literal(name.span);
            if (!named.insert(name.text).second) {
                fail(ErrorKind::name, name.span,
                     fmt::format("two items are named '{}'", name.text));
            }
            record.names.push_back(std::move(name));
            record.items.push_back(expression(*pair[1]));
        }
        return record;
    }

    Call call(const Nodes& parts) {
        Call call{identifier(*parts[0])};
        std::set<std::string> named;
        for (const Node* part : std::span(parts).subspan(1)) {
            if (part->kind != Kind::named_argument) {
                if (!named.empty()) {
                    fail(ErrorKind::syntax, span(*part),
                         "an argument by position follows one by name");
                }
                call.arguments.push_back({std::nullopt, boxed(expression(*part))});
                continue;
            }
            const Nodes pair = children(*part);
            Identifier name = identifier(*pair[0]);
            if (!named.insert(name.text).second) {
                fail(ErrorKind::argument, name.span, fmt::format("'{}' is given twice", name.text));
            }
            call.arguments.push_back({std::move(name), boxed(expression(*pair[1]))});
        }
        return call;
    }

    Subscript subscript(const Node& node) {
        if (node.kind == Kind::ellipsis) return {span(node), Ellipsis{}};
        std::vector<ExprPtr> bounds(1);
        for (const Node* part : children(node)) {
            if (part->kind == Kind::colon) {
                bounds.emplace_back();
            } else {
                bounds.back() = boxed(expression(*part));
            }
        }
        if (bounds.size() == 1) return {span(node), std::move(bounds[0])};
        if (bounds.size() > 3) fail(ErrorKind::syntax, span(node), "a slice is start:stop:step");
        bounds.resize(3);
        return {span(node),
                Slice{std::move(bounds[0]), std::move(bounds[1]), std::move(bounds[2])}};
    }

    static const Node& take(Tokens& tokens) {
        const Node& first = *tokens.front();
        tokens = tokens.subspan(1);
        return first;
    }

    Expr operand(Tokens& tokens, int least) {
        const Node& first = take(tokens);
        if (first.kind == Kind::prefix) {
            auto op = UnaryOp::negate;
            while (spelling(op) != text(first)) op = static_cast<UnaryOp>(static_cast<int>(op) + 1);
            const bool is_not = op == UnaryOp::logical_not;
            if (is_not && least > not_precedence) {
                fail(ErrorKind::syntax, span(first), "'not' needs brackets here");
            }
            deepen(first);
            Expr inner = operators(tokens, is_not ? not_precedence : unary_precedence);
            return {span(first).to(inner.span), Unary{op, boxed(std::move(inner))}};
        }
        Expr base = expression(first);
        while (!tokens.empty() && tokens.front()->kind != Kind::infix)
            base = part_of(std::move(base), take(tokens));
        return base;
    }

    /// `suffix` is a dot and a name, or subscripts in brackets.
    Expr part_of(Expr base, const Node& suffix) {
        deepen(suffix);
        const Span whole = base.span.to(span(suffix));
        if (suffix.kind == Kind::member) {
            const Span name{source_, suffix.begin + 1, suffix.end};
            return {whole, Member{boxed(std::move(base)), {std::string(name.text()), name}}};
        }
        Index index{boxed(std::move(base))};
        for (const Node* item : children(suffix)) index.subscripts.push_back(subscript(*item));
        return {whole, std::move(index)};
    }

    /// Precedence climbing: takes operators of precedence `least` and up.
    Expr operators(Tokens& tokens, int least) {
        const int outer_depth = depth_;
        Expr left = operand(tokens, least);
        const auto next_level = [&] {
            return tokens.empty() ? -1 : precedence(operator_spelled(text(*tokens.front())));
        };
        for (int level = next_level(); level >= least; level = next_level()) {
            std::vector<Link> links;
            while (next_level() == level) {
                const Node& token = take(tokens);
                const BinaryOp op = operator_spelled(text(token));
                if (op == BinaryOp::power) deepen(token);
                const int tighter = op == BinaryOp::power ? unary_precedence : level + 1;
                links.push_back({op, span(token), boxed(operators(tokens, tighter))});
            }
            const Span whole = left.span.to(links.back().operand->span);
            if (level == comparison_precedence) {
                refuse_bit_operators_between(links);
                left = {whole, Comparison{boxed(std::move(left)), std::move(links)}};
            } else {
                left = {whole, Binary{boxed(std::move(left)), std::move(links)}};
            }
        }
        depth_ = outer_depth;
        return left;
    }

    static void require_target(const Expr& target, bool may_be_tuple) {
        const Expr* whole = &target;
        while (const Expr* base = base_of(*whole)) whole = base;
        if (std::holds_alternative<Name>(whole->node)) return;
        const auto* tuple = std::get_if<Tuple>(&target.node);
        if (tuple == nullptr || !may_be_tuple)
            fail(ErrorKind::syntax, target.span, "only a name or a part of one can be assigned to");
        for (const Expr& item : tuple->items) require_target(item, true);
    }

    Assign assignment(const Nodes& parts) {
        Assign assign{expression(*parts[0]), std::nullopt, span(*parts[1]), expression(*parts[2])};
        const std::string_view op = text(*parts[1]);
        if (op != "=") assign.op = operator_spelled(op.substr(0, op.size() - 1));
        require_target(assign.target, !assign.op);
        return assign;
    }

    Block block(const Node& node) {
        Block body;
        for (const Node* child : children(node)) body.push_back(statement(*child));
        return body;
    }

    Block loop_body(const Node& node) {
        ++loops_;
        Block body = block(node);
        --loops_;
        return body;
    }

    For for_loop(const Nodes& parts) {
        Expr items = expression(*parts[1]);
        auto* range = std::get_if<Call>(&items.node);
        if (range == nullptr || range->callee.text != "range") {
            return {.counter = identifier(*parts[0]),
                    .items = boxed(std::move(items)),
                    .body = loop_body(*parts[2])};
        }
        std::vector<Argument>& bounds = range->arguments;
        if (bounds.empty() || bounds.size() > 3 || bounds.back().name) {
            fail(ErrorKind::argument, span(*parts[1]),
                 "range takes a stop, or a start, a stop and perhaps a step");
        }
        if (bounds.size() == 1) bounds.emplace(bounds.begin());
        bounds.resize(3);
        return {identifier(*parts[0]),      nullptr,
                std::move(bounds[0].value), std::move(bounds[1].value),
                std::move(bounds[2].value), loop_body(*parts[2])};
    }

    Stmt statement(const Node& node) {
        const Nodes parts = children(node);
        const Span whole = span(node);
        switch (node.kind) {
            case Kind::simple:
                if (parts.size() == 1) return {whole, ExprStmt{expression(*parts[0])}};
                return {whole, assignment(parts)};
            case Kind::if_statement: {
                If choice;
                for (std::size_t i = 0; i + 1 < parts.size(); i += 2) {
                    choice.branches.push_back({expression(*parts[i]), block(*parts[i + 1])});
                }
                if (parts.size() % 2 == 1) choice.otherwise = block(*parts.back());
                return {whole, std::move(choice)};
            }
            case Kind::for_statement: return {whole, for_loop(parts)};
            case Kind::while_statement:
                return {whole, While{expression(*parts[0]), loop_body(*parts[1])}};
            case Kind::break_statement:
            case Kind::continue_statement:
                if (loops_ == 0) {
                    fail(ErrorKind::context, whole,
                         fmt::format("'{}' stands in no loop", text(node)));
                }
                if (node.kind == Kind::break_statement) return {whole, Break{}};
                return {whole, Continue{}};
            case Kind::return_statement:
                if (!in_definition_)
                    fail(ErrorKind::context, whole, "'return' stands in no definition");
                return {whole, Return{expression(*parts[0])}};
            default:
                fail(ErrorKind::context, whole,
                     "definitions, 'import' and 'param' stand at the top level, outside any block");
        }
    }

    Dimension dimension(const Node& node) {
        if (node.kind == Kind::name) {
            return {span(node), std::nullopt, text(node) == "_" ? "" : std::string(text(node))};
        }
        if (node.kind == Kind::ellipsis) fail(ErrorKind::syntax, span(node), "'...' comes first");
        const Expr number = number_literal(span(node));
        const auto* size = std::get_if<IntLiteral>(&number.node);
        if (size == nullptr || size->value > INT64_MAX) {
            fail(ErrorKind::syntax, span(node), "a size is a whole number below 2^63");
        }
        return {span(node), static_cast<std::int64_t>(size->value), ""};
    }

    Annotation annotation(const Node& node) {
        const Nodes parts = children(node);
        Annotation result{span(node), identifier(*parts[0]), parts.size() > 1};
        if (!result.has_shape) return result;
        const Nodes sizes = children(*parts[1]);
        result.leading_axes = !sizes.empty() && sizes[0]->kind == Kind::ellipsis;
        for (const Node* size : std::span(sizes).subspan(result.leading_axes ? 1 : 0)) {
            result.dimensions.push_back(dimension(*size));
        }
        return result;
    }

    Parameter parameter(const Node& node, bool name_only) {
        Parameter result{.name_only = name_only};
        for (const Node* part : children(node)) {
            if (part->kind == Kind::name) result.name = identifier(*part);
            if (part->kind == Kind::annotation) result.annotation = annotation(*part);
            if (part->kind == Kind::expression) result.default_value = boxed(expression(*part));
        }
        return result;
    }

    void read_signature(const Node& node, Definition& definition) {
        definition.signature = span(node);
        definition.kind =
            text(node).starts_with("fn") ? DefinitionKind::fn : DefinitionKind::kernel;
        bool after_star = false;
        std::set<std::string> seen;
        for (const Node* part : children(node)) {
            if (part->kind == Kind::name) {
                definition.name = identifier(*part);
            } else if (part->kind == Kind::star) {
                after_star = true;
            } else if (part->kind == Kind::parameter) {
                const Identifier& name =
                    definition.parameters.emplace_back(parameter(*part, after_star)).name;
                if (!seen.insert(name.text).second) {
                    fail(ErrorKind::name, name.span,
                         fmt::format("two parameters are named '{}'", name.text));
                }
            } else {
                definition.result = {span(*part), part->kind == Kind::result_tuple};
                for (const Node* item : children(*part)) {
                    definition.result->items.push_back(annotation(*item));
                }
            }
        }
    }

    [[nodiscard]] std::string comment_above(const Span& span) const {
        std::string help;
        for (std::size_t number = span.line() - 1; number > 0; --number) {
            std::string_view line = source_->line(number);
            line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
            if (!line.starts_with('#') || line.starts_with("#!")) break;
            line.remove_prefix(line.starts_with("# ") ? 2 : 1);
            help = help.empty() ? std::string(line) : fmt::format("{}\n{}", line, help);
        }
        return help;
    }

    Definition definition(const Node& node) {
        const Nodes parts = children(node);
        Definition result{.span = span(node), .help = comment_above(span(node))};
        if (parts[0]->kind == Kind::math) {
            const Nodes words = children(*parts[0]);
            const std::string_view mode = text(*words[1]);
            if (text(*words[0]) != "math" ||
                (mode != "default" && mode != "exact" && mode != "fast")) {
                fail(ErrorKind::syntax, span(*parts[0]),
                     "expected @math(default), @math(exact) or @math(fast)");
            }
            result.math = identifier(*words[1]);
        }
        read_signature(*parts[parts.size() - 2], result);
        in_definition_ = true;
        result.body = block(*parts.back());
        in_definition_ = false;
        return result;
    }

    SourcePtr source_;
    int depth_ = 0;
    int loops_ = 0;
    bool in_definition_ = false;
};

}  // namespace

Script parse(const SourcePtr& source, const StopSignal& stop) {
    if (source->text().size() > max_source_bytes) {
        fail(ErrorKind::limit, {source, 0, 0},
             fmt::format("the script is larger than {} MB", max_source_bytes >> 20),
             "keep data in a file, and load it");
    }
    return parse_part({source, 0, static_cast<std::uint32_t>(source->text().size())}, stop);
}

Script parse_part(const Span& part, const StopSignal& stop) {
    return with_ample_stack([&] {
        auto [tree, comments] = syntax::recognise(part, stop);
        Script script = Converter(part.source).script(tree.back());
        script.comments = std::move(comments);
        return script;
    });
}

}  // namespace gk::dsl
