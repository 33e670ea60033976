// What an expression stands for while it is being checked.
#pragma once

#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/check/description.hpp"
#include "compiler/ir/graph_builder.hpp"

namespace gk::check {

using dsl::ErrorKind;
using ir::DType;
using ir::NodeId;
using ir::Nodes;
using ir::Op;
using ir::Scalar;

/// The same arithmetic on `zeros` or `ones` and untyped numbers, done in both float types. The f64
/// is used if the result meets an f64 before it is stored.
struct Twins {
    NodeId narrow = 0;
    NodeId precise = 0;
};

struct Type {
    DType dtype = DType::i64;  ///< for an untyped number i64 or f64, or u64 for a large constant
    bool untyped = false;
    dsl::Span stray;  ///< where an f32 arose only by default
    Origin origin = Origin::plain;
    std::optional<Twins> twins;  ///< of a `stray` array, or of the one that it is a view or fold of
};

/// A list whose length is known while checking.
struct Elements {
    ir::Attributes shape;
    Nodes items;  ///< scalars, row-major
};

/// A number or an array. In a fn it is what one element of the call sees.
struct Array {
    NodeId node = 0;
    Type type;
    int rank = 0;
    bool host = false;
    bool constant = false;
    std::shared_ptr<const Elements> elements;
    /// A host `bool` that must hold to read the value: the loop that made it an array had a pass.
    std::optional<NodeId> defined;
};

struct Value;

struct None {
    bool operator==(const None&) const = default;
};

struct Tuple {
    std::vector<Value> items;
    std::vector<std::string> names;  ///< of a record: one for each item

    /// Whether they are as long, and have the same names in the same order or none.
    [[nodiscard]] bool lines_up_with(const Tuple& other) const;
};

/// A tuple of strings as an item of another. An expression that takes it out gives a `Tuple`.
struct Strings {
    SharedStrings all;

    bool operator==(const Strings& other) const { return all == other.all || *all == *other.all; }
};

/// What a name holds after paths that disagree about it, or after a mistake in the statement that
/// binds it. Only reading it is an error.
struct Unreadable {
    ErrorKind kind{};
    std::string reason;
    std::string hint;
    std::exception_ptr cause;  ///< that mistake, which is thrown again in place of a new error
};

struct Value
    : std::variant<None, Array, Tuple, Strings, std::string, DType, const Function*, Unreadable> {
    using variant::variant;

    template <typename T>
    [[nodiscard]] const T* as() const {
        return std::get_if<T>(this);
    }
};

using Variables = std::map<std::string, Value, std::less<>>;

/// In a script's terms, for messages: "f32", "an untyped integer", "a string".
std::string to_string(const Type& type);
std::string to_string(const Value& value);

/// Whether they differ at most in their twins, and in where a default f32 arose.
bool is_one_type(const Type& a, const Type& b);
/// Whether the two are known to be one and the same.
bool identical(const Value& a, const Value& b);

/// The value with `change` applied to each array in it, through tuples.
template <typename Change>
Value map_arrays(const Value& value, Change&& change) {
    if (const auto* array = value.as<Array>()) return change(*array);
    const auto* tuple = value.as<Tuple>();
    if (tuple == nullptr) return value;
    Tuple changed{.names = tuple->names};
    for (const Value& item : tuple->items) changed.items.push_back(map_arrays(item, change));
    return changed;
}

/// A tuple's items, or else the value alone.
std::vector<Value> items_of(const Value& value);

}  // namespace gk::check
