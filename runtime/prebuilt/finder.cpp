#include "runtime/prebuilt/finder.hpp"

#include <algorithm>

namespace gk::prebuilt {
namespace {

bool serves(const std::string& folder, const plan::DeviceLimits& limits) {
    return !folder.empty() && limits.kind == plan::DeviceLimits::Kind::cuda;
}

runtime::Executable take_executable(StoredCall& call) {
    runtime::Executable executable(std::make_shared<ir::SegmentedProgram>(std::move(call.program)));
    executable.stored =
        std::make_shared<std::vector<std::vector<runtime::StoredPlan>>>(std::move(call.plans));
    return executable;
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

std::optional<FoundCall> find_call(const std::string& folder, const check::Module& module,
                                   const std::string& definition, const Arguments& arguments,
                                   ir::MathMode math, const plan::DeviceLimits& limits) {
    if (!serves(folder, limits)) return std::nullopt;
    std::optional<StoredCall> call =
        read(folder, call_key(module, definition, arguments, math), limits.architecture);
    std::vector<std::uint64_t> bits;
    for (const auto& argument : arguments) {
        for (const runtime::Datum& slot : argument.second.slots) bits.push_back(slot.facts.bits);
    }
    if (!call || std::ranges::any_of(call->pins, [&](const check::Checked::Pin& pin) {
            return bits.at(pin.argument) != pin.value.bits;
        }))
        return std::nullopt;
    return FoundCall{take_executable(*call), call->returns_tuple, call->pins};
}

std::optional<runtime::Executable> find_copier(const std::string& folder, ir::DType type, int rank,
                                               const plan::DeviceLimits& limits) {
    if (!serves(folder, limits)) return std::nullopt;
    std::optional<StoredCall> call = read(folder, copier_key(type, rank), limits.architecture);
    return call ? std::optional(take_executable(*call)) : std::nullopt;
}

}  // namespace gk::prebuilt
