// The arguments that are read straight from Python's objects, with no call into gk's Python code.
#pragma once

#include <array>
#include <complex>
#include <list>

#include "tensors.hpp"

namespace gk::python {

/// The value of one of NumPy's scalars.
struct TypedNumber {
    gk_dtype dtype;
    std::array<std::uint64_t, 2> bits;  ///< its first bytes are the element
};

/// Whether it is a `numpy.generic`. `numpy.float64` is a Python float as well.
bool is_numpy_scalar(nb::handle value);
/// Of a NumPy scalar. Refuses one whose type gk lacks.
TypedNumber typed_number(nb::handle value);

/// Keeps the elements that GK_TYPED and GK_COMPLEX arguments refer to.
class TypedArguments {
public:
    Argument number(const TypedNumber& value);
    Argument number(std::complex<double> value) { return complex_numbers_.emplace_back(value); }
    /// Copies a row-major buffer. Refuses one whose type gk lacks.
    Argument list(nb::handle buffer);

private:
    struct Kept {
        gk_typed typed;
        std::array<std::uint64_t, 2> bits;
        std::vector<std::byte> elements;
        std::vector<std::int64_t> shape;
    };
    std::list<Kept> kept_;
    std::list<std::complex<double>> complex_numbers_;
};

/// A plain PyTorch tensor whose elements all lie in its storage. Nothing for any other value, which
/// needs a closer look.
std::optional<Tensor> plain_tensor(const TorchReader& reader, nb::handle value);

}  // namespace gk::python
