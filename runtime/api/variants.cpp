#include "runtime/api/variants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "compiler/driver/pipeline.hpp"
#include "runtime/jit/jit.hpp"

namespace gk::api {
namespace {

using check::Description;
using dsl::ErrorKind;
using ir::DType;
using ir::Scalar;
using runtime::Value;

constexpr std::size_t max_variants = 64;
/// Of tuples and records within each other, so that one which holds itself is refused.
constexpr int max_nesting = 64;

bool is_list(const gk_argument& argument) {
    return argument.kind == GK_INTEGERS || argument.kind == GK_FLOATS ||
           argument.kind == GK_BOOLEANS || (argument.kind == GK_TYPED && argument.rank > 0);
}

std::size_t count_of(const gk_argument& argument) { return is_list(argument) ? argument.count : 1; }

bool has_shape(const gk_argument& list, std::span<const std::int64_t> shape) {
    if (list.rank <= 1) return shape.size() == 1 && std::cmp_equal(list.count, shape[0]);
    return list.shape != nullptr && std::ranges::equal(shape, std::span(list.shape, list.rank)) &&
           std::cmp_equal(list.count, std::reduce(shape.begin(), shape.end(), std::int64_t{1},
                                                  std::multiplies()));
}

/// A complex one counts as its two parts.
Scalar number(const gk_argument& argument, std::size_t index) {
    switch (argument.kind) {
        case GK_INTEGER: return Scalar::of_int(argument.as.integer);
        case GK_UNSIGNED:
            return {argument.as.unsigned_integer > INT64_MAX ? DType::u64 : DType::i64,
                    argument.as.unsigned_integer};
        case GK_BOOLEAN: return Scalar::of_bool(argument.as.integer != 0);
        case GK_FLOAT: return Scalar::of_float(argument.as.real);
        case GK_INTEGERS: return Scalar::of_int(argument.as.integers[index]);
        case GK_BOOLEANS: return Scalar::of_bool(argument.as.integers[index] != 0);
        case GK_TYPED: {
            const DType type = part_type(element_type(argument.as.typed->dtype));
            const auto* const first = static_cast<const char*>(argument.as.typed->elements);
            return Scalar::read(&given(first, "a typed number") + index * size_of(type), type);
        }
        default: return Scalar::of_float(argument.as.reals[index]);
    }
}

/// Past the last, for an argument that has none.
std::size_t parameter_of(const gk_kernel& kernel, Arguments arguments, std::size_t index) {
    const std::vector<dsl::Parameter>& all = kernel.definition->parameters;
    if (arguments[index].name == nullptr) return std::min(index, all.size());
    return std::ranges::find_if(all,
                                [&](const dsl::Parameter& parameter) {
                                    return parameter.name.text == arguments[index].name;
                                }) -
           all.begin();
}

std::vector<std::size_t> parameter_order(const gk_kernel& kernel, Arguments arguments) {
    std::vector<std::size_t> order(arguments.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, {}, [&](std::size_t index) { return parameter_of(kernel, arguments, index); });
    return order;
}

Value list_value(const gk_argument& argument) {
    const DType type = argument.kind == GK_TYPED      ? element_type(argument.as.typed->dtype)
                       : argument.kind == GK_INTEGERS ? DType::i64
                       : argument.kind == GK_FLOATS   ? DType::f64
                                                      : DType::boolean;
    if (is_complex(type))
        refuse(ErrorKind::type, "a list holds real numbers; pass complex ones as an array");
    if (argument.count > 0) given(argument.as.integers, "a list");
    std::vector shape{static_cast<std::int64_t>(argument.count)};
    if (argument.rank > 1 && argument.rank <= ir::max_rank)
        shape.assign(&given(argument.shape, "a list's shape"), argument.shape + argument.rank);
    if (!has_shape(argument, shape))
        refuse(ErrorKind::shape, "a list's numbers do not fill its shape, or it has over 8 axes");
    std::vector<Scalar> elements;
    for (std::size_t i = 0; i < argument.count; ++i) elements.push_back(number(argument, i));
    return Value::list(type, std::move(shape), std::move(elements));
}

/// Thrown for what is wrong with an argument, to be told with its name.
struct Misfit {
    std::string problem;
};

Value value_of(const gk_argument& argument, const Engine& engine, int depth);

Value tuple_value(const gk_argument& argument, const Engine& engine, int depth) {
    if (depth == max_nesting) throw Misfit{fmt::format("nests more than {} deep", max_nesting)};
    if (argument.count > 0 && argument.as.items == nullptr) throw Misfit{"has null for its items"};
    std::vector<Value> items;
    std::vector<std::string> names;
    std::set<std::string_view> taken;
    for (const gk_argument& item : Arguments(argument.as.items, argument.count)) {
        if ((item.name != nullptr) != (argument.kind == GK_RECORD))
            throw Misfit{"must name all the items of a record, and none of a tuple"};
        if (item.name != nullptr && !taken.insert(item.name).second)
            throw Misfit{fmt::format("has two items named '{}'", item.name)};
        if (item.name != nullptr) names.emplace_back(item.name);
        items.push_back(value_of(item, engine, depth + 1));
    }
    return Value::tuple(items, std::move(names));
}

Value value_of(const gk_argument& argument, const Engine& engine, int depth) {
    switch (argument.kind) {
        case GK_NONE: return {};
        case GK_TUPLE:
        case GK_RECORD: return tuple_value(argument, engine, depth);
        case GK_ARRAY:
            if (const char* const problem = unusable(argument.as.array, engine))
                throw Misfit{fmt::format("{}{}", depth > 0 ? "holds an array that " : "", problem)};
            return {Description::array(element_type(argument.as.array->layout.dtype),
                                       argument.as.array->layout.rank),
                    {argument.as.array->datum}};
        case GK_STRING: return Value::string(&given(argument.as.string, "a string"));
        case GK_DTYPE: return {{Description::Kind::dtype, element_type(argument.as.dtype)}};
        case GK_INTEGERS:
        case GK_BOOLEANS:
        case GK_FLOATS: return list_value(argument);
        case GK_UNSIGNED: {
            const Scalar large = number(argument, 0);
            return {{Description::Kind::constant, large.dtype, 0, true, {}, {}, {large}}};
        }
        case GK_TYPED: {
            const DType type = element_type(given(argument.as.typed, "a typed number").dtype);
            Value typed = is_list(argument) ? list_value(argument)
                          : is_complex(type)
                              ? Value::complex(number(argument, 0), number(argument, 1))
                              : Value::number(number(argument, 0));
            typed.description.untyped = false;
            return typed;
        }
        case GK_COMPLEX:
            given(argument.as.reals, "a complex number");
            return Value::complex(number(argument, 0), number(argument, 1));
        case GK_INTEGER:
        case GK_FLOAT:
        case GK_BOOLEAN: return Value::number(number(argument, 0));
    }
    refuse(ErrorKind::argument,
           fmt::format("{} is no kind of argument", static_cast<int>(argument.kind)));
}

bool fits(const Variant::Expected& expected, const gk_argument& argument,
          const std::vector<check::Checked::Pin>& pins, const Engine& engine) {
    const Description& type = expected.description;
    if (argument.kind != expected.kind ||
        expected.name != (argument.name != nullptr ? argument.name : ""))
        return false;
    switch (argument.kind) {
        case GK_NONE: return true;
        case GK_TUPLE:
        case GK_RECORD:
            return (argument.as.items != nullptr || argument.count == 0) &&
                   std::ranges::equal(expected.items, Arguments(argument.as.items, argument.count),
                                      [&](const auto& wanted, const gk_argument& item) {
                                          return fits(wanted, item, pins, engine);
                                      });
        case GK_ARRAY:
            return unusable(argument.as.array, engine) == nullptr &&
                   argument.as.array->layout.rank == type.rank &&
                   static_cast<DType>(argument.as.array->layout.dtype) == type.dtype &&
                   std::ranges::all_of(pins, [&](const check::Checked::Pin& pin) {
                       return pin.argument != expected.slot ||
                              pin.admits_size(argument.as.array->layout.shape[pin.axis.value()]);
                   });
        case GK_STRING: return argument.as.string != nullptr && type.text == argument.as.string;
        case GK_DTYPE: return static_cast<DType>(argument.as.dtype) == type.dtype;
        case GK_COMPLEX: return argument.as.reals != nullptr;
        case GK_TYPED:
            if (argument.as.typed == nullptr ||
                static_cast<DType>(argument.as.typed->dtype) != expected.given_type ||
                is_list(argument) != (type.rank > 0))
                return false;
            break;
        default: break;
    }
    const std::size_t count = count_of(argument);
    if (is_list(argument) && !has_shape(argument, type.shape)) return false;
    for (std::size_t i = 0; i < type.elements.size(); ++i) {
        if (type.elements[i] != number(argument, i).cast(type.dtype)) return false;
    }
    return std::ranges::all_of(pins, [&](const check::Checked::Pin& pin) {
        const std::size_t index = pin.argument - expected.slot;
        return pin.axis || index >= count || !type.elements.empty() ||
               number(argument, index).cast(type.dtype) == pin.value;
    });
}

void require_arrays(const Description& result, const gk_kernel& kernel) {
    for (const Description& item : result.items) require_arrays(item, kernel);
    if (result.kind != Description::Kind::array && result.kind != Description::Kind::tuple)
        dsl::fail(ErrorKind::type, kernel.definition->name.span,
                  fmt::format("a host gets only numbers and arrays, and this returns {}",
                              to_string(result)));
}

/// `slot` is the argument's first among the program's.
Variant::Expected expectation(const gk_argument& argument, const Description& description,
                              std::size_t slot) {
    Variant::Expected expected{argument.name != nullptr ? argument.name : "", argument.kind,
                               std::nullopt, description, slot};
    if (argument.kind == GK_TYPED) expected.given_type = element_type(argument.as.typed->dtype);
    for (std::size_t i = 0; i < description.items.size(); ++i) {
        expected.items.push_back(expectation(argument.as.items[i], description.items[i], slot));
        slot += description.items[i].slot_count();
    }
    return expected;
}

void fill(std::span<const Variant::Expected> expected, const gk_argument* arguments,
          std::vector<runtime::Datum>& slots) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
        const auto& [name, kind, given_type, description, slot, items] = expected[i];
        if (kind == GK_ARRAY) slots[slot].facts = arguments[i].as.array->datum.facts;
        if (!items.empty()) fill(items, arguments[i].as.items, slots);
        if (description.kind != Description::Kind::host) continue;
        const std::size_t count = count_of(arguments[i]) * part_count(description.dtype);
        for (std::size_t item = 0; item < count; ++item)
            slots[slot + item].facts.bits =
                number(arguments[i], item).cast(part_type(description.dtype)).bits;
    }
}

