#include "runtime/api/late_errors.hpp"

#include <algorithm>
#include <vector>

namespace gk::api {
namespace {

/// Past this many, those that have been told are forgotten, and then a thread's further ones.
constexpr std::size_t max_failures = 1024;

using Identity = std::weak_ptr<const void>;

template <typename A, typename B>
bool are_same(const A& a, const B& b) {
    return !a.owner_before(b) && !b.owner_before(a);
}

/// A thread that makes calls.
struct Caller {
    /// Null once the thread is ending, as in the host's static destructors.
    static Caller* current() {
        if (has_ended) return nullptr;
        thread_local Caller own;
        return &own;
    }

    Caller() = default;
    ~Caller() { has_ended = true; }
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;

    static inline thread_local bool has_ended = false;
    std::shared_ptr<const void> identity = std::make_shared<char>();
    std::vector<Identity> busy_in;  ///< the contexts where it has called since it last synchronized
};

bool is_own(const runtime::Fault& fault) {
    const Caller* const caller = Caller::current();
    return caller != nullptr && are_same(fault.origin.thread, caller->identity);
}

}  // namespace

void Lineage::add(std::uint64_t call) {
    if (call == 0) return;
    first = first == 0 ? call : std::min(first, call);
    last = std::max(last, call);
}

void Lineage::add(const Lineage& other) {
    add(other.first);
    add(other.last);
    has_host_memory = has_host_memory || other.has_host_memory;
    has_other_streams = has_other_streams || other.has_other_streams;
}

Lineage SharedLineage::get() const {
    constexpr auto order = std::memory_order_relaxed;
    return {first_.load(order), last_.load(order), maker_.load(order), has_host_memory_.load(order),
            has_other_streams_.load(order)};
}

void SharedLineage::set(const Lineage& lineage) {
    constexpr auto order = std::memory_order_relaxed;
    first_.store(lineage.first, order);
    last_.store(lineage.last, order);
    maker_.store(lineage.maker, order);
    has_host_memory_.store(lineage.has_host_memory, order);
    has_other_streams_.store(lineage.has_other_streams, order);
}

bool LateErrors::Failure::is_open() const {
    return !caller_knows && !(another_knows && fault.origin.thread.expired());
}

runtime::Origin LateErrors::begin_call() {
    Caller* const caller = Caller::current();
    if (caller == nullptr) return {++calls_};
    if (std::ranges::none_of(caller->busy_in, [&](const Identity& context) {
            return are_same(context, identity_);
        })) {
        std::erase_if(caller->busy_in, [](const Identity& context) { return context.expired(); });
        caller->busy_in.emplace_back(identity_);
    }
    return {++calls_, caller->identity};
}

void LateErrors::hand_over() {
    Caller* const caller = Caller::current();
    if (caller != nullptr) caller->identity = std::make_shared<char>();
}

void LateErrors::add(runtime::Fault fault, std::optional<std::uint64_t> stream) {
    const std::scoped_lock lock(mutex_);
    if (failures_.size() >= max_failures) {
        const auto stands_for_it = [&](const Failure& other) {
            return other.stream == stream && !other.another_knows &&
                   (are_same(other.fault.origin.thread, fault.origin.thread) ||
                    (other.fault.origin.thread.expired() && fault.origin.thread.expired()));
        };
        if (const auto told = std::ranges::find(failures_, false, &Failure::is_open);
            told != failures_.end()) {
            failures_.erase(told);
        } else if (std::ranges::any_of(failures_, stands_for_it)) {
            return;
        }
    }
    failures_.push_back({std::move(fault), stream});
}

void LateErrors::raise_after_wait(std::optional<std::uint64_t> stream) {
    Caller* const caller = Caller::current();
    const bool waits_for_others =
        caller == nullptr || std::erase_if(caller->busy_in, [&](const Identity& context) {
                                 return are_same(context, identity_);
                             }) == 0;
    const std::scoped_lock lock(mutex_);
    std::exception_ptr first;
    for (Failure& failure : failures_) {
        if (!failure.is_open() || (stream && failure.stream && failure.stream != stream)) continue;
        const bool is_caller = is_own(failure.fault);
        if (!is_caller &&
            (failure.another_knows || !(waits_for_others || failure.fault.origin.thread.expired())))
            continue;
        failure.tell(is_caller);
        if (!first) first = failure.fault.error;
    }
    if (first) std::rethrow_exception(first);
}

void LateErrors::raise_for_read(const Lineage& array) {
    const std::scoped_lock lock(mutex_);
    std::exception_ptr first;
    for (Failure& failure : failures_) {
        const runtime::Origin& origin = failure.fault.origin;
        const bool is_caller = is_own(failure.fault);
        const bool is_cause = origin.call == array.first || origin.call == array.last;
        const bool may_be_cause = (array.first < origin.call && origin.call < array.last) ||
                                  array.has_host_memory || origin.writes_host_memory;
        if (origin.call != array.maker &&
            !(failure.is_open() &&
              (is_cause || (may_be_cause && (is_caller || origin.thread.expired())))))
            continue;
        failure.tell(is_caller);
        if (!first) first = failure.fault.error;
    }
    if (first) std::rethrow_exception(first);
}

}  // namespace gk::api
