#include "runtime/cli/commands.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "compiler/driver/dry_run.hpp"
#include "compiler/ir/listing.hpp"
#include "dsl/parser.hpp"
#include "runtime/cli/repl/repl.hpp"
#include "runtime/cli/terminal.hpp"
#include "runtime/io/io.hpp"
#include "runtime/prebuilt/builder.hpp"
#include "runtime/prebuilt/finder.hpp"
#include "runtime/session/format.hpp"
#include "runtime/session/measure.hpp"
#include "runtime/session/test_case.hpp"
#include "runtime/session/words.hpp"
#include "support/setting.hpp"

namespace gk::cli {
namespace {

using runtime::Value;
using Kind = check::Description::Kind;

plan::DeviceLimits limits_of(const std::string& architecture, bool line_info) {
    const std::optional<ir::Scalar> number = architecture.starts_with("sm_")
                                                 ? runtime::parse_scalar(architecture.substr(3))
                                                 : std::nullopt;
    if (!number || number->dtype != ir::DType::i64 || number->as_int() < 70 ||
        number->as_int() > 999) {
        throw std::invalid_argument(
            fmt::format("'{}' is not an architecture such as sm_90", architecture));
    }
    plan::DeviceLimits limits = plan::limits_of(static_cast<int>(number->as_int()));
    limits.wants_line_info = line_info;
    return limits;
}

}  // namespace

Commands::Commands(Settings settings, std::atomic<bool>& interrupt)
    : settings_(std::move(settings)), interrupt_(interrupt) {
    cache::Options options = cache::Options::from_environment();
    if (!settings_.cache_directory.empty()) options.directory = settings_.cache_directory;
    if (settings_.no_cache) options.directory.clear();
    if (prebuilt::is_folder(options.directory)) prebuilt_ = std::exchange(options.directory, {});
    options.warn = [](const std::string& problem) {
        std::cerr << "gk: warning: " << problem << '\n';
    };
    cache_ = std::make_shared<cache::ModuleCache>(std::move(options));
}

ir::MathMode Commands::math() const { return ir::math_mode_named(settings_.math); }

device::Options Commands::device_options() const {
    return {.cache = cache_,
            .load_ptx = settings_.load == "ptx",
            .has_prebuilt_kernels = !prebuilt_.empty(),
            .line_info = settings_.line_info};
}

std::shared_ptr<device::Device> Commands::device() {
    if (device_) return device_;
    device_ = device::open(settings_.device, device_options());
    if (settings_.device == "auto" && device_->name() == "cpu" && isatty(STDERR_FILENO) != 0)
        std::cerr << "gk: running on the CPU, as no GPU is usable ('gk devices' says why)\n";
    return device_;
}

runtime::Session& Commands::session() {
    if (session_) return *session_;
    session_ = std::make_unique<runtime::Session>(
        device(), runtime::SessionOptions{.math = math(),
                                          .print =
                                              [this](const std::string& line) {
                                                  progress_ != nullptr ? progress_->print(line)
                                                                       : print_line(line);
                                              },
                                          .interrupt = &interrupt_,
                                          .on_statement =
                                              [this](const dsl::Span& span) {
                                                  if (progress_ != nullptr) progress_->start(span);
                                              },
                                          .has_colours = has_colours(STDOUT_FILENO),
                                          .line_width = line_width});
    if (settings_.profile)
        session_->executor().on_launch = [this](const runtime::TimedLaunch& timed) {
            profile_.add(timed);
        };
    return *session_;
}

std::vector<std::pair<std::string, Value>> Commands::arguments(Arrays arrays) {
    const std::function<Value(const std::string&)> value_of =
        [&](const std::string& text) -> Value {
        if (std::optional<Value> tuple = runtime::parse_tuple(text, value_of)) return *tuple;
        if (const std::optional<ir::Scalar> number = runtime::parse_scalar(text))
            return Value::number(*number);
        // For a script, such a word is a string.
        if (!settings_.definition.empty()) {
            if (std::optional<Value> number = runtime::parse_complex(text)) return *number;
        }
        if (const std::optional<ir::DType> type = ir::dtype_named(text))
            return {{Kind::dtype, *type}};
        if (text == "None") return {};
        if (arrays == Arrays::types) {
            if (std::optional<Value> example = runtime::parse_example(text)) return *example;
        }
        if (text.starts_with('[') && text.ends_with(']')) return runtime::parse_list(text);
        if (arrays != Arrays::files && text.ends_with(']')) return runtime::described_array(text);
        const bool is_file =
            io::has_known_extension(text) ||
            (arrays == Arrays::files && text.find_first_of("./") != std::string::npos);
        if (!is_file) return Value::string(text);
        if (arrays == Arrays::types)
            throw std::invalid_argument(fmt::format(
                "in place of the file '{}', give its type, such as f32[4096,512]", text));
        return session().load_file(text);
    };
    std::vector<std::pair<std::string, Value>> values;
    for (const std::string& pair : settings_.rest) {
        const auto [name, text] = runtime::split_assignment(pair);
        values.emplace_back(name, value_of(text));
    }
    return values;
}

void Commands::show_or_save(const Value& value) {
    if (settings_.output.empty()) {
        if (value.description.kind != Kind::none)
            print_line(format_value(session().executor(), value, line_width()));
        return;
    }
    std::vector<std::pair<std::string, Value>> arrays;
    if (!value.is_record()) {
        for (Value& item : value.items())
            arrays.emplace_back(fmt::format("arr_{}", arrays.size()), std::move(item));
    }
    if (arrays.empty()) arrays.emplace_back("", value);
    session().save(settings_.output, arrays);
}

int Commands::run() {
    runtime::RunOptions options;
    for (const std::string& pair : settings_.rest)
        options.params.insert_or_assign(runtime::split_assignment(pair).first,
                                        runtime::split_assignment(pair).second);
    const dsl::SourcePtr source = runtime::read_source(settings_.subject);
    std::optional<Progress> progress;
    if (isatty(STDERR_FILENO) != 0)
        progress.emplace([this, &usage = session().executor().usage()] {
            return fmt::format("{} kernels compiled, {} launches", cache_->counters().compiles,
                               usage.launches.load());
        });
    const Setting shown(progress_, progress ? &*progress : nullptr);
    session().run(source, options);
    return success;
}

int Commands::eval() {
    for (auto& [name, value] : arguments(Arrays::files)) session().set(name, std::move(value));
    bool has_value = false;
    const auto on_value = [&](const Value& value, bool is_last) {
        has_value = is_last;
        if (is_last) show_or_save(value);
    };
    session().run(dsl::make_source("<eval>", settings_.subject),
                  {{},
                   on_value,
                   settings_.output.empty() ? check::Use::print : check::Use::store,
                   check::Shown::last});
    if (!has_value && !settings_.output.empty())
        throw std::invalid_argument(
            "there is nothing to save: the last statement is not an expression");
    return success;
}

int Commands::call() {
    session().define(runtime::read_source(settings_.subject));
    auto named = arguments(Arrays::files);
    const check::Module& module = session().module();
    if (const dsl::Definition* definition = module.find(settings_.definition))
        named = prebuilt::arranged(*definition, std::move(named));
    const prebuilt::Wanted wanted{prebuilt_, module, settings_.definition,
                                  named,     math(), *device()};
    std::optional<prebuilt::FoundCall> stored = prebuilt::find_call(wanted);
    runtime::Executor& executor = session().executor();
    runtime::Call call =
        stored ? runtime::Call(executor, std::move(stored->executable), std::move(stored->result))
               : session().prepare(settings_.definition, named);
    std::vector<Value> values;
    for (const auto& argument : stored ? stored->arguments : named)
        values.push_back(argument.second);
    try {
        const Value result = call(values);
        executor.report_faults();
        show_or_save(result);
    } catch (const device::Unavailable& problem) {
        prebuilt::report_lacking(wanted, problem);
    }
    return success;
}

int Commands::repl() {
    Repl repl([this](const std::string& name) { return device::open(name, device_options()); },
              settings_.device, cache_, math(), interrupt_);
    const bool worked = repl.run();
    session_ = repl.release_session();
    return worked ? success : script_error;
}

int Commands::emit() {
    check::Module module = runtime::make_module();
    module.add(dsl::parse(runtime::read_source(settings_.subject)));
    plan::DeviceLimits limits = limits_of(settings_.architecture, settings_.line_info);
    if (settings_.stage == "cpu") limits.kind = plan::DeviceLimits::Kind::cpu;
    const driver::PlannedCall planned =
        driver::plan_call(module, settings_.definition,
                          runtime::examples_of(arguments(Arrays::types)), math(), limits);
    if (settings_.stage == "ir") {
        std::cout << listing(planned.program);
        return success;
    }
    if (settings_.stage == "plan") {
        std::cout << explain(planned);
        return success;
    }
    if (settings_.stage == "fusion") {
        std::cout << omissions(planned) << list_fusion(planned, limits);
        return success;
    }
    if (settings_.stage == "kernel") {
        std::cout << omissions(planned) << list_routines(planned);
        return success;
    }
    const auto nvrtc =
        settings_.stage == "ptx" ? device::cuda_compiler(limits.architecture) : nullptr;
    std::cout << omissions(planned);
    for (const std::string& source :
         nvrtc || settings_.line_info ? labelled_sources_of(planned, limits) : sources_of(planned))
        std::cout << (nvrtc ? cache_->get(*nvrtc, source)->ptx : source);
    return success;
}

int Commands::bench() {
    session().define(runtime::read_source(settings_.subject));
    auto named = arguments(Arrays::either);
    if (const dsl::Definition* definition = session().module().find(settings_.definition))
        named = runtime::with_annotated_arguments(*definition, named);
    int seed = 0;
    const auto filled = [&](Value array) {
        if (array.slots[0].memory) return array;
        // Floats from 0 to 1, and integers that are valid indices of any axis.
        const std::string maker =
            fmt::format("{}(uniform([{}], seed={}))", name_of(array.description.dtype),
                        fmt::join(array.shape(), ", "), seed++);
        session().run(dsl::make_source("<argument>", maker),
                      {.on_value = [&](const Value& made, bool /*is_last*/) { array = made; },
                       .use = check::Use::give});
        return array;
    };
    std::vector<Value> values;
    for (auto& [name, value] : named) values.push_back(value = value.map_arrays(filled));
    runtime::Call call = session().prepare(settings_.definition, named);
    runtime::Executor& executor = session().executor();
    const double copy_rate = runtime::copy_rate(executor);
    print_line(fmt::format("device     {}, which copies {:.0f} GB/s", executor.device().model(),
                           copy_rate / 1e9));
    std::cout << time_call(executor, [&] { call(values); }, copy_rate);
    return success;
}

int Commands::build() {
    std::vector<dsl::SourcePtr> scripts;
    std::erase_if(settings_.rest, [&](const std::string& word) {
        const bool is_script = word.ends_with(".gk") || word.find('=') == std::string::npos;
        if (is_script) scripts.push_back(runtime::read_source(word));
        return is_script;
    });
    prebuilt::Request request{settings_.output, {}, arguments(Arrays::types), math(), cache_};
    std::istringstream architectures(settings_.architecture);
    for (std::string name; std::getline(architectures, name, ',');)
        request.targets.push_back(limits_of(name, settings_.line_info));
    std::ranges::for_each(prebuilt::build(scripts, request), print_line);
    if (!prebuilt::is_folder(settings_.output))
        dsl::fail(dsl::ErrorKind::type, {}, "there was nothing to build");
    return success;
}

int Commands::test() {
    int passed = 0;
    int failed = 0;
    for (const std::string& path : settings_.rest) {
        const std::vector<std::string> cases = runtime::find_test_cases(path);
        if (cases.empty())
            throw std::invalid_argument(fmt::format("there is no .gk file in '{}'", path));
        for (const std::string& file : cases) {
            const auto fault =
                runtime::run_test_case(file, device(), {.math = math(), .interrupt = &interrupt_});
            if (fault) print_line(fmt::format("FAILED {}\n{}\n", file, *fault));
            ++(fault ? failed : passed);
        }
    }
    print_line(fmt::format("{} passed, {} failed", passed, failed));
    return failed == 0 ? success : script_error;
}

int Commands::devices() {
    std::cout << device::describe_devices({cache_});
    return success;
}

int Commands::cache() {
    if (!prebuilt_.empty())
        throw std::invalid_argument(
            fmt::format("'{}' is a folder from gk build, and no module cache", prebuilt_));
    const bool clears = settings_.subject == "clear";
    const cache::DiskUsage usage = clears ? cache_->clear() : cache_->disk_usage();
    const cache::Options& options = cache_->options();
    print_line(fmt::format("{}: {}{} kernels, {:.1f} MB of at most {}",
                           options.directory.empty() ? "no cache folder" : options.directory,
                           clears ? "removed " : "", usage.modules,
                           static_cast<double>(usage.bytes) / (1 << 20), options.disk_bytes >> 20));
    return success;
}

std::string Commands::closing_report() const {
    std::string profile = settings_.profile ? profile_.table() : "";
    if (!settings_.stats) return profile;
    const cache::Counters counters = cache_->counters();
    const runtime::Usage none;
    const runtime::Usage& usage = session_ ? session_->executor().usage() : none;
    return profile +
           fmt::format(
               R"({{"device": "{}", "compiles": {}, "compile_ms": {:.1f}, "disk_hits": {}, "launches": {}, "peak_bytes": {}}})",
               session_ ? session_->executor().device().name() : "none", counters.compiles,
               counters.compile_ms, counters.disk_hits, usage.launches.load(),
               usage.peak_bytes.load()) +
           '\n';
}

}  // namespace gk::cli
