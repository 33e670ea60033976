// A value of the top level, and reading it back from the device.
#pragma once

#include <functional>

#include "compiler/check/description.hpp"
#include "compiler/driver/examples.hpp"
#include "runtime/executor/executor.hpp"

namespace gk::runtime {

struct Value {
    check::Description description;
    std::vector<Datum> slots;

    /// An untyped i64 or f64, or a `bool`.
    static Value number(ir::Scalar value) {
        return {check::Description::number(value.dtype), {Datum::of(value)}};
    }
    /// An untyped one, of two floats.
    static Value complex(ir::Scalar real, ir::Scalar imaginary) {
        return {check::Description::number(complex_type(real.dtype)),
                {Datum::of(real), Datum::of(imaginary)}};
    }
    static Value string(std::string text) { return {check::Description::string(std::move(text))}; }
    /// Of untyped numbers or of `bool`. A long or nested one is a constant of the code.
    static Value list(ir::DType type, std::vector<std::int64_t> shape,
                      std::vector<ir::Scalar> elements);
    static Value tuple(const std::vector<Value>& items, std::vector<std::string> names = {});
    /// Its arrays have no memory.
    static Value like(const driver::Example& example);
    static Value uninitialised(Executor& executor, ir::DType type,
                               std::span<const std::int64_t> shape);
    static Value array(Executor& executor, const io::HostArray& array);

    [[nodiscard]] bool is_numeric() const {
        return description.kind <= check::Description::Kind::constant;
    }
    [[nodiscard]] bool is_tuple() const {
        return description.kind == check::Description::Kind::tuple;
    }
    [[nodiscard]] bool is_record() const { return !description.names.empty(); }
    /// Of a tuple.
    [[nodiscard]] std::vector<Value> items() const;
    /// Those of the device, through tuples.
    [[nodiscard]] std::vector<Value> arrays() const;
    /// The value with `change` applied to each array of the device's in it, through tuples.
    [[nodiscard]] Value map_arrays(const std::function<Value(const Value&)>& change) const;

    // The rest is for numeric values. A complex element takes two scalars.
    [[nodiscard]] std::vector<std::int64_t> shape() const;
    [[nodiscard]] std::int64_t size() const;
    /// Of one that is no array, so that the host has them.
    [[nodiscard]] std::vector<ir::Scalar> numbers() const;
    /// A run of the elements in row-major order.
    [[nodiscard]] std::vector<ir::Scalar> elements(Executor& executor, std::int64_t first,
                                                   std::int64_t count) const;
    [[nodiscard]] io::HostArray to_host(Executor& executor) const;
};

using NamedValues = std::vector<std::pair<std::string, Value>>;

/// What the compiler may know of them.
std::vector<ir::InputFacts> facts_of(std::span<const Datum> slots);
driver::Examples examples_of(const NamedValues& values);

/// The arguments, and an array without memory for each annotated parameter that needs one.
NamedValues with_annotated_arguments(const dsl::Definition& definition, NamedValues arguments);

/// Deals the slots out to values with these descriptions.
std::vector<Value> values_of(const std::vector<check::Description>& descriptions,
                             std::vector<Datum> slots);

}  // namespace gk::runtime
