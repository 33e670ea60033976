#include "runtime/prebuilt/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "compiler/codegen/labels.hpp"
#include "compiler/driver/dry_run.hpp"
#include "compiler/driver/version.hpp"
#include "dsl/parser.hpp"
#include "runtime/jit/jit.hpp"
#include "runtime/jit/translate.hpp"
#include "runtime/prebuilt/finder.hpp"
#include "runtime/session/sources.hpp"

namespace gk::prebuilt {
namespace {

using executable::StoredCall;
using runtime::Value;

/// A host passes a kernel's scalars as numbers.
Arguments as_a_host_passes(const dsl::Definition& definition, const Arguments& examples) {
    Arguments ordered =
        arranged(definition, runtime::with_annotated_arguments(definition, examples));
    for (auto& [name, value] : ordered) {
        const ir::DType type = value.description.dtype;
        if (value.description.kind != check::Description::Kind::array || value.description.rank > 0)
            continue;
        const ir::Scalar one = ir::Scalar::of_int(1, is_inexact(type)   ? ir::DType::f64
                                                     : is_integer(type) ? ir::DType::i64
                                                                        : type);
        value = is_complex(type) ? Value::complex(one, one) : Value::number(one);
    }
    return ordered;
}

enum class Purpose : std::uint8_t {
    example,  ///< a fast plan for sizes like these
    generic,  ///< a plan for any sizes
    gaps,     ///< a generic plan, only where none so far serves these sizes
};

/// The shortest axis that neither is empty nor broadcasts.
constexpr std::int64_t short_axis = 2;

/// The arguments with their axes of one size given that length, for each size.
std::vector<Arguments> resized(const Arguments& arguments, std::int64_t length) {
    std::set<std::int64_t> sizes;
    for (const auto& argument : arguments) {
        for (const Value& array : argument.second.arrays()) {
            for (const std::int64_t size : array.shape()) sizes.insert(size);
        }
    }
    std::vector<Arguments> all;
    for (const std::int64_t size : sizes) {
        for (auto& argument : all.emplace_back(arguments)) {
            for (runtime::Datum& slot : argument.second.slots)
                std::ranges::replace(slot.facts.sizes, size, length);
        }
    }
    return all;
}

std::vector<ir::DType> result_types(const check::Checked& checked) {
    std::vector<ir::DType> types;
    for (const ir::SlotId slot : checked.program.results)
        types.push_back(checked.program.slots[slot].dtype);
    return types;
}

struct Outcome {
    std::size_t plans = 0;
    /// Why a segment has no plan at all, if one has none.
    std::optional<dsl::Diagnostic> failure;
};

std::string to_string(const Outcome& outcome) {
    if (outcome.plans == 0)
        return "left out, as a parameter has no type; annotate it, or give an example";
    if (!outcome.failure) return fmt::format("{} plans", outcome.plans);
    return fmt::format("{} plans, and none for a part that fails with each example: {}: {}",
                       outcome.plans, to_string(outcome.failure->span), outcome.failure->message);
}

class DefinitionBuilder {
public:
    DefinitionBuilder(const check::Module& module, const dsl::Definition& definition,
                      const Request& request, const plan::DeviceLimits& limits)
        : module_(module),
          definition_(definition),
          request_(request),
          limits_(limits),
          compiler_(device::cuda_compiler(limits.architecture)) {}

    Outcome build(const std::vector<Arguments>& examples) {
        std::vector<Arguments> generic;
        for (const Arguments& example : examples) {
            const Arguments arguments = as_a_host_passes(definition_, example);
            const auto is_given = [&](const dsl::Parameter& parameter) {
                return parameter.default_value ||
                       std::ranges::count(arguments, parameter.name.text,
                                          &Arguments::value_type::first) > 0;
            };
            if (!std::ranges::all_of(definition_.parameters, is_given)) continue;
            if (!example.empty()) add(arguments, Purpose::example);
            generic.push_back(arguments);
        }
        for (const Arguments& arguments : generic) {
            add(arguments, Purpose::generic);
            add_resized(arguments, 0, Purpose::generic);
            // Which slices are empty may depend on which of two axes is the longer.
            add_resized(arguments, short_axis, Purpose::gaps);
        }
        Outcome outcome{plans_};
        for (auto& [key, call] : calls_) {
            for (const auto& [block, failure] : failures_[key]) {
                if (call.plans[block].empty()) outcome.failure = failure;
            }
            write(request_.folder, key, limits_.architecture, std::move(call));
        }
        return outcome;
    }

private:
    void add_resized(const Arguments& arguments, std::int64_t length, Purpose purpose) {
        for (const Arguments& others : resized(arguments, length)) {
            try {
                add(others, purpose);
            } catch (const dsl::ScriptError&) {
                continue;  // as any such call will
            }
        }
    }

