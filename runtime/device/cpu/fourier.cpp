#include "runtime/device/cpu/fourier.hpp"

#include <pocketfft_hdronly.h>

#include <algorithm>
#include <atomic>
#include <complex>
#include <new>

namespace gk::device {
namespace {

using ir::FourierKind;

/// A task has about this many numbers, which take far longer than handing it to a thread. Untimed.
constexpr std::int64_t numbers_a_task = 1 << 15;
/// Its rows are a multiple of the most that pocketfft puts side by side in a vector.
constexpr std::int64_t rows_a_vector = 16;

std::int64_t row_bytes(const FourierShape& shape, bool of_source) {
    using enum FourierKind;
    const std::int64_t parts = shape.kind == forward || shape.kind == inverse ? 2 * shape.length
                               : (shape.kind == from_real) == of_source
                                   ? shape.length
                                   : 2 * (shape.length / 2 + 1);
    return parts * size_of(shape.part);
}

template <typename Real>
void transform_as(const FourierShape& shape, const void* source, void* target) {
    using Complex = std::complex<Real>;
    constexpr std::size_t axis = 1;
    constexpr Real scale = 1;
    const pocketfft::shape_t sizes{static_cast<std::size_t>(shape.rows),
                                   static_cast<std::size_t>(shape.length)};
    const auto strides = [&](bool of_source, std::ptrdiff_t element) {
        return pocketfft::stride_t{row_bytes(shape, of_source), element};
    };
    if (shape.kind == FourierKind::from_real) {
        pocketfft::r2c(sizes, strides(true, sizeof(Real)), strides(false, sizeof(Complex)), axis,
                       pocketfft::FORWARD, static_cast<const Real*>(source),
                       static_cast<Complex*>(target), scale);
    } else if (shape.kind == FourierKind::to_real) {
        pocketfft::c2r(sizes, strides(true, sizeof(Complex)), strides(false, sizeof(Real)), axis,
                       pocketfft::BACKWARD, static_cast<const Complex*>(source),
                       static_cast<Real*>(target), scale);
    } else {
        pocketfft::c2c(sizes, strides(true, sizeof(Complex)), strides(false, sizeof(Complex)),
                       {axis}, shape.kind == FourierKind::forward,
                       static_cast<const Complex*>(source), static_cast<Complex*>(target), scale);
    }
}

/// pocketfft keeps its recent tables by itself.
class CpuFourierPlan final : public FourierPlan {
public:
    CpuFourierPlan(const FourierShape& shape, Workers& workers)
        : shape_(shape), workers_(workers) {}

    [[nodiscard]] std::size_t scratch_bytes() const override { return 0; }

    void run(Stream& /*stream*/, std::byte* source, std::byte* target, std::byte* /*scratch*/,
             const StopSignal& stop) override {
        const std::int64_t rows_a_task =
            std::max<std::int64_t>(numbers_a_task / shape_.length / rows_a_vector, 1) *
            rows_a_vector;
        std::atomic<bool> lacks_memory = false;
        const auto run_task = [&](std::int64_t task) {
            const std::int64_t first = task * rows_a_task;
            FourierShape own = shape_;
            own.rows = std::min(rows_a_task, shape_.rows - first);
            try {
                transform_rows(own, source + first * row_bytes(own, true),
                               target + first * row_bytes(own, false));
            } catch (const std::bad_alloc&) {
                lacks_memory = true;
            }
        };
        workers_.run((shape_.rows + rows_a_task - 1) / rows_a_task, std::cref(run_task), stop);
        if (stop.is_raised()) throw Interrupted{};
        if (lacks_memory) throw OutOfMemory(row_bytes(shape_, true));
    }

private:
    FourierShape shape_;
    Workers& workers_;
};

}  // namespace

void transform_rows(const FourierShape& shape, const std::byte* source, std::byte* target) {
    (shape.part == ir::DType::f64 ? transform_as<double> : transform_as<float>)(shape, source,
                                                                                target);
}

std::shared_ptr<FourierPlan> plan_cpu_fourier(const FourierShape& shape, Workers& workers) {
    return std::make_shared<CpuFourierPlan>(shape, workers);
}

}  // namespace gk::device
