// Times CUB on the workloads that it has a call for, and prints a line for each: name, µs.
#include <thrust/device_vector.h>
#include <thrust/random.h>
#include <thrust/tabulate.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cub/cub.cuh>

namespace {

constexpr int count = 1 << 28;
constexpr int sorted_count = 1 << 26;

struct Uniform {
    __device__ float operator()(int position) const {
        thrust::minstd_rand random;
        random.discard(position);
        return thrust::uniform_real_distribution<float>()(random);
    }
};

struct Normal {
    __device__ float operator()(int position) const { return normcdfinvf(Uniform()(position)); }
};

constexpr int row_threads = 128;
constexpr int row_points = 8;

__global__ void __launch_bounds__(row_threads) sort_rows(const float* x, float* y) {
    using Sort = cub::BlockRadixSort<float, row_threads, row_points>;
    __shared__ Sort::TempStorage room;
    const int first = blockIdx.x * row_threads * row_points;
    float keys[row_points];
    cub::LoadDirectStriped<row_threads>(threadIdx.x, x + first, keys);
    Sort(room).SortBlockedToStriped(keys);
    cub::StoreDirectStriped<row_threads>(threadIdx.x, y + first, keys);
}

struct IsAboveHalf {
    __device__ bool operator()(float x) const { return x > 0.5F; }
};

void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <typename Call>
void report(const char* name, Call call) {
    std::size_t bytes = 0;
    check(call(nullptr, bytes));
    thrust::device_vector<char> scratch(bytes);
    std::array<double, 5> batches{};
    for (double& microseconds : batches) {
        check(cudaDeviceSynchronize());
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < 20; ++i) check(call(scratch.data().get(), bytes));
        check(cudaDeviceSynchronize());
        microseconds =
            std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
                .count() /
            20;
    }
    std::sort(batches.begin(), batches.end());
    std::printf("%s\t%.1f\n", name, batches[2]);
}

}  // namespace

int main() {
    thrust::device_vector<float> input(count);
    thrust::device_vector<float> output(count);
    thrust::device_vector<unsigned> bins(256);
    thrust::device_vector<std::int64_t> position(1);
    thrust::tabulate(input.begin(), input.end(), Uniform());
    const float* const x = input.data().get();
    float* const y = output.data().get();
    report("sum", [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceReduce::Sum(scratch, bytes, x, y, count);
    });
    report("argmax", [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceReduce::ArgMax(scratch, bytes, x, y, position.data().get(), count);
    });
    report("cumsum", [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, x, y, count);
    });
    report("histogram", [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, x, bins.data().get(), 257, 0.0F,
                                                   1.0F, count);
    });
    report("keep_positive", [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceSelect::If(scratch, bytes, x, y, position.data().get(), count,
                                     IsAboveHalf());
    });

    thrust::tabulate(input.begin(), input.end(), Normal());
    thrust::device_vector<int> places(2 * sorted_count);
    int* const unsorted = places.data().get();
    report("sort_all", [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, x, y, sorted_count);
    });
    // Its positions have 32 bits, and gk's 64.
    report("argsort_all", [&](void* scratch, std::size_t& bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, x, y, unsorted,
                                               unsorted + sorted_count, sorted_count);
    });
    report("sort_rows", [&](void* /*scratch*/, std::size_t& /*bytes*/) {
        sort_rows<<<sorted_count / (row_threads * row_points), row_threads>>>(x, y);
        return cudaGetLastError();
    });
}
