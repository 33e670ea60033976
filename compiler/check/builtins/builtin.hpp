// The table of built-in functions. Each file in this folder gives the rows of one family.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/check/calls.hpp"

namespace gk::check {

enum class Place : std::uint8_t {
    anywhere,   ///< elementwise work, and queries of types
    arrays,     ///< anywhere too, but it works on whole arrays
    kernels,    ///< not in a script's fn
    top_level,  ///< in an expression of the top level
    /// A whole statement of the top level, which the checker leaves to its caller. With a `check`,
    /// it may stand in a definition too.
    statement,
};

/// One call's arguments, by the position of their parameters. One left out is `None`.
class Arguments {
public:
    Arguments(Context& cx, std::string_view callee, std::vector<Parameter> parameters,
              std::span<const Argument> given);

    const Value& operator[](std::size_t i) const {
        return matched_[i] != nullptr ? matched_[i]->value : none_;
    }
    [[nodiscard]] bool has(std::size_t i) const { return (*this)[i].as<None>() == nullptr; }
    [[nodiscard]] const dsl::Expr* written(std::size_t i) const { return matched_[i]->written; }
    [[nodiscard]] std::size_t size() const { return matched_.size(); }

    [[nodiscard]] Array array(std::size_t i) const;
    /// An array whose untyped numbers have met no type.
    [[nodiscard]] Array data(std::size_t i) const;
    [[nodiscard]] NodeId integer(std::size_t i) const;
    [[nodiscard]] std::optional<DType> dtype(std::size_t i) const;
    [[nodiscard]] std::string string(std::size_t i, std::string missing = {}) const;

private:
    [[nodiscard]] std::string role(std::size_t i) const;

    Context& cx_;
    std::string_view callee_;
    std::vector<Parameter> parameters_;
    std::vector<const Argument*> matched_;
    Value none_;
};

struct Builtin {
    std::string_view name;
    /// As a definition's, but that ", ..." at the end repeats the last one.
    std::string_view parameters;
    Place place{};
    std::function<Value(Context&, const Arguments&)> check;
    std::string_view help;
};

std::vector<Builtin> elementwise_builtins();
std::vector<Builtin> complex_builtins();
std::vector<Builtin> reduction_builtins();
std::vector<Builtin> shape_builtins();
std::vector<Builtin> axis_builtins();
std::vector<Builtin> product_builtins();
std::vector<Builtin> maker_builtins();
std::vector<Builtin> scatter_builtins();
std::vector<Builtin> sort_builtins();
std::vector<Builtin> tuple_builtins();
std::vector<Builtin> effect_builtins();
std::vector<Builtin> gradient_builtins();
std::vector<Builtin> library_support_builtins();

std::span<const Function> builtin_functions();
const Function* find_builtin(std::string_view name);

Value call_builtin(Context& cx, const Builtin& builtin, const std::vector<Argument>& arguments);

// What several families share.

/// The same elements in another arrangement, which a constant and an untyped list survive.
Array rearranged(Context& cx, const Array& x, NodeId node);

/// The u32 at each position of a seed's stream, made a float in [0, 1).
Array uniform_at(Context& cx, const Array& seed, const Array& position);
Array normal_at(Context& cx, const Array& seed, const Array& position);

}  // namespace gk::check
