// Convolves by cuFFT, with gk padding the signals and multiplying their spectra. A complex array is
// an f32[n, 2] to gk.
#include <cufft.h>

#include <gk/gk.hpp>
#include <iostream>

constexpr const char* source = R"(
kernel padded(x, size) { return concat([x, zeros(size - len(x))]) }

kernel product(a: f32[n, 2], b: f32[n, 2], scale) {
    real = a[:, 0] * b[:, 0] - a[:, 1] * b[:, 1]
    imaginary = a[:, 0] * b[:, 1] + a[:, 1] * b[:, 0]
    return scale * stack([real, imaginary], axis=1)
}

kernel worst_error(found, signal, taps) {
    direct = convolve(signal, taps)
    return max(abs(found[:len(direct)] - direct))
}
)";

void check(cufftResult status) {
    if (status != CUFFT_SUCCESS)
        throw std::runtime_error("cuFFT's error " + std::to_string(status));
}

struct Plan {
    Plan(int size, cufftType type, const gk::Context& context) {
        check(cufftPlan1d(&handle, size, type, 1));
        check(cufftSetStream(handle, static_cast<cudaStream_t>(context.stream())));
    }
    ~Plan() { cufftDestroy(handle); }
    Plan(const Plan&) = delete;
    Plan& operator=(const Plan&) = delete;

    cufftHandle handle = 0;
};

int main() try {
    constexpr int size = 1 << 20;
    const gk::Context context({.device = "cuda"});
    const gk::Module module = context.compile(source);
    const Plan forward(size, CUFFT_R2C, context);
    const Plan backward(size, CUFFT_C2R, context);
    const auto spectrum = [&](const gk::Array& x) {
        const gk::Array padded = module.kernel("padded")(x, size);
        gk::Array result = context.empty(gk::DType::f32, {size / 2 + 1, 2});
        check(cufftExecR2C(forward.handle, static_cast<cufftReal*>(padded.data()),
                           static_cast<cufftComplex*>(result.data())));
        return result;
    };

    const auto [signal, taps] =
        context.eval("normal(1_000_000, seed=1), uniform(1000, seed=2) / 500").unpack<2>();
    const gk::Array product =
        module.kernel("product")(spectrum(signal), spectrum(taps), 1.0 / size);
    const gk::Array found = context.empty(gk::DType::f32, {size});
    check(cufftExecC2R(backward.handle, static_cast<cufftComplex*>(product.data()),
                       static_cast<cufftReal*>(found.data())));

    const auto error = module.kernel("worst_error")(found, signal, taps).item<double>();
    std::cout << "greatest difference from the direct sum " << error << '\n';
    return error < 1e-5 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
