#include "runtime/session/value.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <numeric>

namespace gk::runtime {

using Kind = check::Description::Kind;

std::vector<Value> values_of(const std::vector<check::Description>& descriptions,
                             std::vector<Datum> slots) {
    std::vector<Value> values;
    auto next = std::make_move_iterator(slots.begin());
    for (const check::Description& description : descriptions) {
        const auto count = static_cast<std::ptrdiff_t>(description.slot_count());
        values.push_back({description, {next, next + count}});
        next += count;
    }
    return values;
}

std::vector<ir::InputFacts> facts_of(std::span<const Datum> slots) {
    std::vector<ir::InputFacts> facts;
    for (const Datum& slot : slots) facts.push_back(slot.facts);
    return facts;
}

driver::Examples examples_of(const NamedValues& values) {
    driver::Examples examples;
    for (const auto& [name, value] : values)
        examples.emplace_back(name, driver::Example{value.description, facts_of(value.slots)});
    return examples;
}

NamedValues with_annotated_arguments(const dsl::Definition& definition, NamedValues arguments) {
    for (const auto& [name, example] :
         driver::annotated_examples(definition, examples_of(arguments)))
        arguments.emplace_back(name, Value::like(example));
    return arguments;
}

Value Value::tuple(const std::vector<Value>& items, std::vector<std::string> names) {
    Value whole{check::Description::tuple({}, std::move(names))};
    for (const Value& item : items) {
        whole.description.items.push_back(item.description);
        whole.slots.insert(whole.slots.end(), item.slots.begin(), item.slots.end());
    }
    return whole;
}

Value Value::like(const driver::Example& example) {
    Value value{example.description};
    for (const ir::InputFacts& facts : example.slots) value.slots.push_back({facts});
    return value;
}

Value Value::list(ir::DType type, std::vector<std::int64_t> shape,
                  std::vector<ir::Scalar> elements) {
    constexpr std::size_t max_passed = 64;
    const bool is_untyped = type != ir::DType::boolean;
    const bool is_passed = is_untyped && shape.size() == 1 && elements.size() <= max_passed;
    Value list{{is_passed ? Kind::host : Kind::constant,
                type,
                static_cast<int>(shape.size()),
                is_untyped,
                {},
                std::move(shape)}};
    if (is_passed) {
        for (const ir::Scalar& element : elements) list.slots.push_back(Datum::of(element));
    } else {
        list.description.elements = std::move(elements);
    }
    return list;
}

Value Value::uninitialised(Executor& executor, ir::DType type,
                           std::span<const std::int64_t> shape) {
    Value value{check::Description::array(type, static_cast<int>(shape.size())),
                {executor.allocate(shape, type)}};
    // A short list of integers may serve as a shape.
    if (is_integer(type) && shape.size() == 1 && shape[0] <= ir::max_rank)
        value.description.shape = {shape[0]};
    return value;
}

Value Value::array(Executor& executor, const io::HostArray& array) {
    Value value = uninitialised(executor, array.dtype, array.shape);
    executor.stream().upload(value.slots[0].data(), array.bytes.data(), array.bytes.size());
    return value;
}

std::vector<Value> Value::items() const {
    if (!description.strings) return values_of(description.items, slots);
    std::vector<Value> strings;
    for (const std::string& text : *description.strings) strings.push_back(string(text));
    return strings;
}

std::vector<Value> Value::arrays() const {
    if (description.kind == Kind::array) return {*this};
    std::vector<Value> all;
    for (const Value& item : values_of(description.items, slots))
        std::ranges::move(item.arrays(), std::back_inserter(all));
    return all;
}

Value Value::map_arrays(const std::function<Value(const Value&)>& change) const {
    if (description.kind == Kind::array) return change(*this);
    if (description.items.empty()) return *this;
    std::vector<Value> changed = items();
    for (Value& item : changed) item = item.map_arrays(change);
    return tuple(changed, description.names);
}

std::vector<std::int64_t> Value::shape() const {
    if (description.kind != Kind::array) return description.shape;
    return {slots[0].facts.sizes.begin(), slots[0].facts.sizes.begin() + description.rank};
}

std::int64_t Value::size() const {
    const std::vector<std::int64_t> sizes = shape();
    return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies());
}

std::vector<ir::Scalar> Value::numbers() const {
    std::vector<ir::Scalar> all = description.elements;
    for (const Datum& slot : slots) all.push_back({part_type(description.dtype), slot.facts.bits});
    return all;
}

std::vector<ir::Scalar> Value::elements(Executor& executor, std::int64_t first,
                                        std::int64_t count) const {
    const ir::DType type = part_type(description.dtype);
    first *= part_count(description.dtype);
    count *= part_count(description.dtype);
    std::vector<std::byte> bytes(description.kind == Kind::array ? count * size_of(type) : 0);
    if (!bytes.empty()) executor.download(slots[0], type, first, count, bytes.data());
    std::vector<ir::Scalar> found(count);
    for (std::int64_t i = 0; i < count; ++i) {
        found[i] = description.kind == Kind::array
                       ? ir::Scalar::read(&bytes[i * size_of(type)], type)
                   : description.kind == Kind::host ? ir::Scalar{type, slots[first + i].facts.bits}
                                                    : description.elements[first + i];
    }
    return found;
}

io::HostArray Value::to_host(Executor& executor) const {
    io::HostArray array{description.dtype, shape(),
                        std::vector<std::byte>(size() * size_of(description.dtype))};
    if (description.kind == Kind::array) {
        executor.download(slots[0], array.dtype, 0, size(), array.bytes.data());
        return array;
    }
    const std::size_t width = size_of(part_type(description.dtype));
    std::byte* next = array.bytes.data();
    for (const ir::Scalar& element : elements(executor, 0, size()))
        std::memcpy(std::exchange(next, next + width), &element.bits, width);
    return array;
}

}  // namespace gk::runtime
