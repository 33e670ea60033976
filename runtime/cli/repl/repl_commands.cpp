#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <sstream>

#include "compiler/driver/dry_run.hpp"
#include "compiler/plan/explain.hpp"
#include "runtime/cli/repl/repl.hpp"
#include "runtime/cli/repl/transcript.hpp"
#include "runtime/cli/terminal.hpp"
#include "runtime/cli/timing.hpp"
#include "runtime/session/measure.hpp"

namespace gk::cli {
namespace {

using runtime::Value;
using Kind = check::Description::Kind;

std::string unquoted(const std::string& path) {
    const bool is_quoted = path.size() > 2 && path.starts_with('"') && path.ends_with('"');
    return is_quoted ? path.substr(1, path.size() - 2) : path;
}

std::uint64_t device_bytes(const Value& value) {
    std::uint64_t bytes = 0;
    for (const Value& array : value.arrays())
        bytes += array.size() * size_of(array.description.dtype);
    return bytes;
}

driver::PlannedCall plan_of(runtime::Session& session, const std::string& expression,
                            const plan::DeviceLimits& limits) {
    const runtime::BoundProgram bound =
        session.check_expression(dsl::make_source("<input>", expression));
    return driver::plan_program(bound.checked.program, facts_of(bound.arguments), limits);
}

}  // namespace

std::span<const Repl::Command> Repl::commands() {
    static constexpr Command all[] = {
        {"help", "[NAME]", "these commands, or a function, a keyword or a topic", &Repl::help},
        {"list", "[NAME]", "a definition's text, or the first lines of all of yours", &Repl::list},
        {"edit", "NAME", "opens a definition in your editor, and enters what you save",
         &Repl::edit},
        {"vars", "", "the variables, with their types and memory", &Repl::list_variables},
        {"del", "NAME...", "forgets variables or definitions", &Repl::forget},
        {"type", "EXPR", "its type and shape, without running it", &Repl::show_type},
        {"time", "EXPR", "how long it takes to compile and to run, and its share of the copy rate",
         &Repl::time},
        {"plan", "EXPR", "its launches, and why each ends where it does", &Repl::show_plan},
        {"cuda", "EXPR", "its CUDA C++", &Repl::show_cuda},
        {"ptx", "EXPR", "its PTX", &Repl::show_ptx},
        {"load", "FILE", "runs a script here", &Repl::load},
        {"reload", "", "runs the last one again", &Repl::reload},
        {"save", "FILE", "writes what has worked so far as a script", &Repl::save},
        {"device", "[NAME]", "shows the device, or changes it while there are no variables",
         &Repl::choose_device},
        {"math", "[MODE]", "shows the math mode, or sets default, exact or fast",
         &Repl::choose_math},
        {"reset", "", "forgets everything", &Repl::reset},
        {"quit", "", "ends gk, as Ctrl-D does", &Repl::quit},
    };
    return all;
}

std::string Repl::Command::summary() const {
    return fmt::format("{:<16}{}", fmt::format(":{} {}", name, argument), help);
}

std::string Repl::suggestion(const std::string& name, const std::vector<std::string>& known) {
    const auto near = dsl::nearest_name(name, known);
    return near ? fmt::format("; did you mean '{}'?", *near) : "";
}

std::string Repl::type_of(const Value& value) {
    const check::Description& type = value.description;
    if (value.slots.size() != type.slot_count()) return to_string(type);
    if (value.is_tuple() && !type.strings) {
        std::vector<std::string> items;
        for (const Value& item : value.items()) items.push_back(type_of(item));
        return check::spell_tuple(items, type.names);
    }
    return value.is_numeric() && type.rank > 0 && !type.untyped
               ? fmt::format("{}{}", name_of(type.dtype), value.shape())
               : to_string(type);
}

void Repl::run_command(const std::string& line) {
    std::istringstream words(line.substr(1));
    std::string name;
    std::string argument;
    std::getline(words >> name >> std::ws, argument, '\0');
    argument.erase(argument.find_last_not_of(" \t\r\n") + 1);
    session();
    std::vector<std::string> names;
    for (const Command& command : commands()) {
        if (names.emplace_back(command.name) != name) continue;
        if (argument.empty() != command.argument.empty() && !command.argument.starts_with('['))
            throw std::invalid_argument(fmt::format("write :{} {}", name, command.argument));
        (this->*command.run)(argument);
        return;
    }
    throw std::invalid_argument(
        fmt::format("there is no command '{}'{}", name, suggestion(name, names)));
}

void Repl::list_variables(const std::string& /*argument*/) {
    for (const auto& [name, value] : session().variables()) {
        const std::uint64_t bytes = device_bytes(value);
        print_line(
            bytes > 0 ? fmt::format("{:<12} {:<24} {}", name, type_of(value), plan::in_units(bytes))
                      : fmt::format("{:<12} {}", name, type_of(value)));
    }
}

void Repl::forget(const std::string& names) {
    std::istringstream words(names);
    for (std::string name; words >> name;) {
        if (!session().forget(name))
            throw std::invalid_argument(
                fmt::format("there is no variable or definition '{}'", name));
        worked_.push_back(deletion_entry(name));
    }
}

void Repl::show_type(const std::string& expression) {
    const runtime::BoundProgram bound =
        session().check_expression(dsl::make_source("<input>", expression));
    print_line(type_of(
        Value::like(driver::describe_results(bound.checked, facts_of(bound.arguments))[0])));
}

void Repl::time(const std::string& expression) {
    const runtime::BoundProgram bound =
        session().check_expression(dsl::make_source("<input>", expression));
    runtime::Executor& executor = session().executor();
    runtime::Executable executable = jit::make_executable(bound.checked.program);
    if (!copy_rate_) copy_rate_ = runtime::copy_rate(executor);
    std::cout << time_call(
                     executor,
                     [&] {
                         executor.check_interrupt();
                         executor.run(executable, bound.arguments);
                     },
                     *copy_rate_)
              << std::flush;
}

void Repl::show_plan(const std::string& expression) {
    std::cout << explain(plan_of(session(), expression, session().executor().device().limits()))
              << std::flush;
}

plan::DeviceLimits Repl::gpu_limits() {
    const plan::DeviceLimits& own = session().executor().device().limits();
    return own.kind == plan::DeviceLimits::Kind::cuda ? own : plan::DeviceLimits{};
}

void Repl::show_cuda(const std::string& expression) {
    const driver::PlannedCall planned = plan_of(session(), expression, gpu_limits());
    std::cout << omissions(planned);
    for (const std::string& source : sources_of(planned)) print_line(source);
}

void Repl::show_ptx(const std::string& expression) {
    const auto nvrtc = device::cuda_compiler(gpu_limits().architecture);
    const driver::PlannedCall planned = plan_of(session(), expression, gpu_limits());
    std::cout << omissions(planned);
    for (const auto& module : cache_->get(*nvrtc, labelled_sources_of(planned, gpu_limits())))
        print_line(module->ptx);
}

void Repl::load(const std::string& path) {
    loaded_path_ = unquoted(path);
    const dsl::SourcePtr source = runtime::read_source(loaded_path_);
    session().run_or_undo(source, {});
    worked_.push_back(source);
}

void Repl::reload(const std::string& /*argument*/) {
    if (loaded_path_.empty()) throw std::invalid_argument("no file has been loaded");
    load(std::string(loaded_path_));
}

void Repl::save(const std::string& path) { save_transcript(unquoted(path), worked_, session()); }

void Repl::choose_device(const std::string& name) {
    const std::shared_ptr<device::Device> wanted = name.empty() ? device_.get() : open_(name);
    if (wanted->name() != device_.get()->name()) {
        if (!session().variables().empty())
            throw std::invalid_argument(
                "variables cannot move to another device; :save keeps the work, and :reset clears "
                "them");
        const std::vector<dsl::SourcePtr> entries = worked_;
        start_session(wanted);
        for (const dsl::SourcePtr& entry : worked_ = entries) {
            if (const std::optional<std::string> deleted = deleted_name(entry)) {
                session().forget(*deleted);
            } else {
                session().define(entry, check::Shown::all);
            }
        }
        device_ = std::async(std::launch::deferred, [wanted] { return std::shared_ptr(wanted); });
        copy_rate_.reset();
    }
    const device::Device& device = session().executor().device();
    print_line(fmt::format("{}: {}", device.name(), device.model()));
}

void Repl::choose_math(const std::string& mode) {
    if (!mode.empty()) session().set_math(math_ = ir::math_mode_named(mode));
    print_line(std::string(name_of(math_)));
}

void Repl::reset(const std::string& /*argument*/) { start_session(device_.get()); }

void Repl::quit(const std::string& /*argument*/) { is_over_ = true; }

}  // namespace gk::cli
