#include "compiler/driver/check_script.hpp"

#include <fmt/core.h>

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
    /// `recall` may be null.
    ScriptChecker(const check::Module& module, const Inquiry& inquiry, Recall* recall,
                  check::Findings& findings)
        : inquiry_(inquiry), recall_(recall), request_{module,       variables_,
                                                       inquiry.math, inquiry.should_stop,
                                                       &findings,    inquiry.watched} {}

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

    void check(const dsl::Definition& definition) {
        const auto work = [&] {
            const bool knows_names =
                check::check_names(request_.module, definition, *request_.findings);
            return attempt([&] { check_types(definition); }) && knows_names;
        };
        if (recall_ != nullptr) return recall_->check(definition, work);
        work();
    }

    void check(const dsl::Block& block) {
        for (const dsl::Stmt& statement : block)
            std::visit([&](const auto& node) { check(node); }, statement.node);
    }

private:
    /// Only if annotations or defaults give the types of all its parameters.
    void check_types(const dsl::Definition& definition) {
        const Examples arguments = annotated_examples(definition, {});
        const auto needed = std::ranges::count_if(
            definition.parameters,
            [](const dsl::Parameter& parameter) { return !parameter.default_value; });
        if (std::ssize(arguments) != needed) return;
        const check::Checked checked =
            check::check_call(request_, definition.name.text, variables_.pass(arguments));
        if (inquiry_.on_checked)
            inquiry_.on_checked({&definition, definition.span, checked, slots_of(arguments)});
    }

    /// Only what is sure to run is held to its sizes.
    Outcome results_of(const check::Checked& checked, const dsl::Span& span) const {
        const std::optional<std::vector<ir::InputFacts>> arguments =
            variables_.arguments_of(checked);
        if (inquiry_.on_checked) inquiry_.on_checked({nullptr, span, checked, arguments});
        Outcome outcome;
        for (Example& value : arguments&& depth_ == 0 ? describe_results(checked, *arguments)
                                                      : without_sizes(checked))
            outcome.emplace_back(checked.targets.empty() ? "" : checked.targets[outcome.size()],
                                 std::move(value));
        return outcome;
    }

    /// Of a part of the top level, whose last expression is its value. Where loaded data stops the
    /// checking, that value's names can still be checked.
    std::optional<Outcome> outcome_of(std::span<const dsl::Expr* const> expressions, Use use,
                                      const std::function<check::Checked()>& check) const {
        const dsl::Span span = expressions.front()->span.to(expressions.back()->span);
        const auto work = [&] {
            std::optional<Outcome> outcome;
            const std::size_t before = request_.findings->errors().size();
            attempt([&] { outcome = results_of(check(), span); });
            if (!outcome && request_.findings->errors().size() == before)
                check::check_names(request_, *expressions.back(), *request_.findings);
            return outcome;
        };
        if (recall_ == nullptr) return work();
        return recall_->outcome_of(span, expressions,
                                   fmt::format("{} {}", static_cast<int>(use), depth_), variables_,
                                   work);
    }

    std::optional<Example> check(const dsl::Expr& expression, Use use) {
        const std::array only{&expression};
        const std::optional<Outcome> outcome =
            outcome_of(only, use, [&] { return check::check_expressions(request_, only, use); });
        return outcome ? std::optional(outcome->at(0).second) : std::nullopt;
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
        if (const auto outcome =
                outcome_of(std::array{&assignment.target, &assignment.value}, Use::bind,
                           [&] { return check::check_assignment(request_, assignment); })) {
            for (const auto& [name, value] : *outcome) variables_.all[name] = value;
            return;
        }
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
    Recall* recall_;
    Variables variables_;
    check::Request request_;
    int depth_ = 0;
};

/// As one does that says where a default f32 arose, if a precedent gave the variable.
bool cites_earlier_text(const check::Findings& findings, const check::Module& module) {
    const std::vector<dsl::SourcePtr> sources = module.sources();
    const auto is_earlier = [&](const dsl::Note& note) {
        return note.span && !note.span.in_library() &&
               std::ranges::count(sources, note.span.source) == 0;
    };
    return std::ranges::any_of(findings.errors(), [&](const dsl::Diagnostic& error) {
        return std::ranges::any_of(error.notes, is_earlier);
    });
}

}  // namespace

check::Findings analyse(const check::Module& module, const dsl::Script& script,
                        const Inquiry& inquiry) {
    check::Findings findings;
    std::optional<Recall> recall;
    if (inquiry.precedents != nullptr)
        recall.emplace(*inquiry.precedents, module, script, inquiry.focus);
    ScriptChecker checker(module, inquiry, recall ? &*recall : nullptr, findings);
    for (const dsl::Definition& definition : script.definitions) checker.check(definition);
    checker.check(script.statements);
    if (!recall || inquiry.focus) return findings;
    if (cites_earlier_text(findings, module)) {
        *inquiry.precedents = {};
        return analyse(module, script, inquiry);
    }
    *inquiry.precedents = std::move(*recall).take();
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
