// The errors that a GPU's work meets after its call has returned, and who is told of each.
// docs/embedding.md has the rules.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include "runtime/executor/fault_log.hpp"

namespace gk::api {

/// The calls that an array's elements came through, of those that could fail late.
struct Lineage {
    void add(std::uint64_t call);
    void add(const Lineage& other);

    std::uint64_t first = 0;  ///< 0 for none. Those between the two may or may not be among them
    std::uint64_t last = 0;
    std::uint64_t maker = 0;         ///< the call that returned this very array
    bool has_host_memory = false;    ///< on the way, so that any call may be among them
    bool has_other_streams = false;  ///< one of them ran on another stream than the context's
};

/// An array's lineage, which a launch may change while another thread looks at it.
class SharedLineage {
public:
    [[nodiscard]] Lineage get() const;
    void set(const Lineage& lineage);

private:
    std::atomic<std::uint64_t> first_ = 0, last_ = 0, maker_ = 0;
    std::atomic<bool> has_host_memory_ = false, has_other_streams_ = false;
};

/// One context's. Any thread may use it.
class LateErrors {
public:
    /// For a call that this thread is starting.
    runtime::Origin begin_call();
    /// `stream` is that stream's id, and absent for a graph, which may have run on any.
    void add(runtime::Fault fault, std::optional<std::uint64_t> stream);

    /// These two throw the first error that this thread is to be told of, if there is one.
    void raise_after_wait(std::optional<std::uint64_t> stream);
    void raise_for_read(const Lineage& array);

    /// In every context, makes this thread's calls so far those of a thread that has ended.
    static void hand_over();

private:
    struct Failure {
        runtime::Fault fault;
        std::optional<std::uint64_t> stream;
        bool caller_knows = false;
        bool another_knows = false;

        [[nodiscard]] bool is_open() const;
        void tell(bool is_caller) { (is_caller ? caller_knows : another_knows) = true; }
    };

    /// What threads know this context by.
    const std::shared_ptr<const void> identity_ = std::make_shared<char>();
    std::atomic<std::uint64_t> calls_ = 0;
    std::mutex mutex_;
    std::deque<Failure> failures_;
};

}  // namespace gk::api
