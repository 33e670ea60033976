#include "plain_values.hpp"

#include <bit>
#include <cstring>
#include <string_view>

namespace gk::python {
namespace {

class Buffer {
public:
    explicit Buffer(nb::handle value) {
        if (PyObject_GetBuffer(value.ptr(), &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0)
            throw nb::python_error();
    }
    ~Buffer() { PyBuffer_Release(&view); }
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;

    /// From the codes of Python's `struct`.
    [[nodiscard]] std::optional<gk_dtype> dtype() const {
        const std::string_view code = view.format;
        const auto is_among = [&](std::string_view codes) {
            return code.size() == 1 && codes.find(code[0]) != std::string_view::npos;
        };
        const int wider = std::countr_zero(static_cast<std::size_t>(view.itemsize));
        if (is_among("bhilq")) return static_cast<gk_dtype>(GK_I8 + wider);
        if (is_among("BHILQ")) return static_cast<gk_dtype>(GK_U8 + wider);
        if (code == "?") return GK_BOOL;
        if (code == "e") return GK_F16;
        if (code == "f") return GK_F32;
        if (code == "d") return GK_F64;
        if (code == "Zf") return GK_C64;
        if (code == "Zd") return GK_C128;
        return std::nullopt;
    }

    Py_buffer view{};
};

/// A name that Python finds at once. It is never released.
nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

bool lies_in_storage(const Tensor& tensor) {
    static const nb::handle untyped_storage = interned("untyped_storage");
    static const nb::handle data_ptr = interned("data_ptr");
    static const nb::handle nbytes = interned("nbytes");
    const DLTensor& view = tensor.view;
    const nb::object storage = tensor.owner.attr(untyped_storage)();
    const auto start = nb::cast<std::uintptr_t>(storage.attr(data_ptr)());
    if (start == 0 || view.strides == nullptr) return false;
    std::size_t last = 0;  // PyTorch has no negative strides
    for (int axis = 0; axis < view.ndim; ++axis) {
        if (view.shape[axis] == 0) return true;
        last += (view.shape[axis] - 1) * view.strides[axis];
    }
    const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(view.data) + view.byte_offset;
    return first >= start && first - start + (last + 1) * (view.dtype.bits / 8) <=
                                 nb::cast<std::size_t>(storage.attr(nbytes)());
}

}  // namespace

bool is_numpy_scalar(nb::handle value) {
    if (PyObject_CheckBuffer(value.ptr()) == 0) return false;
    // Whoever has one has imported NumPy, which gk itself does not need.
    const nb::handle numpy = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
    return numpy.is_valid() && !numpy.is_none() && nb::isinstance(value, numpy.attr("generic"));
}

TypedNumber typed_number(nb::handle value) {
    const Buffer buffer(value);
    const std::optional<gk_dtype> dtype = buffer.dtype();
    // A date or a duration shows itself as a row of bytes.
    if (!dtype || buffer.view.ndim != 0)
        throw Refusal(std::string("gk has no element type for a ") + nb::inst_name(value).c_str());
    TypedNumber number{*dtype, {}};
    std::memcpy(number.bits.data(), buffer.view.buf, buffer.view.itemsize);
    return number;
}

Argument TypedArguments::number(const TypedNumber& value) {
    Kept& kept = kept_.emplace_back();
    kept.bits = value.bits;
    kept.typed = {value.dtype, kept.bits.data()};
    return Argument(gk_argument{.kind = GK_TYPED, .as = {.typed = &kept.typed}});
}

Argument TypedArguments::list(nb::handle buffer) {
    const Buffer given(buffer);
    const Py_buffer& view = given.view;
    const std::optional<gk_dtype> dtype = given.dtype();
    if (!dtype) throw Refusal("gk has no element type that holds all of its numbers");
    Kept& kept = kept_.emplace_back();
    const auto* const first = static_cast<const std::byte*>(view.buf);
    kept.elements.assign(first, first + view.len);
    kept.shape.assign(view.shape, view.shape + view.ndim);
    kept.typed = {*dtype, kept.elements.data()};
    return Argument(gk_argument{.kind = GK_TYPED,
                                .as = {.typed = &kept.typed},
                                .count = static_cast<std::size_t>(view.len / view.itemsize),
                                .rank = view.ndim,
                                .shape = kept.shape.data()});
}

std::optional<Tensor> plain_tensor(const TorchReader& reader, nb::handle value) {
    try {
        std::optional<Tensor> tensor = reader.read(value);
        if (tensor && lies_in_storage(*tensor)) return tensor;
    } catch (const nb::python_error& error) {
        // The closer look says what is wrong.
        if (!error.matches(PyExc_Exception)) throw;
    }
    return std::nullopt;
}

}  // namespace gk::python
