// The top level: its variables, and running scripts, entries and calls. Every front end uses this.
#pragma once

#include <functional>
#include <map>

#include "compiler/check/check.hpp"
#include "compiler/check/loop_counts.hpp"
#include "compiler/check/top_level_loops.hpp"
#include "runtime/jit/jit.hpp"
#include "runtime/session/sources.hpp"
#include "runtime/session/value.hpp"

namespace gk::runtime {

/// The variable that `on_value` may set, to the value that it is given.
inline constexpr const char* last_value_name = "ans";

struct SessionOptions {
    ir::MathMode math = ir::MathMode::standard;
    /// Gets each line that a script prints, without its newline.
    std::function<void(const std::string&)> print = [](const std::string& /*line*/) {};
    /// Gets the pixels of each picture that goes to no file. Without it, pictures are printed.
    std::function<void(const io::HostArray&)> draw;
    const std::atomic<bool>* interrupt = nullptr;
    jit::PlanWatcher on_plan;
    /// Hears of each statement, outside any block, as it starts.
    std::function<void(const dsl::Span&)> on_statement;
    bool has_colours = false;  ///< where printed lines go
    /// How many characters fit a line there just now. An array's longer rows are wrapped.
    std::function<std::size_t()> line_width = [] { return SIZE_MAX; };

    check::ImportLoader loader;  ///< by default, of files
    bool allows_files = true;    ///< for `load`, `save` and pictures
};

struct RunOptions {
    /// New values for `param`s, as text. A name that is no `param`, or a value of the wrong kind,
    /// throws std::invalid_argument.
    std::map<std::string, std::string> params;
    /// Gets the value of each expression that stands as a statement, outside any block.
    std::function<void(const Value&, bool is_last)> on_value;
    check::Use use = check::Use::print;       ///< of those values
    check::Shown shown = check::Shown::none;  ///< which of them a person sees
};

/// A checked program with its arguments.
struct BoundProgram {
    check::Checked checked;
    std::vector<Datum> arguments;
};

/// A call of a definition that has been checked for its arguments' types, to be made many times.
class Call {
public:
    Call(Executor& executor, Executable executable, check::Description result)
        : executor_(executor), executable_(std::move(executable)), result_(std::move(result)) {}

    Value operator()(std::span<const Value> arguments);
    /// Whether it waits for a size or a condition from the device.
    [[nodiscard]] bool reads_back() const { return executable_.program->reads_back; }

private:
    Executor& executor_;
    Executable executable_;
    check::Description result_;
};

class Session final : check::Environment {
public:
    explicit Session(std::shared_ptr<device::Device> device, SessionOptions options = {});
    /// Works on the stream of `other`, and counts into its usage.
    Session(const Executor& other, SessionOptions options);

    /// Takes in the script's definitions, and runs nothing.
    const dsl::Script& define(const dsl::SourcePtr& source,
                              check::Shown shown = check::Shown::none);
    /// Also runs its statements.
    void run(const dsl::SourcePtr& source, const RunOptions& options = {});
    /// What a run of a script has checked and planned.
    struct Rehearsal;
    /// Runs the script as `run` does, in a session that is good for nothing afterwards. `earlier`
    /// is null, or what a session like this one gave for the same script. It spares each statement
    /// whose types are the same its checking and planning.
    std::shared_ptr<Rehearsal> run_again(const dsl::SourcePtr& source, const RunOptions& options,
                                         std::shared_ptr<Rehearsal> earlier) &&;
    /// Runs an entry as `run` does, but an error leaves every name as it was.
    void run_or_undo(const dsl::SourcePtr& source, const RunOptions& options);

    /// An argument without a name goes by position.
    Call prepare(std::string_view definition,
                 const std::vector<std::pair<std::string, Value>>& arguments);

    /// Checks the text, which is one expression, and runs nothing.
    BoundProgram check_expression(const dsl::SourcePtr& source);

    void set(const std::string& name, Value value);
    /// Returns whether there was a variable or a definition of that name.
    bool forget(const std::string& name);
    [[nodiscard]] const std::map<std::string, Value, std::less<>>& variables() const {
        return variables_;
    }
    [[nodiscard]] bool is_constant(const std::string& name) {
        return check::is_constant(request(), name);
    }
    [[nodiscard]] ir::MathMode math() const { return options_.math; }
    void set_math(ir::MathMode math) { options_.math = math; }
    [[nodiscard]] const Value& get(const std::string& name) const { return variables_.at(name); }
    [[nodiscard]] Executor& executor() { return executor_; }
    [[nodiscard]] const check::Module& module() const { return module_; }

