#include "runtime/executor/recording.hpp"

#include <cstdint>

namespace gk::runtime {

std::shared_ptr<Allocation> Recording::allocate(std::size_t bytes) {
    std::shared_ptr<Allocation> block = blocks_.lend(bytes, SIZE_MAX);
    return block ? block : blocks_.add(std::make_shared<Allocation>(side_, bytes, usage_));
}

std::shared_ptr<Allocation> Recording::store(std::span<const std::byte> bytes) {
    auto memory = std::make_shared<Allocation>(side_, bytes.size(), usage_);
    side_.upload(memory->data(), bytes.data(), bytes.size());
    side_.synchronize();
    kept_.insert(memory);
    return memory;
}

std::byte* Recording::counters() {
    if (counters_.data() == nullptr) counters_ = device::zeros(side_, device::counter_bytes);
    return counters_.data();
}

std::byte* Recording::open_fault_record(const std::shared_ptr<LoadedPlan>& plan,
                                        const Origin& origin) {
    const std::scoped_lock lock(faults_mutex_);
    // Any thread may replay the graph.
    return faults_.open(plan, {origin.call, {}, origin.writes_host_memory});
}

void Recording::keep(const std::shared_ptr<Allocation>& memory) {
    if (memory && !blocks_.owns(memory.get())) kept_.insert(memory);
}

std::vector<Fault> Recording::poll_faults() {
    const std::scoped_lock lock(faults_mutex_);
    return faults_.poll();
}

}  // namespace gk::runtime
