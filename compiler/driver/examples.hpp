// Values as the compiler sees them, without their elements.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "compiler/check/description.hpp"
#include "compiler/ir/tape.hpp"
#include "dsl/ast.hpp"

namespace gk::driver {

struct Example {
    check::Description description;
    /// The sizes of each array in it and the bits of each number. Empty where they are unknown.
    std::vector<ir::InputFacts> slots;
    bool stands_for_all_sizes = false;  ///< so the program cannot be pinned to these

    bool operator==(const Example& other) const;
};

/// A call's arguments, each with its parameter's name. One without a name goes by position.
using Examples = std::vector<std::pair<std::string, Example>>;

/// Those of each argument in turn, which are the arguments of the checked call.
std::vector<ir::InputFacts> slots_of(const Examples& arguments);

Examples for_all_sizes(Examples arguments);

/// A dense array for each annotated parameter that needs an argument and is `given` none.
Examples annotated_examples(const dsl::Definition& definition, const Examples& given);

}  // namespace gk::driver
