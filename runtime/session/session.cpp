#include "runtime/session/session.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/check/scopes.hpp"
#include "dsl/parser.hpp"
#include "runtime/session/format_spec.hpp"
#include "runtime/session/kernel_prints.hpp"
#include "runtime/session/words.hpp"
#include "support/restorer.hpp"
#include "support/setting.hpp"

namespace gk::runtime {
namespace {

using check::Use;
using dsl::ErrorKind;
using Kind = check::Description::Kind;

/// A statement in a loop whose types keep changing forgets its oldest forms.
constexpr std::size_t max_forms = 16;
/// A rehearsal keeps the plans of so many statements.
constexpr std::size_t max_rehearsed = 256;

void refuse_unknown_params(const dsl::Script& script, const RunOptions& options) {
    std::vector<std::string> params;
    for (const dsl::Stmt& statement : script.statements) {
        if (const auto* param = std::get_if<dsl::Param>(&statement.node))
            params.push_back(param->name.text);
    }
    for (const auto& given : options.params) {
        if (std::ranges::find(params, given.first) != params.end()) continue;
        throw std::invalid_argument(fmt::format(
            "the script has no param '{}'; {}", given.first,
            params.empty() ? "it has none" : fmt::format("it has {}", fmt::join(params, ", "))));
    }
}

}  // namespace

Value Call::operator()(std::span<const Value> arguments) {
    executor_.check_interrupt();
    std::vector<Datum> slots;
    for (const Value& argument : arguments)
        slots.insert(slots.end(), argument.slots.begin(), argument.slots.end());
    return {result_, executor_.run(executable_, std::move(slots))};
}

Session::Session(std::shared_ptr<device::Device> device, SessionOptions options)
    : options_(std::move(options)), executor_(std::move(device), jit::make_copier) {
    executor_.on_print = kernel_printer(options_.print);
    if (options_.interrupt != nullptr)
        executor_.should_stop = [flag = options_.interrupt] { return flag->load(); };
}

Session::Session(const Executor& other, SessionOptions options)
    : options_(std::move(options)), executor_(other, other.stream()) {
    executor_.on_print = kernel_printer(options_.print);
}

std::optional<check::Description> Session::describe(std::string_view name) const {
    const auto found = variables_.find(name);
    return found == variables_.end() ? std::nullopt : std::optional(found->second.description);
}

std::uint64_t Session::peek(std::string_view name, std::size_t slot) const {
    return variables_.find(name)->second.slots[slot].facts.bits;
}

std::optional<std::int64_t> Session::peek_size(std::string_view name, std::size_t slot, int axis,
                                               bool /*is_needed*/) const {
    return variables_.find(name)->second.slots[slot].facts.sizes[axis];
}

std::vector<std::string> Session::names() const {
    std::vector<std::string> all;
    for (const auto& variable : variables_) all.push_back(variable.first);
    return all;
}

void Session::require_files(const dsl::Span& blame) const {
    if (!options_.allows_files)
        dsl::fail(ErrorKind::file, blame, "this script may not read or write files");
}

check::Description Session::load(const dsl::Span& call, const std::string& variable,
                                 const std::string& path, const check::FilePart& part) {
    require_files(call);
    return (variables_[variable] = load_file(path, part, call)).description;
}

void Session::set(const std::string& name, Value value) {
    module_.forget_constant(name);
    variables_[name] = std::move(value);
}

Call Session::prepare(std::string_view definition,
                      const std::vector<std::pair<std::string, Value>>& arguments) {
    const Setting restored(variables_, {});
    std::vector<check::CallArgument> given;
    for (const auto& [parameter, value] : arguments) {
        variables_[given
                       .emplace_back(
                           check::CallArgument{parameter, fmt::format("#{}", given.size())})
                       .variable] = value;
    }
    const check::Checked checked = check::check_call(request(), definition, given);
    return {executor_, jit::make_executable(checked.program, options_.on_plan), checked.results[0]};
}

bool Session::still_fits(const check::Checked& checked) const {
    std::vector<const ir::InputFacts*> slots;
    for (const auto& [name, description] : checked.inputs) {
        const auto found = variables_.find(name);
        if (found == variables_.end() || found->second.description != description) return false;
        for (const Datum& slot : found->second.slots) slots.push_back(&slot.facts);
    }
    return !checked.has_read_data &&
           std::ranges::none_of(
               checked.absent,
               [&](const std::string& name) { return variables_.contains(name); }) &&
           std::ranges::all_of(checked.pins, [&](const check::Checked::Pin& pin) {
               const ir::InputFacts& slot = *slots[pin.argument];
               return pin.axis ? pin.admits_size(slot.sizes[*pin.axis])
                               : slot.bits == pin.value.bits;
           });
}

std::vector<Value> Session::run_checked(const void* syntax,
                                        const std::function<check::Checked()>& check) {
    std::vector<Compiled> once;
    std::vector<Compiled>& forms =
        loops_ > 0 || !rehearsed_.empty() ? kept_.compiled[syntax] : once;
    auto form = std::ranges::find_if(
        forms, [&](const Compiled& compiled) { return still_fits(compiled.checked); });
    if (form == forms.end()) {
        check::Checked checked = check();
        Executable executable =
            jit::make_executable(std::exchange(checked.program, {}), options_.on_plan);
        if (forms.size() == max_forms || checked.has_read_data) forms.clear();
        form = forms.insert(forms.end(), {std::move(checked), std::move(executable)});
    }
    const check::Checked& checked = form->checked;
    std::vector<Datum> arguments;
    for (const check::Checked::Input& input : checked.inputs) {
        const auto variable = variables_.find(input.variable);
        std::ranges::copy(variable->second.slots, std::back_inserter(arguments));
        // A value that is about to be replaced gives up its memory, so it can be changed in place.
        if (input.variable.starts_with('#') ||
            std::ranges::count(checked.targets, input.variable) > 0)
            variables_.erase(variable);
    }
    executor_.check_interrupt();
    std::vector<Value> values =
        values_of(checked.results, executor_.run(form->executable, std::move(arguments)));
    executor_.report_faults();
    for (std::size_t i = 0; i < checked.targets.size(); ++i)
        variables_[checked.targets[i]] = std::move(values[i]);
    return values;
}

std::vector<Value> Session::evaluate(std::span<const dsl::Expr* const> expressions, Use use) {
    if (expressions.empty()) return {};
    return run_checked(expressions[0],
                       [&] { return check::check_expressions(request(), expressions, use); });
}

ir::Scalar Session::evaluate_scalar(const dsl::Expr& expression, Use use) {
    return evaluate(std::array{&expression}, use)[0].elements(executor_, 0, 1)[0];
}

Value Session::evaluate_ahead(const dsl::Expr& expression) {
    // What the statement has loaded so far has the names that this expression's files would get.
    decltype(variables_) loaded;
    while (!variables_.empty() && variables_.begin()->first.starts_with('#'))
        loaded.insert(variables_.extract(variables_.begin()));
    Value value = evaluate(std::array{&expression}, Use::print)[0];
    variables_.merge(loaded);
    return value;
}

ir::Scalar Session::scalar_now(const dsl::Expr& expression) {
    return evaluate_ahead(expression).elements(executor_, 0, 1)[0];
}

std::string Session::text_now(const dsl::Expr& expression, const std::string& spec) {
    return format_field(executor_, evaluate_ahead(expression), spec, expression.span);
}

Session::Flow Session::execute(const dsl::Stmt& statement) {
    if (const dsl::Call* call = check::host_call_of(module_, statement)) {
        execute_host_call(*call, statement.span);
    } else if (const auto* expression = std::get_if<dsl::ExprStmt>(&statement.node)) {
        evaluate(std::array{&expression->value}, Use::print);
    } else if (const auto* assignment = std::get_if<dsl::Assign>(&statement.node)) {
        run_checked(assignment, [&] { return check::check_assignment(request(), *assignment); });
    } else if (const auto* choice = std::get_if<dsl::If>(&statement.node)) {
        for (const dsl::Branch& branch : choice->branches) {
            if (evaluate_scalar(branch.condition, Use::condition).bits != 0)
                return execute(branch.body);
        }
        return execute(choice->otherwise);
    } else if (const auto* counted = std::get_if<dsl::For>(&statement.node)) {
        execute(statement, *counted);
    } else if (const auto* loop = std::get_if<dsl::While>(&statement.node)) {
        execute(statement, *loop);
    } else {
        return std::holds_alternative<dsl::Break>(statement.node) ? Flow::leave_loop
                                                                  : Flow::next_pass;
    }
    return Flow::onward;
}

Session::Flow Session::execute(const dsl::Block& block) {
    for (const dsl::Stmt& statement : block) {
        if (const Flow flow = execute(statement); flow != Flow::onward) return flow;
    }
    return Flow::onward;
}

void Session::set_param(const dsl::Param& param, const RunOptions& options) {
    Value value = evaluate(std::array{&param.value}, Use::bind)[0];
    const check::Description& kind = value.description;
    const bool is_bool = kind.dtype == ir::DType::boolean;
    if (kind.kind != Kind::string && !(value.is_numeric() && kind.rank == 0 &&
                                       (kind.untyped || is_bool) && !is_complex(kind.dtype))) {
        dsl::fail(
            ErrorKind::type, param.value.span,
            fmt::format("a param is a plain number, a bool or a string, not {}", to_string(kind)));
    }
    if (const auto given = options.params.find(param.name.text); given != options.params.end()) {
        const std::optional<ir::Scalar> number = parse_scalar(given->second);
        const bool is_real = is_float(kind.dtype);
        if (kind.kind == Kind::string) {
            value = Value::string(given->second);
        } else if (number && (number->dtype == ir::DType::boolean) == is_bool &&
                   (is_real || !is_float(number->dtype))) {
            value = Value::number(is_real ? number->cast(ir::DType::f64) : *number);
        } else {
            throw std::invalid_argument(fmt::format("the param '{}' takes {}, not '{}'",
                                                    given->first,
                                                    is_bool   ? "true or false"
                                                    : is_real ? "a number"
                                                              : "an integer",
                                                    given->second));
        }
    }
    variables_[param.name.text] = std::move(value);
}

const dsl::Script& Session::define(const dsl::SourcePtr& source, check::Shown shown) {
    return module_.add(dsl::parse(source, StopSignal(executor_.stop_question())), shown);
}

void Session::run(const dsl::SourcePtr& source, const RunOptions& options) {
    execute(define(source, options.shown), options);
}

struct Session::Rehearsal {
    check::Module module;
    const dsl::Script* script = nullptr;
    std::vector<Kept> statements;
};

std::shared_ptr<Session::Rehearsal> Session::run_again(const dsl::SourcePtr& source,
                                                       const RunOptions& options,
                                                       std::shared_ptr<Rehearsal> earlier) && {
    if (earlier) {
        module_ = std::move(earlier->module);
    } else {
        earlier = std::make_shared<Rehearsal>();
        earlier->script = &define(source, options.shown);
        earlier->statements.resize(std::min(earlier->script->statements.size(), max_rehearsed));
    }
    rehearsed_ = earlier->statements;
    execute(*earlier->script, options);
    earlier->module = std::move(module_);
    return earlier;
}

void Session::execute(const dsl::Script& script, const RunOptions& options) {
    refuse_unknown_params(script, options);
    for (const dsl::Stmt& statement : script.statements) {
        const auto place = static_cast<std::size_t>(&statement - script.statements.data());
        kept_ = place < rehearsed_.size() ? std::move(rehearsed_[place]) : Kept{};
        if (options_.on_statement) options_.on_statement(statement.span);
        const auto* expression = std::get_if<dsl::ExprStmt>(&statement.node);
        if (const auto* param = std::get_if<dsl::Param>(&statement.node)) {
            set_param(*param, options);
        } else if (expression != nullptr && options.on_value &&
                   check::host_call_of(module_, statement) == nullptr) {
            options.on_value(evaluate(std::array{&expression->value}, options.use)[0],
                             &statement == &script.statements.back());
        } else {
            execute(statement);
        }
        if (place < rehearsed_.size()) rehearsed_[place] = std::move(kept_);
    }
    kept_ = {};
    executor_.device().stream().synchronize();
}

void Session::run_or_undo(const dsl::SourcePtr& source, const RunOptions& options) {
    module_.drop_spent_entries();
    dsl::Script script = dsl::parse(source, StopSignal(executor_.stop_question()));
    std::vector<std::string> changed{last_value_name};
    check::collect_bindings(script.statements, changed);
    for (const dsl::Definition& definition : script.definitions)
        changed.push_back(definition.name.text);
    const std::function<void()> restore_variables = restorer(variables_, changed);
    const std::function<void()> undo = module_.undoer(changed);
    try {
        execute(module_.add(std::move(script), options.shown), options);
    } catch (...) {
        std::erase_if(variables_, [](const auto& loaded) { return loaded.first.starts_with('#'); });
        restore_variables();
        undo();
        throw;
    }
}

bool Session::forget(const std::string& name) {
    module_.forget_constant(name);
    const bool was_defined = module_.forget_definition(name);
    return variables_.erase(name) > 0 || was_defined;
}

BoundProgram Session::check_expression(const dsl::SourcePtr& source) {
    const dsl::Script script = dsl::parse(source);
    const auto* expression = script.statements.size() == 1
                                 ? std::get_if<dsl::ExprStmt>(&script.statements[0].node)
                                 : nullptr;
    if (expression == nullptr)
        dsl::fail(ErrorKind::syntax, {source, 0, 0}, "expected one expression");
    BoundProgram bound{
        check::check_expressions(request(), std::array{&expression->value}, Use::print)};
    for (const check::Checked::Input& input : bound.checked.inputs) {
        std::ranges::copy(variables_.at(input.variable).slots, std::back_inserter(bound.arguments));
        if (input.variable.starts_with('#')) variables_.erase(input.variable);
    }
    return bound;
}

}  // namespace gk::runtime
