// The state that all parts of the checker share while one program is built.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "compiler/check/check.hpp"
#include "compiler/check/scopes.hpp"
#include "compiler/check/value.hpp"
#include "support/setting.hpp"

namespace gk::check {

/// The most elements of an array that a fn makes.
inline constexpr std::int64_t max_fn_elements = 4096;

/// One way through a definition's statements, up to some point.
struct Path {
    Variables variables;
    NodeId reached = 0;     ///< in a fn: which elements come this way
    ir::BlockId block = 0;  ///< in a kernel: the block that this way is in
};

struct Returned {
    Path path;
    Value value;
    dsl::Span span;
};

/// The top level, a top-level constant's expression, or one inlined call.
struct Frame {
    enum class Kind : std::uint8_t { top_level, constant, kernel, fn };

    Kind kind = Kind::top_level;
    const Scope* scope = nullptr;
    const void* origin = nullptr;  ///< the definition or the binding, to notice recursion
    std::string name;
    ir::SiteId call = ir::no_site;
    Frame* caller = nullptr;
    /// Within a fn, a kernel of the library runs as a fn does, but still unrolls its loops.
    bool unrolls_loops = false;

    Path path;
    NodeId outer_guard = 0;  ///< what holds wherever `path.reached` is even asked
    std::vector<Returned> returns;
    std::vector<Path> breaks;
    std::vector<Path> continues;
    std::set<std::string> differentiated;  ///< the names that its `grad`s are taken by
    std::exception_ptr mistake;            ///< the latest that checking has gone on from
};

/// Thrown by a `grad` for names that are not among its kernel's `differentiated`. The kernel is
/// then checked again.
struct UnmarkedNames {
    std::vector<std::string> names;
};

/// Keeps nests of loops to `max_unrolled_bodies`.
struct UnrollingBudget {
    bool applies = true;
    std::int64_t bodies = 0;  ///< innermost ones unrolled so far
    /// The loops that were found to exceed it, by their bodies and their numbers of passes.
    std::set<std::pair<const dsl::Block*, std::int64_t>> exceeded_by;
};

struct TopLevelLoop;
struct Line;

class Context {
public:
    explicit Context(const Request& request);

    const Request& request;
    ir::GraphBuilder graph;
    Checked checked;
    Findings* findings = nullptr;  ///< as `Request::findings`
    std::vector<ir::SlotId> watched_slots;
    Frame top;
    Frame* frame = &top;
    /// Where the expression being checked is needed, by the conditions around it.
    NodeId guard = 0;
    int depth = 0;  ///< of expressions, blocks and calls together

    /// Within an unrolled loop, whose pass may be checked again with wider types.
    bool is_tentative = false;
    UnrollingBudget unrolling;
    /// The passes of the fn loops around this place, multiplied, up to the nearest that can be
    /// stopped.
    std::int64_t unstoppable_passes = 1;
    bool has_marks = false;  ///< of arrays that a gradient may be taken by
    /// What `Frame::differentiated` has been found to be, for the next call of each definition.
    std::map<const dsl::Definition*, std::set<std::string>> differentiated;

    const TopLevelLoop* top_level_loop = nullptr;  ///< if the program is such a loop's passes
    /// The prints within the innermost loop of a fn, which wait for its end. Null outside such.
    std::vector<Line>* waiting_lines = nullptr;

    /// The names that earlier targets of the top level's statement have bound.
    std::vector<std::string> rebound;

    [[nodiscard]] bool in_fn() const { return frame->kind == Frame::Kind::fn; }
    [[nodiscard]] bool at_top_level() const { return frame == &top; }
    [[nodiscard]] Scopes& scopes() const { return request.module.scopes(); }

    /// New nodes and errors belong to this place for as long as the result lives.
    [[nodiscard]] Setting<ir::SiteId> at(const dsl::Span& span);
    /// The place in the user's own text that led to the present one.
    [[nodiscard]] dsl::Span here() const;
    /// Counts one more level of nesting and one more step, and refuses too many of either.
    [[nodiscard]] Setting<int> descend();

    [[noreturn]] void fail(ErrorKind kind, std::string message, std::string hint = {}) const;

    /// Fails, now or when the program runs, unless the host `bool` holds. Each "{}" in the message
    /// stands for one of `shown`.
    void require(NodeId condition, ErrorKind kind, const std::string& message,
                 const Nodes& shown = {});
    /// The same, but only if the host's share of `guard` holds.
    void require_if_needed(NodeId condition, ErrorKind kind, const std::string& message,
                           const Nodes& shown = {});
    /// Fails when the program runs, unless all of the `bool` array is true or `guard` is false.
    void assert_all(NodeId condition, const std::string& message);
    /// The conditions in `guard` that are scalars, and so also hold through work that is not
    /// elementwise.
    NodeId scalar_guard();
    /// The scalar as a size or a bound needs it. A fn cannot wait for the device.
    NodeId on_host(NodeId scalar);

    [[nodiscard]] Array array(NodeId node, Type type) const;
    [[nodiscard]] Array typed(NodeId node) const { return array(node, {graph.dtype(node)}); }
    [[nodiscard]] Array untyped(NodeId node) const {
        return array(node, {graph.dtype(node), true});
    }

    /// A variable of the top level, which becomes an input of the program.
    std::optional<Value> read_environment(const std::string& name);
    Value add_input(const std::string& name, const Description& description);
    /// The value of a constant, or of a number from outside, which the program is then pinned to.
    std::optional<Scalar> fixed_value(NodeId node);
    /// At the top level: the value of a scalar, which is run now if it is not a fixed one.
    Scalar present_value(NodeId node, const dsl::Expr& written);
    /// The environment, for running this expression ahead of its statement.
    Environment& ahead_of_statement(const dsl::Expr& written);

private:
    NodeId guard_terms(const std::function<bool(const ir::Node&)>& keep);

    std::size_t steps_ = 0;
    StopSignal stop_{request.should_stop};
};

/// Tells the findings, if there are any, what the expression or the assigned name holds.
void note_value(Context& cx, const dsl::Span& span, const Value& value);

}  // namespace gk::check
