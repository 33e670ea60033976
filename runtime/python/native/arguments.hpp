// Python's values as the arguments of one call: None, numbers (NumPy's are typed), strings, lists
// of numbers, element types, gk's arrays, what DLPack or the buffer protocol exports, and tuples
// and dicts of all these.
#pragma once

#include <list>

#include "plain_values.hpp"
#include "queue.hpp"

namespace gk::python {

/// A value that cannot be taken is a gk::Error that names its parameter.
class Arguments {
public:
    Arguments(const Queue& queue, const Kernel& kernel, const nb::tuple& positional,
              const nb::dict& named, const nb::tuple& given_outputs = {});

    std::vector<Argument> all;
    std::vector<Array> outputs;
    std::size_t bytes = 0;  ///< of the arrays

private:
    struct Numbers {
        std::vector<std::int64_t> shape, integers;
        std::vector<double> reals;
        bool has_floats = false, has_integers = false, has_types = false;
    };

    Argument argument(nb::handle value, bool may_convert = true);
    Argument with_items(nb::handle value);
    Argument list(nb::handle value);
    static void gather(nb::handle value, std::size_t depth, Numbers& numbers);
    Array array(nb::handle value, bool is_output);
    Array held(Tensor tensor);

    const Queue& queue_;
    std::vector<Array> arrays_;
    std::vector<nb::object> borrowed_;  ///< what the arrays do not keep alive themselves
    std::list<Numbers> lists_;
    TypedArguments typed_;
    std::list<std::vector<Argument>> items_;
    std::vector<nb::object> kept_;  ///< what a dict held, for another thread may change it
    int depth_ = 0;
};

}  // namespace gk::python
