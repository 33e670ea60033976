// All that one stream's work in a CUDA graph uses, besides its arguments.
//
// A graph runs at any time and on any stream, beside other graphs and the stream that it was
// captured on. So it shares nothing that changes: it has its own counters, scratch memory and fault
// records, and it keeps its plans loaded. None of that is made by nodes of the graph.
#pragma once

#include <mutex>
#include <set>

#include "runtime/executor/block_pool.hpp"
#include "runtime/executor/fault_log.hpp"

namespace gk::runtime {

/// It must outlive the graph's last replay. One thread at a time may record, and any may poll.
class Recording {
public:
    Recording(device::Stream& side, Usage& usage) : side_(side), usage_(usage), faults_(side) {}

    /// Once its users let go of it, later work in this graph may take it again.
    std::shared_ptr<Allocation> allocate(std::size_t bytes);
    /// Memory that holds these bytes at every replay.
    std::shared_ptr<Allocation> store(std::span<const std::byte> bytes);
    std::byte* counters();
    std::byte* open_fault_record(const std::shared_ptr<LoadedPlan>& plan, const Origin& origin);

    void keep(std::shared_ptr<LoadedPlan> plan) { kept_.insert(std::move(plan)); }
    void keep(std::shared_ptr<device::FourierPlan> plan) { kept_.insert(std::move(plan)); }
    /// Of an argument or an output.
    void keep(const std::shared_ptr<Allocation>& memory);

    /// The faults of replays since the last poll. It waits for none.
    std::vector<Fault> poll_faults();

private:
    device::Stream& side_;
    Usage& usage_;
    device::Memory counters_;
    BlockPool blocks_;
    std::set<std::shared_ptr<void>> kept_;
    std::mutex faults_mutex_;
    FaultLog faults_;
};

}  // namespace gk::runtime