DType type_of(const gk_array* output) { return static_cast<DType>(output->layout.dtype); }

std::shared_ptr<Variant> new_variant(gk_kernel& kernel, Arguments arguments, Outputs outputs) {
    gk_module& module = *kernel.module;
    const Engine& engine = *module.engine;
    prebuilt::Arguments values = values_of(kernel, arguments);
    const std::scoped_lock lock(module.mutex);
    std::vector<DType> types;
    std::ranges::transform(outputs, std::back_inserter(types), type_of);
    std::optional<prebuilt::FoundCall> stored = prebuilt::find_call(
        {engine.prebuilt, module.module, kernel.name, values, engine.math, *engine.device, types});
    std::shared_ptr<Variant> variant;
    if (stored) {
        require_arrays(stored->result, kernel);
        values = std::move(stored->arguments);
        variant = std::make_shared<Variant>(stored->pins, std::move(stored->executable),
                                            std::move(stored->result));
    } else {
        const check::Checked checked =
            driver::check_call(module.module, kernel.name, runtime::examples_of(values),
                               engine.math, types, engine.home.executor.should_stop);
        require_arrays(checked.results[0], kernel);
        variant = std::make_shared<Variant>(checked.pins, jit::make_executable(checked.program),
                                            checked.results[0]);
    }
    variant->outputs = std::move(types);
    variant->expected.resize(arguments.size());
    std::size_t slot = 0;
    auto value = values.begin();
    for (const std::size_t index : parameter_order(kernel, arguments)) {
        variant->expected[index] = expectation(arguments[index], value->second.description, slot);
        slot += value++->second.slots.size();
    }
    return variant;
}

