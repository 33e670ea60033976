#include "runtime/executor/datum.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "runtime/device/system.hpp"

namespace gk::runtime {
namespace {

struct Interval {
    std::int64_t begin, end;
};

bool is_empty(const Footprint& array) {
    return std::ranges::count(std::span(array.facts.sizes).first(array.rank), 0) > 0;
}

/// The array's bytes, leaving out the axes whose steps are multiples of a `period` other than 0.
Interval reach(const Footprint& array, std::int64_t period = 0) {
    const auto first = static_cast<std::int64_t>(array.facts.address);
    Interval bytes{first, first + size_of(array.dtype)};
    for (int axis = 0; axis < array.rank; ++axis) {
        const std::int64_t step = array.facts.strides[axis] * size_of(array.dtype);
        if (period == 0 || step % period != 0)
            (step < 0 ? bytes.begin : bytes.end) += step * (array.facts.sizes[axis] - 1);
    }
    return bytes;
}

std::uint64_t limit_from_environment() {
    const std::string text = device::environment("GK_MEMORY_LIMIT");
    std::uint64_t bytes = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), bytes);
    if (!text.empty() && (error != std::errc{} || end != text.data() + text.size()))
        throw std::invalid_argument(
            fmt::format("GK_MEMORY_LIMIT must be a whole number of bytes, not '{}'", text));
    return bytes;
}

/// Counts the bytes, unless they pass the limit, and gives the new sum.
std::uint64_t reserve(Usage& usage, std::size_t bytes) {
    std::uint64_t live = usage.live_bytes;
    do {
        if (usage.memory_limit != 0 && bytes > usage.memory_limit - live)
            throw device::OutOfMemory(
                bytes, fmt::format("out of memory: {} more bytes would pass the memory limit of {} "
                                   "bytes, of which {} are in use",
                                   bytes, usage.memory_limit, live));
    } while (!usage.live_bytes.compare_exchange_weak(live, live + bytes));
    return live + bytes;
}

}  // namespace

Usage::Usage(std::uint64_t limit) : memory_limit(limit != 0 ? limit : limit_from_environment()) {}

Allocation::Allocation(device::Stream& stream, std::size_t bytes, Usage& usage) : usage_(usage) {
    const std::uint64_t live = reserve(usage, bytes);
    try {
        memory_ = device::Memory(stream, bytes);
    } catch (...) {
        usage.live_bytes -= bytes;
        throw;
    }
    for (std::uint64_t peak = usage.peak_bytes;
         peak < live && !usage.peak_bytes.compare_exchange_weak(peak, live);) {
    }
}

std::size_t dense_bytes(std::span<const std::int64_t> shape, ir::DType type) {
    return std::accumulate(shape.begin(), shape.end(), std::size_t(size_of(type)),
                           std::multiplies());
}

bool is_dense(const ir::InputFacts& facts, int rank) {
    std::int64_t stride = 1;
    for (int axis = rank; axis-- > 0; stride *= facts.sizes[axis]) {
        if (facts.sizes[axis] > 1 && facts.strides[axis] != stride) return false;
    }
    return true;
}

bool may_overlap(const Footprint& a, const Footprint& b) {
    if (reach(a).end <= reach(b).begin || reach(b).end <= reach(a).begin || is_empty(a) ||
        is_empty(b))
        return false;
    // Two sets of columns interleave, but keep apart within each row.
    return std::ranges::none_of(std::span(a.facts.strides).first(a.rank), [&](std::int64_t stride) {
        const std::int64_t period = std::abs(stride) * size_of(a.dtype);
        if (period == 0) return false;
        const Interval first = reach(a, period);
        const Interval second = reach(b, period);
        const std::int64_t gap = ((second.begin - first.begin) % period + period) % period;
        return first.end - first.begin <= gap && gap + second.end - second.begin <= period;
    });
}

bool may_overlap_itself(const Footprint& array) {
    const auto& [sizes, strides] = std::tie(array.facts.sizes, array.facts.strides);
    for (int axis = 0; axis < array.rank; ++axis) {
        std::int64_t within = 0;  // how far the axes with shorter steps go
        for (int other = 0; other < array.rank; ++other) {
            if (other != axis && std::abs(strides[other]) <= std::abs(strides[axis]))
                within += std::abs(strides[other]) * (sizes[other] - 1);
        }
        if (sizes[axis] > 1 && std::abs(strides[axis]) <= within) return !is_empty(array);
    }
    return false;
}

bool coincide(const Footprint& a, const Footprint& b) {
    const auto same = [&](const auto& first, const auto& second) {
        return std::equal(first.begin(), first.begin() + a.rank, second.begin());
    };
    return a.facts.address == b.facts.address && a.rank == b.rank &&
           size_of(a.dtype) == size_of(b.dtype) && same(a.facts.sizes, b.facts.sizes) &&
           same(a.facts.strides, b.facts.strides);
}

}  // namespace gk::runtime
