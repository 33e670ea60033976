// Calls from Python on one stream: Python's values in, and the caller's kind of array out.
#pragma once

#include "tensors.hpp"

namespace gk::python {

/// What is known of a call's results before it runs.
struct ResultForms {
    struct One {
        gk_dtype dtype;
        nb::object shape, strides;  ///< tuples, or None
    };
    std::vector<One> each;
    std::optional<Result> tuple;  ///< how they nest, unless there is just one array
    bool has_shapes;
    double bytes = 0;  ///< of them all, which may be more than an integer holds
};

/// `convert(value, is_output)` turns any other value into one that `Arguments` takes.
/// `allocate(shape, strides, dtype)` gives an array for a result. Without it, results are gk's own.
/// Without `holds_arguments`, the caller sees to it that their memory outlasts the queued work.
class Queue {
public:
    Queue(Context context, std::uintptr_t stream, nb::object convert, nb::object allocate,
          nb::object torch_tensor, bool holds_arguments);

    /// Gives None, and does nothing, if it must allocate results whose shapes are not known yet.
    nb::object call(const Kernel& kernel, const nb::tuple& positional, const nb::dict& named) const;
    void launch(const Kernel& kernel, const nb::tuple& positional, const nb::dict& named,
                const nb::tuple& outputs) const;
    /// The element type and the shape, or None, of each result.
    nb::list result_types(const Kernel& kernel, const nb::tuple& positional,
                          const nb::dict& named) const;
    /// What that call would give, with its place among the outputs for each array.
    nb::object result_places(const Kernel& kernel, const nb::tuple& positional,
                             const nb::dict& named) const;
    std::string emit(const Kernel& kernel, const nb::tuple& positional, const nb::dict& named,
                     bool wants_cuda) const;
    /// For all the work on its device.
    void synchronize() const;

    // The steps of `call`, on a queue that allocates.
    [[nodiscard]] ResultForms result_forms(const Kernel& kernel, List<Argument> arguments) const;
    void limit_held_memory(std::size_t own_bytes) const;
    [[nodiscard]] nb::object run_into_new(const Kernel& kernel, List<Argument> arguments,
                                          const ResultForms& forms) const;

    const Context context;
    const std::string device;
    const nb::object convert;
    const TorchReader torch;
    const std::shared_ptr<Ledger> ledger;  ///< null unless it holds arguments

private:
    void run(const Kernel& kernel, List<Argument> arguments, List<Array> outputs) const;

    Stream stream_;
    nb::object allocate_;
    std::uint64_t memory_limit_;  ///< which gk cannot hold another library's allocator to
};

}  // namespace gk::python