    /// Writes one value without a name, or several with names.
    void save(const std::string& path, const std::vector<std::pair<std::string, Value>>& values,
              const dsl::Span& blame = {});
    /// Throws a script error, which stands at `blame`.
    Value load_file(const std::string& path, const check::FilePart& part = {},
                    const dsl::Span& blame = {});

private:
    enum class Flow : std::uint8_t { onward, next_pass, leave_loop };

    struct Compiled {
        check::Checked checked;  ///< without its program
        Executable executable;
    };

    /// Of a statement of the top level, while it is a loop that runs or belongs to a rehearsal.
    struct Kept {
        std::map<const void*, std::vector<Compiled>> compiled;
        std::map<const dsl::Stmt*, check::LoopCounts> loop_counts;
    };

    [[nodiscard]] std::optional<check::Description> describe(std::string_view name) const override;
    [[nodiscard]] std::uint64_t peek(std::string_view name, std::size_t slot) const override;
    [[nodiscard]] std::optional<std::int64_t> peek_size(std::string_view name, std::size_t slot,
                                                        int axis, bool is_needed) const override;
    [[nodiscard]] std::vector<std::string> names() const override;
    check::Description load(const dsl::Span& call, const std::string& variable,
                            const std::string& path, const check::FilePart& part) override;
    ir::Scalar scalar_now(const dsl::Expr& expression) override;
    std::string text_now(const dsl::Expr& expression, const std::string& spec) override;
    /// Runs an expression while the statement that holds it is being checked.
    Value evaluate_ahead(const dsl::Expr& expression);

    void require_files(const dsl::Span& blame) const;

    [[nodiscard]] check::Request request() {
        return {module_, *this, options_.math, executor_.stop_question()};
    }
    [[nodiscard]] bool still_fits(const check::Checked& checked) const;
    /// Runs what `check` gives, or in a loop what it gave for this piece of syntax before.
    std::vector<Value> run_checked(const void* syntax,
                                   const std::function<check::Checked()>& check);
    std::vector<Value> evaluate(std::span<const dsl::Expr* const> expressions, check::Use use);
    ir::Scalar evaluate_scalar(const dsl::Expr& expression, check::Use use);

    void execute(const dsl::Script& script, const RunOptions& options);
    Flow execute(const dsl::Block& block);
    Flow execute(const dsl::Stmt& statement);
    void set_param(const dsl::Param& param, const RunOptions& options);

    // loops.cpp
    void execute(const dsl::Stmt& statement, const dsl::For& loop);
    void execute(const dsl::Stmt& statement, const dsl::While& loop);
    void go_over_range(const dsl::Stmt& statement, const dsl::For& loop);
    void go_over_items(const dsl::Stmt& statement, const dsl::For& loop);
    /// Runs a pass for each position up to `count`, with what `item_at` gives for it.
    void run_passes(const dsl::Stmt& statement, const dsl::For& loop, std::uint64_t count,
                    const std::function<Value(std::uint64_t)>& item_at);
    void enter_loop(const dsl::Stmt& loop);
    /// Gives 64 bits to the integers that were untyped before the loop, and that it makes typed.
    void widen_counts(const dsl::Stmt& loop);
    /// Returns whether the loop goes on. With `pause`, it runs the pass from that statement on.
    bool run_pass(const dsl::Stmt& loop, const dsl::Block& body, const dsl::Stmt* pause = nullptr);
    Flow resume(const dsl::Block& block, const dsl::Stmt& pause);
    /// Where one program has left a loop.
    struct Outcome {
        const dsl::Stmt* pause = nullptr;  ///< null at the end of its passes
        std::int64_t position = 0;
    };
    /// Nothing if they must run statement by statement.
    std::optional<Outcome> run_together(const check::TopLevelLoop& loop);

    // host_calls.cpp
    void execute_host_call(const dsl::Call& call, const dsl::Span& span);
    void print(const dsl::Call& call, const dsl::Span& span);
    void save(const dsl::Call& call, const dsl::Span& span);
    void assert_near(const dsl::Call& call, const dsl::Span& span);
    /// The call's arguments by parameter. The first `required` are there.
    std::vector<std::optional<Value>> host_arguments(const dsl::Call& call, const dsl::Span& span,
                                                     const std::vector<std::string>& parameters,
                                                     std::size_t required, check::Use use);

    // draw.cpp
    void draw(const dsl::Call& call, const dsl::Span& span);

    SessionOptions options_;
    Executor executor_;
    check::Module module_ = options_.loader ? check::Module(options_.loader) : make_module();
    std::map<std::string, Value, std::less<>> variables_;
    Kept kept_;
    std::span<Kept> rehearsed_;  ///< by statement
    int loops_ = 0;
};

}  // namespace gk::runtime
