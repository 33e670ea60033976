// Holds one call's arguments and result against the definition's annotations.
#pragma once

#include "compiler/check/context.hpp"

namespace gk::check {

/// Whether a fn gets an array for this parameter, and not one element.
bool is_passed_whole(const dsl::Parameter& parameter);

class Signature {
public:
    Signature(Context& cx, const Function& function);

    /// Takes a value for each parameter, and gives them as the body sees them.
    std::vector<Value> accept(std::vector<Value> arguments);
    Value accept_result(const Value& result);

    /// The sizes and type variables that the arguments gave values to.
    [[nodiscard]] const Variables& bound_names() const { return bound_; }
    /// The sizes of the last axes of that argument, which a fn's annotation names.
    [[nodiscard]] const Nodes& annotated_sizes(std::size_t i) const { return sizes_[i]; }

private:
    void refuse_bad_names() const;
    void bind_type_variables(const std::vector<Value>& arguments);
    Array accept_type(Array x, const dsl::Annotation& annotation, const std::string& role);
    /// Returns the sizes of the axes that the annotation stands for.
    Nodes accept_shape(const Array& x, const dsl::Annotation& annotation, const std::string& role,
                       bool is_result);

    Context& cx_;
    const Function& function_;
    const dsl::Definition& definition_;
    Variables bound_;
    std::vector<Nodes> sizes_;
    std::set<std::string> defaulted_;  ///< type variables that only untyped numbers gave a type
};

}  // namespace gk::check