    /// An f64 result that nobody asked for gives way to a host's f32 output, so that is built too.
    void add(const Arguments& arguments, Purpose purpose) {
        const auto checked_for = [&](std::span<const ir::DType> outputs) {
            return driver::check_call(module_, definition_.name.text,
                                      driver::for_all_sizes(runtime::examples_of(arguments)),
                                      request_.math, outputs);
        };
        const check::Checked plain = checked_for({});
        add_checked(plain, arguments, {}, purpose);
        std::vector<ir::DType> outputs = result_types(plain);
        std::ranges::replace(outputs, ir::DType::f64, ir::DType::f32);
        const check::Checked narrow = checked_for(outputs);
        if (result_types(narrow) != result_types(plain))
            add_checked(narrow, arguments, result_types(narrow), purpose);
    }

    void add_checked(const check::Checked& checked, const Arguments& arguments,
                     std::span<const ir::DType> outputs, Purpose purpose) {
        const bool is_generic = purpose != Purpose::example;
        const std::string& name = definition_.name.text;
        plan::DeviceLimits limits = limits_;
        limits.is_generic = is_generic;
        const driver::Examples examples = runtime::examples_of(arguments);
        const ir::SegmentedProgram program = driver::run_passes(checked.program);
        if (std::ranges::any_of(program.segments,
                                [](const ir::Segment& each) { return !each.prints.empty(); }))
            dsl::fail(dsl::ErrorKind::context, definition_.name.span,
                      fmt::format("'{}' prints, which a built call cannot do", name),
                      "take out the 'print', which is for debugging");
        const std::string key = call_key(module_, name, arguments, request_.math, outputs);
        const auto planned_with = [&](std::int64_t guess) {
            return driver::dry_run(program, driver::slots_of(examples), limits, guess);
        };
        driver::PlannedCall planned = planned_with(1);
        if (!planned.parts.contains(0)) throw dsl::ScriptError(*planned.sure_failure);
        if (!calls_.contains(key)) {
            StoredCall& made = calls_[key] = without_plans(program);
            made.returns_tuple = checked.results[0].kind == check::Description::Kind::tuple;
            for (const check::Checked::Pin& pin : checked.pins)
                made.pins.push_back({static_cast<std::uint32_t>(pin.argument), pin.value});
        }
        StoredCall& call = calls_.at(key);
        if (!std::ranges::equal(call.pins, checked.pins, {}, &StoredCall::Pin::value,
                                &check::Checked::Pin::value))
            throw std::invalid_argument(fmt::format(
                "the examples for '{}' differ in an axis; give each axis a definition of its own",
                name));
        failures_[key].merge(planned.failures);
        if (purpose == Purpose::gaps) drop_served(planned, call);
        plans_ += store_plans(call, std::move(planned));
        // A mask may select nothing.
        if (purpose == Purpose::generic && call.program.reads_back)
            plans_ += store_plans(call, planned_with(0));
        for (const auto* slots : {&call.program.arguments, &call.program.results}) {
            for (const executable::SlotId slot : *slots) add_copier(call.program.slots[slot]);
        }
    }

    static void drop_served(driver::PlannedCall& planned, const StoredCall& call) {
        std::erase_if(planned.parts, [&](const auto& entry) {
            return std::ranges::any_of(call.plans[entry.first], [&](const auto& earlier) {
                std::vector<std::uint64_t> values = earlier.plan.tape.initial_values();
                return earlier.plan.tape.replay(entry.second.inputs, values);
            });
        });
    }

