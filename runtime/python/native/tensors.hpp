// Python's arrays as gk's, without a copy.
#pragma once

#include <dlpack/dlpack.h>
#include <nanobind/nanobind.h>

#include <gk/gk.hpp>
#include <map>
#include <mutex>

namespace gk::python {

namespace nb = nanobind;

/// Why a value cannot be an argument.
using Refusal = std::invalid_argument;

/// The large arrays that are held for queued work, each counted once.
class Ledger {
public:
    void add(const void* data, std::size_t bytes);
    void remove(const void* data, std::size_t bytes);
    [[nodiscard]] std::size_t bytes() const;

private:
    mutable std::mutex mutex_;
    std::map<std::pair<const void*, std::size_t>, int> uses_;
    std::size_t bytes_ = 0;
};

/// An array's description, which is good for as long as `owner` lives.
struct Tensor {
    DLTensor view;
    nb::object owner;

    [[nodiscard]] std::string device() const;
    [[nodiscard]] std::size_t bytes() const;
};

/// Of a DLPack capsule, or of an array on the CPU.
Tensor tensor_of(nb::handle value, bool is_output);

/// With a ledger, gk keeps the tensor's owner until the work on it is done.
Array to_array(const Context& context, Tensor tensor, const std::shared_ptr<Ledger>& ledger);

/// Reads PyTorch's plain tensors through DLPack's C exchange functions, with no call into Python.
class TorchReader {
public:
    /// Of `torch.Tensor`, or of None to read nothing.
    explicit TorchReader(nb::object type);

    /// Nothing for any value that needs a closer look.
    [[nodiscard]] std::optional<Tensor> read(nb::handle value) const;
    /// The same, of a value that has just been allocated.
    [[nodiscard]] std::optional<Tensor> read_new(nb::handle value) const;

private:
    nb::object type_;
    nb::str requires_grad_, is_neg_;
    int (*describe_)(void* tensor, DLTensor* view) = nullptr;
};

}  // namespace gk::python
