// A script as it was written. The tree is never deeper than a small multiple of `max_nesting`
// (parser.hpp), so a walk may recurse: runs of operators and of `else if` are flat lists.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "dsl/source.hpp"

namespace gk::dsl {

struct Identifier {
    std::string text;
    Span span;
};

// Expressions

struct Expr;
using ExprPtr = std::unique_ptr<Expr>;

enum class UnaryOp : std::uint8_t { negate, plus, invert, logical_not };

enum class BinaryOp : std::uint8_t {
    logical_or,
    logical_and,
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    bit_or,
    bit_xor,
    bit_and,
    shift_left,
    shift_right,
    add,
    subtract,
    multiply,
    divide,
    floor_divide,
    modulo,
    matmul,
    power,
};

std::string_view spelling(UnaryOp op);
std::string_view spelling(BinaryOp op);

struct IntLiteral {
    std::uint64_t value = 0;  ///< `-1` is a `Unary` of 1
};

struct FloatLiteral {
    double value = 0;
};

/// `2j`
struct ImaginaryLiteral {
    double value = 0;
};

struct BoolLiteral {
    bool value = false;
};

struct StringLiteral {
    std::string value;  ///< with its escapes decoded
};

struct FormatPart;

/// `f"x is {x:8.2f}"`
struct FormatString {
    std::vector<FormatPart> parts;
};

/// A run of plain text, or a field in braces.
struct FormatPart {
    std::string text;   ///< with its escapes and doubled braces decoded
    ExprPtr value;      ///< null for plain text
    FormatString spec;  ///< what follows the field's colon, which may have fields too
};

struct NoneLiteral {};

/// Also `pi`, `inf`, `nan`, `f32` and `_`, none of which is reserved.
struct Name {
    std::string text;
};

struct List {
    std::vector<Expr> items;
};

/// `(a, b)`, `(a,)`, `()`, and `a, b` where a statement allows it. `(a)` is just `a`.
struct Tuple {
    std::vector<Expr> items;
};

/// `(w=a, b=c)`, `(w=a)`, `("any text"=a)`
struct Record {
    std::vector<Identifier> names;  ///< distinct, and one for each item
    std::vector<Expr> items;
};

struct Unary {
    UnaryOp op{};
    ExprPtr operand;
};

/// An operator with the operand on its right.
struct Link {
    BinaryOp op{};
    Span op_span;
    ExprPtr operand;
};

/// A run of operators of one precedence, folded from the left: `a - b + c`, `a and b and c`.
/// It holds no comparison. `**` groups to the right, so its run has exactly one link.
struct Binary {
    ExprPtr first;
    std::vector<Link> rest;  ///< at least one
};

/// `a < b <= c`, which is `a < b and b <= c`.
struct Comparison {
    ExprPtr first;
    std::vector<Link> rest;  ///< at least one
};

/// `if_true if condition else if_false`
struct Conditional {
    ExprPtr condition;
    ExprPtr if_true;
    ExprPtr if_false;
};

struct Argument {
    std::optional<Identifier> name;
    ExprPtr value;
};

/// Only a name can be called. Named arguments come last, and no name is given twice.
struct Call {
    Identifier callee;
    std::vector<Argument> arguments;
};

/// `start:stop:step`; a part left out is null.
struct Slice {
    ExprPtr start;
    ExprPtr stop;
    ExprPtr step;
};

struct Ellipsis {};

/// One item between an index's brackets. `None` is an expression.
struct Subscript {
    Span span;
    std::variant<ExprPtr, Slice, Ellipsis> node;
};

struct Index {
    ExprPtr base;
    std::vector<Subscript> subscripts;  ///< at least one
};

/// `p.w`
struct Member {
    ExprPtr base;
    Identifier name;
};

struct Expr {
    Span span;  ///< takes in any brackets around the expression
    std::variant<IntLiteral, FloatLiteral, ImaginaryLiteral, BoolLiteral, StringLiteral,
                 FormatString, NoneLiteral, Name, List, Tuple, Record, Unary, Binary, Comparison,
                 Conditional, Call, Index, Member>
        node;
};

/// What an `Index` or a `Member` takes a part of. Null for any other expression.
const Expr* base_of(const Expr& expression);

// Statements

struct Stmt;
using Block = std::vector<Stmt>;

/// A call such as `print(x)` or `assert(c)`, or a value for the REPL to show.
struct ExprStmt {
    Expr value;
};

/// `target = value`, or with `op` set `target += value`. A target is a `Name` with any run of
/// `Index` and `Member` on it, or, without `op`, a `Tuple` of targets.
struct Assign {
    Expr target;
    std::optional<BinaryOp> op;
    Span op_span;
    Expr value;
};

struct Branch {
    Expr condition;
    Block body;
};

struct If {
    std::vector<Branch> branches;  ///< the `if` and each `else if`
    Block otherwise;               ///< empty without an `else`
};

/// `for counter in range(start, stop, step)`, or `for counter in items`.
struct For {
    Identifier counter;
    ExprPtr items;  ///< null for a range; otherwise the three bounds are
    ExprPtr start;  ///< null for 0
    ExprPtr stop;
    ExprPtr step;  ///< null for 1
    Block body;
};

struct While {
    Expr condition;
    Block body;
};

/// The parser sees to it that these two stand in a loop, and `Return` in a definition.
struct Break {};
struct Continue {};

struct Return {
    Expr value;  ///< a `Tuple` for `return a, b`
};

/// `param name = value`, only directly at the top level.
struct Param {
    Identifier name;
    Expr value;
};

struct Stmt {
    Span span;
    std::variant<ExprStmt, Assign, If, For, While, Break, Continue, Return, Param> node;
};

// Definitions

/// One size in an annotation: `3`, `n` or `_`.
struct Dimension {
    Span span;
    std::optional<std::int64_t> size;
    std::string name;  ///< empty for a number and for `_`
};

/// `f32`, `T[n, 3]`, `f32[..., n]`. Whether `element` names a type is the checker's business.
struct Annotation {
    Span span;
    Identifier element;
    bool has_shape = false;     ///< there are brackets
    bool leading_axes = false;  ///< they begin with `...`, which is not among `dimensions`
    std::vector<Dimension> dimensions;
};

struct Parameter {
    Identifier name;
    std::optional<Annotation> annotation;
    ExprPtr default_value;   ///< null without one
    bool name_only = false;  ///< it follows the `*`
};

/// What follows `->`.
struct ResultAnnotation {
    Span span;
    bool is_tuple = false;
    std::vector<Annotation> items;
};

enum class DefinitionKind : std::uint8_t { kernel, fn };

struct Definition {
    Span span;
    Span signature;  ///< from `kernel` or `fn` to just before the body, for help
    DefinitionKind kind{};
    Identifier name;
    std::string help;  ///< the comment lines directly above, without their `# `, joined by '\n'
    std::optional<Identifier> math;     ///< from `@math(...)`: "default", "exact" or "fast"
    std::vector<Parameter> parameters;  ///< with distinct names
    std::optional<ResultAnnotation> result;
    Block body;
};

struct Import {
    Span span;
    std::string path;
};

/// One file, or one entry in the REPL. Each list is in the order of the text.
struct Script {
    SourcePtr source;
    std::vector<Import> imports;
    std::vector<Definition> definitions;
    Block statements;
    std::vector<Span> comments;  ///< each from its `#` to the end of its line
};

}  // namespace gk::dsl