std::shared_ptr<Variant> find_or_make(gk_kernel& kernel, Arguments arguments, Outputs outputs) {
    const std::scoped_lock lock(kernel.mutex);
    auto& variants = kernel.variants;
    const auto found = std::ranges::find_if(variants, [&](const auto& variant) {
        return std::ranges::equal(variant->outputs, outputs, {}, {}, type_of) &&
               std::ranges::equal(variant->expected, arguments,
                                  [&](const auto& expected, const gk_argument& argument) {
                                      return fits(expected, argument, variant->pins,
                                                  *kernel.module->engine);
                                  });
    });
    if (found != variants.end()) {
        std::rotate(variants.begin(), found, found + 1);
    } else {
        std::shared_ptr<Variant> made = new_variant(kernel, arguments, outputs);
        variants.insert(variants.begin(), std::move(made));
        if (variants.size() > max_variants) variants.pop_back();
    }
    return variants.front();
}

}  // namespace

const char* unusable(const gk_array* array, const Engine& engine) {
    if (array == nullptr) return "is null";
    if (array->engine.get() != &engine)
        return array->engine->device->name() == engine.device->name() ? "belongs to another context"
                                                                      : "is on another device";
    return array->is_reachable
               ? nullptr
               : "is not in the device's memory: it is the host's, or another device's";
}

