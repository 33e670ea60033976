// The values that programs work on, and where their elements lie.
#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "compiler/ir/dense.hpp"
#include "compiler/ir/scalar.hpp"
#include "runtime/device/device.hpp"

namespace gk::runtime {

/// The sums over all of a device's streams.
struct Usage {
    Usage() = default;
    /// With a limit of 0 it reads GK_MEMORY_LIMIT. Throws std::invalid_argument if that is no
    /// number.
    explicit Usage(std::uint64_t limit);

    const std::uint64_t memory_limit = 0;  ///< of `live_bytes`; 0 for none
    std::atomic<std::uint64_t> launches = 0;
    std::atomic<std::uint64_t> live_bytes = 0;
    std::atomic<std::uint64_t> peak_bytes = 0;
};

/// Device memory that counts itself. Past the limit it throws device::OutOfMemory, and takes none.
class Allocation {
public:
    Allocation(device::Stream& stream, std::size_t bytes, Usage& usage);
    ~Allocation() { usage_.live_bytes -= bytes(); }
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;

    [[nodiscard]] std::byte* data() const { return memory_.data(); }
    [[nodiscard]] std::size_t bytes() const { return memory_.bytes(); }

private:
    device::Memory memory_;
    Usage& usage_;
};

/// What a slot holds: an array on the device, or the bits of a scalar on the host.
struct Datum {
    ir::InputFacts facts;
    std::shared_ptr<Allocation> memory;  ///< null for a host scalar, and for the host's own arrays

    static Datum of(ir::Scalar value) { return {{.bits = value.bits}}; }
    [[nodiscard]] std::byte* data() const { return reinterpret_cast<std::byte*>(facts.address); }
};

using ir::dense_facts;
std::size_t dense_bytes(std::span<const std::int64_t> shape, ir::DType type);
bool is_dense(const ir::InputFacts& facts, int rank);

/// The bytes that an array's elements take up.
struct Footprint {
    const ir::InputFacts& facts;
    ir::DType dtype;
    int rank;
};

/// These two never miss an overlap. They see through slices and transposes of one array, and may
/// err on the safe side for stranger strides.
bool may_overlap(const Footprint& a, const Footprint& b);
bool may_overlap_itself(const Footprint& array);
/// Whether elements of the same index have the same bytes.
bool coincide(const Footprint& a, const Footprint& b);

}  // namespace gk::runtime
