// From syntax to typed programs. Every function here throws a `dsl::ScriptError` for a mistake.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/check/description.hpp"
#include "compiler/check/findings.hpp"
#include "compiler/check/module.hpp"
#include "compiler/ir/program.hpp"
#include "support/stop_signal.hpp"

namespace gk::check {

/// What `load` is to take from a file: its arguments after the path.
struct FilePart {
    std::variant<std::monostate, std::string, std::int64_t> name;
    std::optional<ir::DType> dtype;
    std::optional<bool> header;
    std::optional<bool> keeps_empty_rows;
    bool by_columns = false;  ///< as `load_table` does
};

/// The top level's variables, as whoever runs the script holds them.
class Environment {
public:
    virtual ~Environment() = default;

    [[nodiscard]] virtual std::optional<Description> describe(std::string_view name) const = 0;
    /// The bits that the variable's `slot`-th slot, a host one, holds now.
    [[nodiscard]] virtual std::uint64_t peek(std::string_view name, std::size_t slot) const = 0;
    /// The size that the array in that slot has now, or nothing if the program must serve all
    /// sizes. Unless it `is_needed`, that is also the answer where the size is not known.
    [[nodiscard]] virtual std::optional<std::int64_t> peek_size(std::string_view name,
                                                                std::size_t slot, int axis,
                                                                bool is_needed) const = 0;
    /// For suggesting a near name.
    [[nodiscard]] virtual std::vector<std::string> names() const = 0;
    /// Loads the file, or its part with that name or number, into a variable that no script can
    /// name.
    virtual Description load(const dsl::Span& call, const std::string& variable,
                             const std::string& path, const FilePart& part) = 0;

    // These run an expression ahead of the statement that holds it, where that statement's
    // strings or types depend on its value.
    virtual ir::Scalar scalar_now(const dsl::Expr& expression) = 0;
    /// As a field of an f-string with this format spec shows it.
    virtual std::string text_now(const dsl::Expr& expression, const std::string& spec) = 0;
};

/// What becomes of a value, which decides how untyped numbers leave the program. Except with
/// `bind`, each element of a `constant` has the description's type.
enum class Use : std::uint8_t {
    bind,       ///< given a name: numbers and lists of them stay untyped
    print,      ///< untyped scalars keep their 64 bits; lists become i64 or f32
    store,      ///< saved: all become i64 or f32
    give,       ///< returned to the host: likewise, and all are on the device
    compare,    ///< by assert_equal or assert_close: all keep their 64 bits, and stay `untyped`
    condition,  ///< a `bool` scalar, `host` or `constant`
    integer,    ///< a bound of `range`: an i64 scalar, `host` or `constant`
};

struct Checked {
    struct Input {
        std::string variable;
        Description description;
    };
    /// A run-time number that ended up as an axis or `keepdims`, or a size that shapes the program.
    struct Pin {
        std::size_t argument;  ///< index into `program.arguments`
        ir::Scalar value;
        std::optional<int> axis;  ///< of an array, whose size this is
        bool is_least = false;    ///< a greater size serves too

        [[nodiscard]] bool admits_size(std::int64_t size) const {
            return is_least ? size >= value.as_int() : size == value.as_int();
        }
    };

    ir::Program program;
    /// The variables read. `program.arguments` are their slots, one variable after the other.
    std::vector<Input> inputs;
    /// `program.results` are their slots, likewise. Only what is `host` here has host slots.
    std::vector<Description> results;
    std::vector<std::string> targets;  ///< of an assignment: the name that each result is bound to
    /// The last value of `Request::watched` outside a fn. Its slots follow those of `results`.
    std::optional<Description> watched;

    // The program can run again while `inputs` have the same descriptions, and these hold.
    bool has_read_data = false;  ///< must be false: a file or an array may have changed
    std::vector<Pin> pins;
    std::vector<std::string> absent;  ///< names that were looked for and are not variables
};

struct Request {
    const Module& module;
    Environment& environment;
    ir::MathMode math = ir::MathMode::standard;
    std::function<bool()> should_stop;  ///< as for a StopSignal
    /// If set, it gets the type of each expression, and the checking of a definition goes on after
    /// a mistake. It gets each error that does not follow from another, and one of them is thrown.
    Findings* findings = nullptr;
    /// With `findings`: an expression or an assigned name whose value is to be `Checked::watched`.
    dsl::Span watched;
};

/// One result for each expression.
Checked check_expressions(const Request& request, std::span<const dsl::Expr* const> expressions,
                          Use use);

/// Any form of assignment. `_` gets no result.
Checked check_assignment(const Request& request, const dsl::Assign& assignment);

/// Assigns a variable its own integers in a type that holds them, as a loop that carries it does.
/// `wider` is one of `LoopCounts::widened`.
Checked check_widening(const Request& request, const std::string& name, const Description& wider,
                       const dsl::Span& loop);

struct CallArgument {
    std::string parameter;  ///< empty for an argument by position
    std::string variable;   ///< in the environment
};

/// A host's call of a definition. The one result, which may be a tuple, is as for Use::give.
/// `outputs` are the types of the host's own arrays for it, which a `yielding` f64 gives way to.
Checked check_call(const Request& request, std::string_view name,
                   std::span<const CallArgument> arguments,
                   std::span<const ir::DType> outputs = {});

/// Notes each name in the definition that stands for nothing, whatever its arguments are, at its
/// first use. Returns whether there is none.
bool check_names(const Module& module, const dsl::Definition& definition, Findings& findings);
/// The same for an expression of the top level, whatever its variables hold.
bool check_names(const Request& request, const dsl::Expr& expression, Findings& findings);

/// Whether the name is one that definitions can read as a constant.
bool is_constant(const Request& request, const std::string& name);

using NameVisit = std::function<void(const std::string& name, const dsl::Span& span)>;

/// Each name that is read or called.
void visit_names(const dsl::Expr& expression, const NameVisit& visit);
/// The same in a definition's body and its parameters' defaults.
void visit_names(const dsl::Definition& definition, const NameVisit& visit);
/// Each that a definition's body does not bind itself.
void visit_outer_names(const dsl::Definition& definition, const NameVisit& visit);

/// The error for a loop whose `items` have none. `found` is as in "a string".
[[noreturn]] void refuse_to_go_over(const dsl::For& loop, const std::string& found);

/// `print`, `save`, `plot`, `show`, `assert_equal` and `assert_close` are statements of the top
/// level, and left to the caller. Null for any other statement.
const dsl::Call* host_call_of(const Module& module, const dsl::Stmt& statement);
bool is_host_call(const Module& module, const dsl::Call& call);

}  // namespace gk::check