    /// An output may be strided, and so may an argument that the host reads back.
    void add_copier(executable::Slot form) {
        form.dtype = part_type(form.dtype);
        if (form.rank == 0 || calls_.contains(copier_key(form.dtype, form.rank))) return;
        plan::DeviceLimits limits = limits_;
        limits.is_generic = true;
        std::vector<std::int64_t> shape(form.rank);
        std::iota(shape.begin(), shape.end(), 5);
        std::array arrays{ir::dense_facts(shape), ir::dense_facts(shape)};
        arrays[0].expiring = true;
        driver::PlannedCall planned =
            driver::plan_program(jit::copying_program(form.dtype, form.rank), arrays, limits);
        StoredCall& call = calls_[copier_key(form.dtype, form.rank)] =
            without_plans(planned.program);
        store_plans(call, std::move(planned));
    }

    [[nodiscard]] StoredCall without_plans(const ir::SegmentedProgram& program) const {
        StoredCall call{driver::version(), device::cuda_compiler_version(limits_.architecture),
                        jit::translate(program)};
        call.plans.resize(program.segments.size());
        return call;
    }

    /// Returns how many of them were new.
    std::size_t store_plans(StoredCall& call, driver::PlannedCall planned) const {
        std::size_t added = 0;
        for (auto& [block, part] : planned.parts) {
            const auto has_same_guards = [&tape = part.plan.tape](const auto& earlier) {
                return earlier.plan.tape.exprs == tape.exprs &&
                       earlier.plan.tape.guards == tape.guards;
            };
            if (std::ranges::any_of(call.plans[block], has_same_guards)) continue;
            const std::vector<std::string> sources =
                codegen::print_labelled(part.plan, planned.program.sites, limits_);
            executable::StoredPlan stored{jit::translate(std::move(part.plan))};
            for (const auto& module : request_.cache->get(*compiler_, sources))
                stored.kernels.push_back({module->binary, module->ptx});
            call.plans[block].push_back(std::move(stored));
            ++added;
        }
        return added;
    }

    const check::Module& module_;
    const dsl::Definition& definition_;
    const Request& request_;
    const plan::DeviceLimits& limits_;
    std::unique_ptr<cache::Compiler> compiler_;
    std::map<std::string, StoredCall> calls_;
    std::map<std::string, std::map<ir::BlockId, dsl::Diagnostic>> failures_;  ///< by key
    std::size_t plans_ = 0;
};

/// The last example is always the empty one, for the annotations alone.
std::vector<Arguments> examples_for(const dsl::Definition& definition, const Arguments& given,
                                    std::set<std::string>& used) {
    std::map<std::string, std::vector<Value>> by_name;
    std::size_t count = 0;
    for (const auto& [name, value] : given) {
        const auto is_named = [&](const dsl::Parameter& parameter) {
            return name == parameter.name.text ||
                   name == definition.name.text + "." + parameter.name.text;
        };
        const auto parameter = std::ranges::find_if(definition.parameters, is_named);
        if (parameter == definition.parameters.end()) continue;
        used.insert(name);
        by_name[parameter->name.text].push_back(value);
        count = std::max(count, by_name[parameter->name.text].size());
    }
    std::vector<Arguments> examples(count + 1);
    for (std::size_t i = 0; i < count; ++i) {
        for (const auto& [name, values] : by_name)
            examples[i].emplace_back(name, values[std::min(i, values.size() - 1)]);
    }
    return examples;
}

}  // namespace

std::vector<std::string> build(const std::vector<dsl::SourcePtr>& scripts, const Request& request) {
    std::vector<std::string> lines;
    std::set<std::string> used;
    for (const dsl::SourcePtr& source : scripts) {
        check::Module module = runtime::make_module();
        for (const dsl::Definition& definition : module.add(dsl::parse(source)).definitions) {
            const std::vector<Arguments> examples =
                examples_for(definition, request.examples, used);
            Outcome all;
            for (plan::DeviceLimits limits : request.targets) {
                limits.is_portable = true;
                limits.most_shared_bytes = plan::portable_shared_bytes(limits.architecture);
                const Outcome one =
                    DefinitionBuilder(module, definition, request, limits).build(examples);
                all = {all.plans + one.plans, one.failure};
            }
            lines.push_back(fmt::format("{}: {}", definition.name.text, to_string(all)));
        }
    }
    for (const auto& example : request.examples) {
        if (!used.contains(example.first))
            throw std::invalid_argument(
                fmt::format("no definition has the parameter '{}'", example.first));
    }
    return lines;
}

}  // namespace gk::prebuilt
