// Queues the steps of a loaded plan on the stream.
#include <algorithm>
#include <cstdint>

#include "compiler/ir/origin.hpp"
#include "runtime/device/profiler.hpp"
#include "runtime/executor/executor.hpp"

namespace gk::runtime {

void Executor::launch(const LoadedPlan& loaded, const executable::Launch& launch,
                      const std::shared_ptr<const device::Kernel>& kernel) {
    using enum executable::Argument::Kind;
    const auto blocks = static_cast<std::int64_t>(loaded.values[launch.blocks]);
    const plan::DeviceLimits& limits = device_->limits();
    const bool in_turns = !launch.arguments.empty() && launch.arguments.back().kind == first_block;
    const std::int64_t per_turn =
        in_turns ? limits.blocks_per_grid / limits.blocks_per_cluster * limits.blocks_per_cluster
                 : blocks;
    for (std::int64_t first = 0; first < blocks; first += per_turn) {
        arguments_.clear();
        for (const executable::Argument& argument : launch.arguments) {
            switch (argument.kind) {
                case scalar: arguments_.push_back(loaded.values[argument.id]); break;
                case buffer: arguments_.push_back(buffers_[argument.id].facts.address); break;
                case counters:
                    arguments_.push_back(reinterpret_cast<std::uint64_t>(
                        recording != nullptr ? recording->counters() : stream_.counters()));
                    break;
                case fault_record:
                    arguments_.push_back(reinterpret_cast<std::uint64_t>(fault_record_));
                    break;
                case fault_tag: arguments_.push_back(FaultLog::first_tag); break;
                case first_block: arguments_.push_back(first); break;
            }
        }
        std::shared_ptr<Allocation> spilled;
        if (launch.indirect) {
            const std::span<const std::byte> bytes = std::as_bytes(std::span(arguments_));
            spilled =
                recording != nullptr ? recording->store(bytes) : allocate(bytes.size()).memory;
            if (recording == nullptr) stream_.upload(spilled->data(), bytes.data(), bytes.size());
            arguments_ = {reinterpret_cast<std::uint64_t>(spilled->data())};
        }
        const device::LaunchSize size{std::min(per_turn, blocks - first), launch.threads,
                                      launch.shared_bytes};
        if (batch_ != nullptr) {
            batch_->launch(kernel, size, arguments_);
        } else {
            stream_.launch(*kernel, size, std::as_bytes(std::span(arguments_)), *stop_);
        }
        usage_->launches.fetch_add(1, std::memory_order_relaxed);
    }
}

void Executor::transform(const LoadedPlan& loaded, const executable::Fourier& step) try {
    const std::shared_ptr<device::FourierPlan> plan =
        device_->plan_fourier({step.kind, loaded.plan.buffers[step.target].dtype,
                               static_cast<std::int64_t>(loaded.values[step.length]),
                               static_cast<std::int64_t>(loaded.values[step.rows])});
    if (only_prepares) return;
    if (recording != nullptr) recording->keep(plan);
    const Datum scratch = plan->scratch_bytes() > 0 ? allocate(plan->scratch_bytes()) : Datum{};
    const auto work = [&] {
        plan->run(stream_, buffers_[step.source].data(), buffers_[step.target].data(),
                  scratch.data(), *stop_);
        usage_->launches.fetch_add(1, std::memory_order_relaxed);
    };
    if (!on_launch) {
        work();
        return;
    }
    const executable::Launch shown{.sites = {step.site}, .layout = "a Fourier transform"};
    on_launch({shown, loaded.program->sites,
               loaded.bytes_of(step.source) + loaded.bytes_of(step.target), stream_.time(work)});
} catch (const device::OutOfMemory& error) {
    ir::fail_at(loaded.program->sites, step.site, dsl::ErrorKind::memory, error.what());
}

void Executor::run_steps(const LoadedPlan& loaded) {
    const executable::Plan& plan = loaded.plan;
    auto kernel = loaded.kernels.begin();
    for (const executable::Step& step : plan.steps) {
        if (const auto* launched = std::get_if<executable::Launch>(&step)) {
            const auto work = [&] { launch(loaded, *launched, *kernel++); };
            if (only_prepares) continue;
            const ir::Sites& sites = loaded.program->sites;
            const device::ProfilerRange lines(
                [&] { return ir::spell_lines(sites, launched->sites); });
            if (!on_launch) {
                work();
                continue;
            }
            on_launch({*launched, sites, loaded.bytes_moved(*launched), stream_.time(work)});
        } else if (const auto* fourier = std::get_if<executable::Fourier>(&step)) {
            transform(loaded, *fourier);
        } else if (const auto* release = std::get_if<executable::Release>(&step)) {
            buffers_[release->buffer].memory.reset();
        } else if (const auto* fill = std::get_if<executable::Fill>(&step)) {
            if (only_prepares) continue;
            std::byte* const memory = buffers_[fill->buffer].data();
            if (fill->value) {
                if (batch_ != nullptr) batch_->submit();
                stream_.set(memory, loaded.values[*fill->value], loaded.bytes_of(fill->buffer));
            } else if (batch_ != nullptr) {
                batch_->clear(memory, loaded.bytes_of(fill->buffer));
            } else {
                stream_.clear(memory, loaded.bytes_of(fill->buffer));
            }
        } else if (const executable::BufferId id = std::get<executable::Allocate>(step).buffer;
                   buffers_[id].data() == nullptr) {
            try {
                buffers_[id] = allocate(loaded.bytes_of(id));
            } catch (const device::OutOfMemory& error) {
                ir::fail_at(loaded.program->sites, plan.buffers[id].site, dsl::ErrorKind::memory,
                            error.what());
            }
        }
    }
}

}  // namespace gk::runtime
