#include "runtime/prebuilt/finder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/driver/dry_run.hpp"
#include "compiler/driver/version.hpp"
#include "runtime/jit/jit.hpp"
#include "runtime/prebuilt/stored_plans.hpp"
#include "runtime/session/words.hpp"

namespace gk::prebuilt {
namespace {

using check::Description;
using executable::StoredCall;

bool is_own(const StoredCall& call) { return call.gk_version == driver::version(); }

std::optional<StoredCall> read_usable(const std::string& folder, const std::string& key,
                                      device::Device& device) {
    std::optional<StoredCall> call = read(folder, key, device.limits().architecture);
    if (call && !is_own(*call) && device.can_compile()) return std::nullopt;
    return call;
}

bool serves(const std::string& folder, const device::Device& device) {
    return !folder.empty() && device.limits().kind == plan::DeviceLimits::Kind::cuda;
}

bool has_pinned_values(const StoredCall& call, const Arguments& arguments) {
    const std::vector<ir::InputFacts> slots = driver::slots_of(runtime::examples_of(arguments));
    return std::ranges::all_of(call.pins, [&](const StoredCall::Pin& pin) {
        return slots.at(pin.argument).bits == pin.value.bits;
    });
}

Arguments without_types_of_numbers(Arguments arguments) {
    for (auto& [name, value] : arguments) {
        const Description& type = value.description;
        if (!value.is_numeric() || type.kind == Description::Kind::array || type.untyped ||
            type.dtype == ir::DType::boolean || is_complex(type.dtype))
            continue;
        const ir::DType wide = is_float(type.dtype) ? ir::DType::f64 : ir::DType::i64;
        std::vector<ir::Scalar> numbers = value.numbers();
        for (ir::Scalar& number : numbers) number = number.cast(wide);
        value = type.rank == 0 ? runtime::Value::number(numbers[0])
                               : runtime::Value::list(wide, type.shape, std::move(numbers));
    }
    return arguments;
}

/// The call, and the arguments as it takes them.
std::optional<std::pair<StoredCall, Arguments>> read_call(const Wanted& wanted) {
    const auto key_of = [&](const Arguments& arguments) {
        return call_key(wanted.module, wanted.definition, arguments, wanted.math, wanted.outputs);
    };
    const std::string key = key_of(wanted.arguments);
    if (std::optional<StoredCall> call = read_usable(wanted.folder, key, wanted.device))
        return std::pair(std::move(*call), wanted.arguments);
    Arguments untyped = without_types_of_numbers(wanted.arguments);
    if (const dsl::Definition* definition = wanted.module.find(wanted.definition))
        untyped = arranged(*definition, std::move(untyped));
    std::optional<StoredCall> call = read_usable(wanted.folder, key_of(untyped), wanted.device);
    if (!call || call->gk_version != executable::version_of_format_1) return std::nullopt;
    return std::pair(std::move(*call), std::move(untyped));
}

/// Gives the arrays in `result` the types that the program's results have, from `next` on.
void retype(Description& result, const executable::Program& program, std::size_t& next) {
    for (Description& item : result.items) retype(item, program, next);
    if (result.kind != Description::Kind::array) return;
    const executable::Slot& slot = program.slots[program.results[next++]];
    result = Description::array(slot.dtype, slot.rank);
}

/// The stored types count, for this version may give others or refuse the call. Only how tuples
/// nest is not stored.
Description result_of(const StoredCall& call, const std::optional<check::Checked>& checked) {
    const std::size_t count = call.program.results.size();
    Description result = Description::array({}, 0);
    if (checked && checked->results[0].slot_count() == count) {
        result = checked->results[0];
    } else if (call.returns_tuple || count != 1) {
        result = {.kind = Description::Kind::tuple, .items = std::vector(count, result)};
    }
    std::size_t next = 0;
    retype(result, call.program, next);
    return result;
}

std::string how_to_build(const Wanted& wanted) {
    if (wanted.definition.starts_with('<'))
        return "write the formula as a kernel in a script, and build that";
    std::string words =
        fmt::format("build its script again with --math {} and the example", name_of(wanted.math));
    for (const auto& [name, value] : wanted.arguments)
        words += fmt::format(" {}.{}='{}'", wanted.definition, name, runtime::as_example(value));
    return words;
}

}  // namespace

void suit(runtime::Value& argument, const dsl::Parameter& parameter) {
    using ir::DType;
    if (argument.description == check::Description::number(DType::i64) && parameter.annotation &&
        is_float(ir::dtype_named(parameter.annotation->element.text).value_or(DType::i64))) {
        argument = runtime::Value::number(
            ir::Scalar{DType::i64, argument.slots[0].facts.bits}.cast(DType::f64));
    }
}

Arguments arranged(const dsl::Definition& definition, Arguments named) {
    const std::vector<dsl::Parameter>& parameters = definition.parameters;
    const auto parameter_of = [&](const Arguments::value_type& argument) {
        return std::ranges::find(parameters, argument.first,
                                 [](const dsl::Parameter& each) { return each.name.text; });
    };
    std::ranges::stable_sort(named, {}, parameter_of);
    for (auto& argument : named) {
        if (const auto parameter = parameter_of(argument); parameter != parameters.end())
            suit(argument.second, *parameter);
    }
    return named;
}

std::optional<FoundCall> find_call(const Wanted& wanted) {
    if (!serves(wanted.folder, wanted.device)) return std::nullopt;
    auto found = read_call(wanted);
    if (!found || !has_pinned_values(found->first, found->second)) return std::nullopt;
    auto& [call, arguments] = *found;
    std::optional<check::Checked> checked;
    try {
        checked = driver::check_call(wanted.module, wanted.definition,
                                     driver::for_all_sizes(runtime::examples_of(arguments)),
                                     wanted.math, wanted.outputs);
    } catch (const dsl::ScriptError&) {
        if (is_own(call)) throw;
    }
    Description result = result_of(call, checked);
    std::vector<check::Checked::Pin> pins;
    for (const auto& [argument, value] : call.pins) pins.push_back({argument, value});
    auto compiler = is_own(call) ? jit::make_executable(checked->program).source : nullptr;
    return FoundCall{make_executable(std::move(call), std::move(compiler)), std::move(arguments),
                     std::move(result), std::move(pins)};
}

void report_lacking(const Wanted& wanted, const device::Unavailable& problem) {
    if (!serves(wanted.folder, wanted.device)) throw problem;
    driver::plan_call(wanted.module, wanted.definition, runtime::examples_of(wanted.arguments),
                      wanted.math, wanted.device.limits());
    throw device::Unavailable(fmt::format("'{}' lacks this call of '{}', and {}; {}", wanted.folder,
                                          wanted.definition, problem.what(), how_to_build(wanted)));
}

runtime::Executable make_copier(const std::string& folder, ir::DType type, int rank,
                                device::Device& device) {
    runtime::Executable compiled = jit::make_copier(type, rank);
    std::optional<StoredCall> call =
        serves(folder, device) ? read_usable(folder, copier_key(type, rank), device) : std::nullopt;
    if (!call) return compiled;
    auto compiler = is_own(*call) ? compiled.source : nullptr;
    return make_executable(std::move(*call), std::move(compiler));
}

}  // namespace gk::prebuilt
