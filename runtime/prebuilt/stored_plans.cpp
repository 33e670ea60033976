#include "runtime/prebuilt/stored_plans.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/prebuilt/empty_results.hpp"

namespace gk::prebuilt {
namespace {

using executable::StoredKernel;
using executable::StoredPlan;
using Inputs = std::span<const ir::InputFacts>;

class StoredPlans final : public runtime::PlanSource {
public:
    StoredPlans(executable::StoredCall& call, std::shared_ptr<const PlanSource> compiler)
        : plans_(std::move(call.plans)),
          maker_(fmt::format("gk {}{}{}", call.gk_version,
                             call.cuda_version.empty() ? "" : " with CUDA ", call.cuda_version)),
          compiler_(std::move(compiler)) {}

    [[nodiscard]] runtime::ReadyPlan plan_for(const Request& request) const override {
        std::optional<StoredPlan> stored = find(request.segment, request.inputs);
        if (!stored && compiler_) return compiler_->plan_for(request);
        if (!stored) throw device::Unavailable("there is no NVRTC to compile it with");
        try {
            return load(*stored, request.device);
        } catch (const device::Error&) {
            if (compiler_ && request.device.can_compile()) return compiler_->plan_for(request);
        }
        try {
            for (StoredKernel& kernel : stored->kernels) kernel.cubin.clear();
            return load(*stored, request.device);
        } catch (const device::Error& refusal) {
            throw device::Error(fmt::format(
                "the driver refuses a kernel that {} built, and there is no NVRTC to compile it "
                "again: {}",
                maker_, refusal.what()));
        }
    }

    [[nodiscard]] std::optional<std::vector<ir::InputFacts>> first_outputs(
        Inputs inputs) const override {
        if (compiler_) return compiler_->first_outputs(inputs);
        const std::optional<StoredPlan> stored = find(0, inputs);
        if (!stored) return std::nullopt;
        std::vector<std::uint64_t> values = stored->plan.tape.initial_values();
        stored->plan.tape.replay(inputs, values);
        return runtime::result_sizes(stored->plan, values);
    }

private:
    [[nodiscard]] std::optional<StoredPlan> find(executable::SegmentId segment,
                                                 Inputs inputs) const {
        for (const StoredPlan& stored : plans_[segment]) {
            std::vector<std::uint64_t> values = stored.plan.tape.initial_values();
            if (stored.plan.tape.replay(inputs, values)) return stored;
        }
        // A compiler makes a plan without launches too, and needs no NVRTC for that.
        if (compiler_) return std::nullopt;
        for (const StoredPlan& stored : plans_[segment]) {
            if (std::optional<executable::Plan> idle = for_empty_results(stored.plan, inputs))
                return StoredPlan{std::move(*idle)};
        }
        return std::nullopt;
    }

    static runtime::ReadyPlan load(const StoredPlan& stored, device::Device& device) {
        runtime::ReadyPlan ready{stored.plan};
        for (const StoredKernel& kernel : stored.kernels)
            ready.kernels.push_back(device.load(cache::Module{kernel.cubin, kernel.ptx}));
        return ready;
    }

    std::vector<std::vector<StoredPlan>> plans_;
    std::string maker_;
    std::shared_ptr<const PlanSource> compiler_;
};

}  // namespace

runtime::Executable make_executable(executable::StoredCall call,
                                    std::shared_ptr<const runtime::PlanSource> compiler) {
    auto source = std::make_shared<StoredPlans>(call, std::move(compiler));
    return {std::move(call.program), std::move(source)};
}

}  // namespace gk::prebuilt
