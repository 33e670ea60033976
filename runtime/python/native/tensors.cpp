#include "tensors.hpp"

#include <nanobind/ndarray.h>

#include <cstring>

namespace gk::python {
namespace {

constexpr std::size_t large_bytes = 1 << 20;

/// DLPackExchangeAPI, which is newer than the headers of most systems.
struct Exchange {
    std::uint32_t major, minor;
    void* earlier_version;
    void *allocate, *from_python, *to_python;
    int (*describe)(void* tensor, DLTensor* view);
};

/// Keeps the caller's array for as long as gk needs it.
struct Loan {
    DLManagedTensor managed;
    nb::object owner;
    std::shared_ptr<Ledger> ledger;  ///< if it is large
    std::size_t bytes;

    static void end(DLManagedTensor* managed) {
        if (!nb::is_alive()) return;
        const nb::gil_scoped_acquire locked;
        const std::unique_ptr<Loan> loan(static_cast<Loan*>(managed->manager_ctx));
        if (loan->ledger) loan->ledger->remove(managed->dl_tensor.data, loan->bytes);
    }
};

template <typename Imported>
Tensor imported(nb::handle value, const char* otherwise) {
    auto array = std::make_unique<Imported>();
    if (!nb::try_cast(value, *array, false)) throw Refusal(otherwise);
    const DLTensor view{const_cast<void*>(static_cast<const void*>(array->data())),
                        {static_cast<DLDeviceType>(array->device_type()), array->device_id()},
                        static_cast<int>(array->ndim()),
                        {array->dtype().code, array->dtype().bits, array->dtype().lanes},
                        const_cast<std::int64_t*>(array->shape_ptr()),
                        const_cast<std::int64_t*>(array->stride_ptr()),
                        0};
    return {view, nb::capsule(array.release(),
                              [](void* done) noexcept { delete static_cast<Imported*>(done); })};
}

}  // namespace

void Ledger::add(const void* data, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (uses_[{data, bytes}]++ == 0) bytes_ += bytes;
}

void Ledger::remove(const void* data, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (--uses_[{data, bytes}] > 0) return;
    uses_.erase({data, bytes});
    bytes_ -= bytes;
}

std::size_t Ledger::bytes() const {
    const std::scoped_lock lock(mutex_);
    return bytes_;
}

std::size_t Tensor::bytes() const {
    std::size_t product = view.dtype.bits / 8;
    for (int axis = 0; axis < view.ndim; ++axis) product *= view.shape[axis];
    return product;
}

std::string Tensor::device() const {
    const auto [type, index] = view.device;
    if (type == kDLCPU || type == kDLCUDAHost) return "cpu";
    if (type != kDLCUDA && type != kDLCUDAManaged) return "another kind of device";
    return "cuda:" + std::to_string(index);
}

Tensor tensor_of(nb::handle value, bool is_output) {
    if (is_output) return imported<nb::ndarray<>>(value, "it is no array that can be written");
    return imported<nb::ndarray<nb::ro>>(
        value,
        "DLPack cannot describe it; an array needs a numeric type in this machine's byte order");
}

Array to_array(const Context& context, Tensor tensor, const std::shared_ptr<Ledger>& ledger) {
    if (const std::string device = tensor.device(); device != gk_context_device(context.handle()))
        throw Refusal("it is on " + device + ", and the call runs on " + context.device());
    DLManagedTensor unowned{tensor.view};
    DLManagedTensor* managed = &unowned;
    if (ledger) {
        const std::size_t bytes = tensor.bytes();
        if (bytes >= large_bytes) ledger->add(tensor.view.data, bytes);
        auto* const loan = new Loan{unowned, std::move(tensor.owner),
                                    bytes >= large_bytes ? ledger : nullptr, bytes};
        managed = &(loan->managed = {tensor.view, loan, Loan::end});
    }
    try {
        return context.from_dlpack(managed);
    } catch (const Error& error) {
        throw Refusal(std::string(error.what()).substr(std::strlen("error: ")));
    }
}

TorchReader::TorchReader(nb::object type)
    : type_(std::move(type)),
      requires_grad_(nb::steal<nb::str>(PyUnicode_InternFromString("requires_grad"))),
      is_neg_(nb::steal<nb::str>(PyUnicode_InternFromString("is_neg"))) {
    const nb::object table = nb::getattr(type_, "__dlpack_c_exchange_api__", nb::none());
    if (!nb::isinstance<nb::capsule>(table)) return;
    const auto* const exchange =
        static_cast<const Exchange*>(nb::borrow<nb::capsule>(table).data());
    if (exchange->major == 1) describe_ = exchange->describe;
}

std::optional<Tensor> TorchReader::read(nb::handle value) const {
    if (!value.type().is(type_) || nb::cast<bool>(value.attr(requires_grad_)) ||
        nb::cast<bool>(value.attr(is_neg_)()))
        return std::nullopt;
    std::optional<Tensor> tensor = read_new(value);
    const bool is_complex = tensor && tensor->view.dtype.code == kDLComplex;
    return is_complex && nb::cast<bool>(value.attr("is_conj")()) ? std::nullopt : std::move(tensor);
}

std::optional<Tensor> TorchReader::read_new(nb::handle value) const {
    if (describe_ == nullptr || !value.type().is(type_)) return std::nullopt;
    Tensor tensor{{}, nb::borrow(value)};
    if (describe_(value.ptr(), &tensor.view) != 0) throw nb::python_error();
    return tensor;
}

}  // namespace gk::python
