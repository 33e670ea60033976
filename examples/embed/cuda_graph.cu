// A CUDA program with its own memory, stream and kernel, which captures gk's launches into its
// graph.
#include <gk/gk.hpp>
#include <iostream>

void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

__global__ void add_one(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

int main() try {
    constexpr int n = 1 << 20;
    cudaStream_t stream = nullptr;
    float* memory = nullptr;
    check(cudaStreamCreate(&stream));
    check(cudaMalloc(&memory, (n + 1) * sizeof(float)));
    check(cudaMemsetAsync(memory, 0, (n + 1) * sizeof(float), stream));

    const gk::Context context({.device = "cuda"});
    const gk::Kernel accumulate = context.formula("total + mean(x)", {"total", "x"});
    const gk::Array x = context.wrap(memory, gk::DType::f32, {n});
    const gk::Array total = context.wrap(memory + n, gk::DType::f32, {});
    accumulate.prepare({total, x}, {total}, gk::Stream(stream));

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t step = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add_one<<<n / 256, 256, 0, stream>>>(memory);
    accumulate.launch({total, x}, {total}, gk::Stream(stream));
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&step, graph));
    for (int pass = 0; pass < 100; ++pass) check(cudaGraphLaunch(step, stream));
    context.synchronize(gk::Stream(stream));

    const auto found = total.item<float>();
    std::cout << "1 + 2 + ... + 100 = " << found << '\n';
    check(cudaGraphExecDestroy(step));
    check(cudaGraphDestroy(graph));
    check(cudaFree(memory));
    check(cudaStreamDestroy(stream));
    return found == 5050 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
