// A kernel is checked once for each set of argument types, and then found again without the heap.
#pragma once

#include "runtime/api/handles.hpp"
#include "runtime/prebuilt/finder.hpp"

namespace gk::api {

using Arguments = std::span<const gk_argument>;
using Outputs = std::span<gk_array* const>;

inline bool has_items(const gk_argument& argument) {
    return argument.kind == GK_TUPLE || argument.kind == GK_RECORD;
}

/// Through tuples and records, of arguments that have found a variant.
template <typename Visit>
void for_each_array(Arguments arguments, const Visit& visit) {
    for (const gk_argument& argument : arguments) {
        if (argument.kind == GK_ARRAY) visit(*argument.as.array);
        if (has_items(argument)) for_each_array({argument.as.items, argument.count}, visit);
    }
}

struct Variant {
    Variant(std::vector<check::Checked::Pin> pins, runtime::Executable unplanned,
            check::Description returned)
        : pins(std::move(pins)),
          unplanned(std::move(unplanned)),
          returned(std::make_shared<check::Description>(std::move(returned))) {}

    /// What an argument must be like to take this variant.
    struct Expected {
        std::string name;
        gk_argument_kind kind{};
        std::optional<ir::DType> given_type;  ///< of a typed number or list
        check::Description description;       ///< as the program takes it
        std::size_t slot = 0;                 ///< its first among the program's arguments
        std::vector<Expected> items;          ///< of a tuple or record
    };

    std::vector<Expected> expected;
    /// The types of the host's outputs that its results have given way to, if any have.
    std::vector<ir::DType> outputs;
    std::vector<check::Checked::Pin> pins;
    runtime::Executable unplanned;
    std::shared_ptr<const check::Description> returned;
    bool reads_back = unplanned.program->reads_back;

    /// It may be used only under that queue's mutex.
    runtime::Executable& executable_on(const std::shared_ptr<Queue>& queue);
    [[nodiscard]] const executable::Slot& result(std::size_t index) const {
        return unplanned.program->slots[unplanned.program->results[index]];
    }
    [[nodiscard]] std::size_t result_count() const { return unplanned.program->results.size(); }

    std::mutex mutex;
    std::map<std::weak_ptr<Queue>, runtime::Executable, std::owner_less<>> executables;
};

/// Throws an error that names an argument which the kernel's device cannot use.
std::shared_ptr<Variant> variant_for(gk_kernel& kernel, Arguments arguments, Outputs outputs = {});
void fill_slots(const Variant& variant, Arguments arguments, std::vector<runtime::Datum>& slots);

/// Each with its parameter's name, in the order of the parameters.
prebuilt::Arguments values_of(const gk_kernel& kernel, Arguments arguments);

/// Of an argument that has a name. It shares the argument's arrays.
runtime::Value variable_value(const gk_argument& variable, const Engine& engine);

/// With the call's graph, which a variant does not hold.
check::Checked checked_call(gk_kernel& kernel, Arguments arguments, bool may_pin_sizes = false);

/// Why that engine cannot use the array, if it cannot.
const char* unusable(const gk_array* array, const Engine& engine);

}  // namespace gk::api
