// The commonest call from PyTorch, made with as little Python as can be.
#pragma once

#include "queue.hpp"

namespace gk::python {

/// One kernel on one of PyTorch's streams. It remembers the results' layouts from its last call.
class Shortcut {
public:
    /// `is_current()` says whether the queue is still the one for PyTorch's current stream.
    Shortcut(const Queue& queue, Kernel kernel, nb::object is_current)
        : queue_(queue), kernel_(std::move(kernel)), is_current_(std::move(is_current)) {}

    /// Gives None, and does nothing, unless the arguments are plain tensors on the queue's device,
    /// with or without numbers.
    nb::object call(const nb::tuple& positional);

private:
    struct PlainArguments;
    bool take(nb::handle value, PlainArguments& arguments) const;

    const Queue& queue_;
    Kernel kernel_;
    nb::object is_current_;
    std::vector<std::int64_t> signature_;
    std::shared_ptr<const ResultForms> forms_;
};

}  // namespace gk::python
