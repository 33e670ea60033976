// Solves A x = b. cuBLAS multiplies by the matrix and gk does the rest, on one stream, and the host
// waits only at the end.
#include <cublas_v2.h>

#include <gk/gk.hpp>
#include <iostream>

constexpr const char* source = R"(
kernel problem(n) {
    i = f64(arange(n))
    return 1 / (1 + abs(i[:, None] - i)), cos(i)
}

# q is A times the direction p, and r is the residual.
kernel step(x, r, p, q) {
    alpha = dot(r, r) / dot(p, q)
    next = r - alpha * q
    return x + alpha * p, next, next + dot(next, next) / dot(r, r) * p
}
)";

void check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

int main() try {
    constexpr int n = 4096;
    const gk::Context context({.device = "cuda"});
    const gk::Module module = context.compile(source);
    cublasHandle_t blas = nullptr;
    check(cublasCreate(&blas));
    const std::unique_ptr<cublasContext, decltype(&cublasDestroy)> owner(blas, cublasDestroy);
    check(cublasSetStream(blas, static_cast<cudaStream_t>(context.stream())));

    const auto [a, b] = module.kernel("problem")(n).unpack<2>();
    const auto [x, r, p, q] = context.eval("0 * b, b, b, b", {{"b", b}}).unpack<4>();
    const gk::Kernel step = module.kernel("step");
    const double one = 1;
    const double zero = 0;
    for (int pass = 0; pass < 80; ++pass) {
        check(cublasDgemv(blas, CUBLAS_OP_N, n, n, &one, static_cast<double*>(a.data()), n,
                          static_cast<double*>(p.data()), 1, &zero, static_cast<double*>(q.data()),
                          1));
        step.launch({x, r, p, q}, {x, r, p});
    }
    const auto residual =
        context.eval("norm(a @ x - b) / norm(b)", {{"a", a}, {"x", x}, {"b", b}}).item<double>();
    std::cout << "relative residual " << residual << '\n';
    return residual < 1e-9 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