runtime::Executable& Variant::executable_on(const std::shared_ptr<Queue>& queue) {
    const std::scoped_lock lock(mutex);
    if (const auto found = executables.find(queue); found != executables.end())
        return found->second;
    std::erase_if(executables, [](const auto& entry) { return entry.first.expired(); });
    return executables.emplace(queue, unplanned).first->second;
}

prebuilt::Arguments values_of(const gk_kernel& kernel, Arguments arguments) {
    if (kernel.is_stage)
        refuse(ErrorKind::argument,
               fmt::format("a stage of '{}' can only be called, with arrays on its device of the "
                           "types and ranks that it was made for",
                           kernel.name));
    const std::vector<dsl::Parameter>& parameters = kernel.definition->parameters;
    prebuilt::Arguments values;
    for (const std::size_t index : parameter_order(kernel, arguments)) {
        const gk_argument& argument = arguments[index];
        const std::size_t place = parameter_of(kernel, arguments, index);
        const dsl::Parameter* const parameter =
            place < parameters.size() ? &parameters[place] : nullptr;
        // Where no parameter takes it so, the checker says why.
        const std::string name = argument.name != nullptr ? argument.name
                                 : parameter != nullptr && !parameter->name_only
                                     ? parameter->name.text
                                     : "";
        try {
            values.emplace_back(name, value_of(argument, *kernel.module->engine, 0));
        } catch (const Misfit& misfit) {
            refuse(ErrorKind::argument,
                   fmt::format("the argument '{}' of '{}' {}", name, kernel.name, misfit.problem));
        }
        if (parameter != nullptr) prebuilt::suit(values.back().second, *parameter);
    }
    return values;
}

Value variable_value(const gk_argument& variable, const Engine& engine) {
    try {
        return value_of(variable, engine, 0);
    } catch (const Misfit& misfit) {
        refuse(ErrorKind::argument,
               fmt::format("the variable '{}' {}", variable.name, misfit.problem));
    }
}

check::Checked checked_call(gk_kernel& kernel, Arguments arguments, bool may_pin_sizes) {
    gk_module& module = *kernel.module;
    driver::Examples examples = runtime::examples_of(values_of(kernel, arguments));
    if (!may_pin_sizes) examples = driver::for_all_sizes(std::move(examples));
    const std::scoped_lock lock(module.mutex);
    return driver::check_call(module.module, kernel.name, examples, module.engine->math);
}

std::shared_ptr<Variant> variant_for(gk_kernel& kernel, Arguments arguments, Outputs outputs) {
    std::shared_ptr<Variant> plain = find_or_make(kernel, arguments, {});
    if (outputs.size() != plain->result_count() || std::ranges::count(outputs, nullptr) > 0)
        return plain;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const bool may_give_way =
            part_type(plain->result(i).dtype) == DType::f64 && is_inexact(type_of(outputs[i]));
        if (may_give_way && part_type(type_of(outputs[i])) != DType::f64)
            return find_or_make(kernel, arguments, outputs);
    }
    return plain;
}

void fill_slots(const Variant& variant, Arguments arguments, std::vector<runtime::Datum>& slots) {
    slots.resize(variant.unplanned.program->arguments.size());
    fill(variant.expected, arguments.data(), slots);
}

}  // namespace gk::api
