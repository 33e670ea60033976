#include "runtime/device/cuda/cufft.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/device/cuda/toolkit.hpp"
#include "runtime/device/system.hpp"

namespace gk::device::cuda {
namespace {

using ir::FourierKind;

/// Each plan holds its tables on the GPU, so the least recent are dropped.
constexpr std::size_t max_plans = 64;

constexpr int oldest_cuda = 12;
constexpr int newest_cuda = 13;
constexpr const char* advice =
    "install cuFFT (the CUDA toolkit, 'conda install libcufft', or pip's nvidia-cufft for CUDA 13 "
    "and nvidia-cufft-cu12 for CUDA 12), or name libcufft.so in GK_CUFFT";

// The numbers of cufft.h.
constexpr Status allocation_failed = 2;
constexpr int forward_sign = -1;
constexpr int inverse_sign = 1;

int type_of(const FourierShape& shape) {
    constexpr int complex_to_complex = 0x29;
    constexpr int real_to_complex = 0x2a;
    constexpr int complex_to_real = 0x2c;
    constexpr int in_doubles = 0x40;
    const int single = shape.kind == FourierKind::from_real ? real_to_complex
                       : shape.kind == FourierKind::to_real ? complex_to_real
                                                            : complex_to_complex;
    return shape.part == ir::DType::f64 ? single + in_doubles : single;
}

}  // namespace

std::string locate_cufft(const Options& options, int driver_version) {
    std::string path =
        options.cufft_library.empty() ? environment("GK_CUFFT") : options.cufft_library;
    const int newest = driver_version == 0 ? newest_cuda : driver_version / 1000;
    // The library's own version is one behind CUDA's.
    for (int cuda = newest; path.empty() && cuda >= oldest_cuda; --cuda) {
        path = find_toolkit_library(fmt::format("libcufft.so.{}", cuda - 1), "cufftCreate",
                                    options.nvrtc_folders);
    }
    if (path.empty())
        throw Unavailable(fmt::format(
            "a Fourier transform on a GPU needs cuFFT, and none was found; {}", advice));
    return path;
}

struct Cufft::Functions {
    using Count = long long;

    explicit Functions(const std::string& path) {
        const Library library(path, advice);
        library.find(create, "cufftCreate");
        library.find(destroy, "cufftDestroy");
        library.find(set_auto_allocation, "cufftSetAutoAllocation");
        library.find(make_plan, "cufftMakePlanMany64");
        library.find(set_stream, "cufftSetStream");
        library.find(set_work_area, "cufftSetWorkArea");
        library.find(execute, "cufftXtExec");
    }

    Status (*create)(int*) = nullptr;
    Status (*destroy)(int) = nullptr;
    Status (*set_auto_allocation)(int, int) = nullptr;
    Status (*make_plan)(int, int, Count*, Count*, Count, Count, Count*, Count, Count, int, Count,
                        std::size_t*) = nullptr;
    Status (*set_stream)(int, Handle) = nullptr;
    Status (*set_work_area)(int, void*) = nullptr;
    Status (*execute)(int, void*, void*, int) = nullptr;
};

class Cufft::Plan final : public FourierPlan {
public:
    Plan(const Context& context, std::shared_ptr<const Functions> functions,
         const FourierShape& shape)
        : context_(context), functions_(std::move(functions)), shape_(shape) {
        call(functions_->create, &handle_);
        owner_ = {this, [this](Handle /*plan*/) {
                      // Work that is queued on any stream may still read its tables.
                      context_.wait_for_all();
                      context_.attempt(functions_->destroy, handle_);
                  }};
        call(functions_->set_auto_allocation, handle_, 0);
        // Without embeddings, the rows are dense whatever the strides and distances say.
        Functions::Count length = shape.length;
        call(functions_->make_plan, handle_, 1, &length, nullptr, 1, 0, nullptr, 1, 0,
             type_of(shape), shape.rows, &scratch_bytes_);
    }

    [[nodiscard]] std::size_t scratch_bytes() const override { return scratch_bytes_; }

    void run(Stream& stream, std::byte* source, std::byte* target, std::byte* scratch,
             const StopSignal& /*stop*/) override {
        const bool is_forward =
            shape_.kind == FourierKind::forward || shape_.kind == FourierKind::from_real;
        const std::scoped_lock lock(mutex_);
        call(functions_->set_stream, handle_, stream.handle());
        if (scratch != nullptr) call(functions_->set_work_area, handle_, scratch);
        call(functions_->execute, handle_, source, target,
             is_forward ? forward_sign : inverse_sign);
    }

private:
    template <typename Function, typename... Arguments>
    void call(Function function, Arguments... arguments) const {
        const Status status = context_.attempt(function, arguments...);
        if (status == 0) return;
        const std::string subject = fmt::format("{} rows of {}", shape_.rows, shape_.length);
        if (status == allocation_failed)
            throw OutOfMemory(
                0, fmt::format("out of memory: cuFFT has no room to plan for {}", subject));
        throw Error(fmt::format("cuFFT failed with error {} for {}", status, subject));
    }

    const Context& context_;
    std::shared_ptr<const Functions> functions_;
    FourierShape shape_;
    int handle_ = 0;
    std::size_t scratch_bytes_ = 0;
    std::mutex mutex_;  ///< the stream and the work area are set in the plan, for one call
    Owned owner_;
};

Cufft::Cufft(const Context& context, const Options& options)
    : context_(context),
      where_{.cufft_library = options.cufft_library, .nvrtc_folders = options.nvrtc_folders} {}

std::shared_ptr<FourierPlan> Cufft::plan(const FourierShape& shape) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(plans_, shape, &decltype(plans_)::value_type::first);
    if (found != plans_.end()) {
        plans_.splice(plans_.begin(), plans_, found);
        return found->second;
    }
    if (!functions_)
        functions_ = std::make_shared<Functions>(locate_cufft(where_, context_.driver.version));
    if (plans_.size() == max_plans) plans_.pop_back();
    return plans_.emplace_front(shape, std::make_shared<Plan>(context_, functions_, shape)).second;
}

}  // namespace gk::device::cuda
