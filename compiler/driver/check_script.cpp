#include "compiler/driver/check_script.hpp"

#include <algorithm>
#include <utility>

#include "compiler/check/scopes.hpp"
#include "compiler/driver/dry_run.hpp"
#include "compiler/driver/variables.hpp"
#include "dsl/parser.hpp"

namespace gk::driver {
namespace {

using check::Use;

std::vector<Example> without_sizes(const check::Checked& checked) {
    std::vector<Example> values;
    for (const check::Description& description : checked.results) values.push_back({description});
    return values;
}

class ScriptChecker {
public:
    ScriptChecker(const check::Module& module, const Inquiry& inquiry, check::Findings& findings)
        : inquiry_(inquiry), request_{module,    variables_,     inquiry.math, inquiry.should_stop,
                                      &findings, inquiry.watched} {}

    /// Notes the error that `work` may end in.
    bool attempt(const std::function<void()>& work) const {
        try {
            work();
            return true;
        } catch (const dsl::ScriptError& error) {
            request_.findings->note_error(error.diagnostic());
            return false;
        } catch (const Unknown&) {
            return false;
        }
    }

    /// Its types are checked only if annotations or defaults give those of all its parameters.
    void check(const dsl::Definition& definition) {
        check::check_names(request_.module, definition, *request_.findings);
        attempt([&] {
            const Examples arguments = annotated_examples(definition, {});
            const auto needed = std::ranges::count_if(
                definition.parameters,
                [](const dsl::Parameter& parameter) { return !parameter.default_value; });
            if (std::ssize(arguments) != needed) return;
            const check::Checked checked =
                check::check_call(request_, definition.name.text, variables_.pass(arguments));
            if (inquiry_.on_checked)
                inquiry_.on_checked({&definition, definition.span, checked, slots_of(arguments)});
        });
    }

    void check(const dsl::Block& block) {
        for (const dsl::Stmt& statement : block)
            std::visit([&](const auto& node) { check(node); }, statement.node);
    }

private:
    /// Only what is sure to run is held to its sizes.
    std::vector<Example> results_of(const check::Checked& checked, const dsl::Span& span) const {
        const std::optional<std::vector<ir::InputFacts>> arguments =
            variables_.arguments_of(checked);
        if (inquiry_.on_checked) inquiry_.on_checked({nullptr, span, checked, arguments});
        return arguments && depth_ == 0 ? describe_results(checked, *arguments)
                                        : without_sizes(checked);
    }

    /// Where loaded data stops the checking of an expression, its names can still be checked.
    bool attempt(const dsl::Expr& expression, const std::function<void()>& work) const {
        const std::size_t before = request_.findings->errors().size();
        if (attempt(work)) return true;
        if (request_.findings->errors().size() == before)
            check::check_names(request_, expression, *request_.findings);
        return false;
    }

    std::optional<Example> check(const dsl::Expr& expression, Use use) {
        std::optional<Example> value;
        attempt(expression, [&] {
            value = results_of(check::check_expressions(request_, std::array{&expression}, use),
                               expression.span)[0];
        });
        return value;
    }

    void forget(const std::vector<std::string>& names) {
        for (const std::string& name : names) variables_.all[name] = std::nullopt;
    }

    /// A loop's body sees its own later bindings too.
    void check_nested(const dsl::Block& block, bool repeats) {
        std::vector<std::string> bound;
        check::collect_bindings(block, bound);
        if (repeats) forget(bound);
        ++depth_;
        check(block);
        --depth_;
        forget(bound);
    }

    void check(const dsl::ExprStmt& statement) {
        const auto* call = std::get_if<dsl::Call>(&statement.value.node);
        if (call == nullptr || !check::is_host_call(request_.module, *call)) {
            check(statement.value, Use::print);
            return;
        }
        for (const dsl::Argument& argument : call->arguments) check(*argument.value, Use::compare);
    }

    void check(const dsl::Assign& assignment) {
        if (attempt(assignment.value, [&] {
                const check::Checked checked = check::check_assignment(request_, assignment);
                const std::vector<Example> values =
                    results_of(checked, assignment.target.span.to(assignment.value.span));
                for (std::size_t i = 0; i < values.size(); ++i)
                    variables_.all[checked.targets[i]] = values[i];
            }))
            return;
        std::vector<std::string> targets;
        check::collect_targets(assignment.target, targets);
        forget(targets);
    }

    void check(const dsl::If& choice) {
        for (const dsl::Branch& branch : choice.branches) {
            check(branch.condition, Use::condition);
            check_nested(branch.body, false);
        }
        check_nested(choice.otherwise, false);
    }

    void check(const dsl::For& loop) {
        for (const dsl::ExprPtr* bound : {&loop.start, &loop.stop, &loop.step}) {
            if (*bound) check(**bound, Use::integer);
        }
        if (loop.items) {
            check(*loop.items, Use::bind);
            forget({loop.counter.text});
        } else {
            variables_.all[loop.counter.text] = Example{check::Description::number(ir::DType::i64)};
        }
        check_nested(loop.body, true);
    }

    void check(const dsl::While& loop) {
        check(loop.condition, Use::condition);
        check_nested(loop.body, true);
    }

    void check(const dsl::Param& param) {
        variables_.all[param.name.text] = check(param.value, Use::bind);
    }
    void check(const dsl::Break& /*statement*/) {}
    void check(const dsl::Continue& /*statement*/) {}
    void check(const dsl::Return& /*statement*/) {}

    const Inquiry& inquiry_;
    Variables variables_;
    check::Request request_;
    int depth_ = 0;
};

}  // namespace

check::Findings analyse(const check::Module& module, const dsl::Script& script,
                        const Inquiry& inquiry) {
    check::Findings findings;
    ScriptChecker checker(module, inquiry, findings);
    for (const dsl::Definition& definition : script.definitions) checker.check(definition);
    checker.check(script.statements);
    return findings;
}

std::vector<dsl::Diagnostic> check_script(const dsl::SourcePtr& source, ir::MathMode math) {
    check::Module module;
    const dsl::Script* script = nullptr;
    try {
        script = &module.add(dsl::parse(source));
    } catch (const dsl::ScriptError& error) {
        return {error.diagnostic()};
    }
    std::vector<dsl::Diagnostic> errors = analyse(module, *script, {math}).errors();
    std::ranges::stable_sort(errors, {},
                             [](const dsl::Diagnostic& error) { return error.span.begin; });
    return errors;
}

}  // namespace gk::driver
