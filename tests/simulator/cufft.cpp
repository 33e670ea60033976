// cuFFT's entry points, on the CPU's transforms. Like the real one, it spoils its work area and the
// source of a transform to real rows. It holds the caller to what that one leaves undefined.
#include <cstdint>
#include <cstring>
#include <map>

#include "runtime/device/cpu/fourier.hpp"
#include "tests/simulator/machine.hpp"

namespace gk::simulator {
namespace {

using ir::FourierKind;

constexpr int invalid_plan = 1;
constexpr int invalid_value = 4;
constexpr int no_workspace = 13;
constexpr int spoiled_byte = 0xff;

struct Plan {
    device::FourierShape shape;
    void* stream = nullptr;
    std::byte* work_area = nullptr;

    [[nodiscard]] std::size_t part_bytes() const { return size_of(shape.part); }
    [[nodiscard]] std::size_t work_bytes() const { return shape.length * part_bytes(); }
    /// Of all the rows on the side that is real if the kind is `real_for`.
    [[nodiscard]] std::size_t bytes(FourierKind real_for) const {
        const bool is_whole =
            shape.kind == FourierKind::forward || shape.kind == FourierKind::inverse;
        const std::int64_t parts = is_whole                 ? 2 * shape.length
                                   : shape.kind == real_for ? shape.length
                                                            : 2 * (shape.length / 2 + 1);
        return shape.rows * parts * part_bytes();
    }
};

/// Under the machine's mutex. A plan's queued work needs it to be alive.
std::map<int, std::shared_ptr<Plan>>& plans() {
    static auto* const all = new std::map<int, std::shared_ptr<Plan>>;
    return *all;
}

template <typename Body>
int with_plan(int handle, Body body) {
    const std::scoped_lock lock(machine().mutex);
    const auto found = plans().find(handle);
    return found == plans().end() ? invalid_plan : body(*found->second);
}

/// Whether no row has an imaginary part that the spectrum of real numbers cannot have.
bool is_of_real_rows(const Plan& plan, const std::byte* source) {
    const std::int64_t count = plan.shape.length / 2 + 1;
    const auto is_real = [&](std::int64_t element) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, source + (2 * element + 1) * plan.part_bytes(), plan.part_bytes());
        return bits == 0;
    };
    for (std::int64_t row = 0; row < plan.shape.rows; ++row) {
        if (!is_real(row * count) ||
            (plan.shape.length % 2 == 0 && !is_real((row + 1) * count - 1)))
            return false;
    }
    return true;
}

void transform(Machine& m, const Plan& plan, std::byte* source, std::byte* target) {
    const std::size_t source_bytes = plan.bytes(FourierKind::from_real);
    const bool is_to_real = plan.shape.kind == FourierKind::to_real;
    if (!m.arena.holds(source, source_bytes) ||
        !m.arena.holds(target, plan.bytes(FourierKind::to_real)) ||
        !m.arena.holds(plan.work_area, plan.work_bytes())) {
        m.violation = "a transform outside every allocation";
    } else if (is_to_real && !is_of_real_rows(plan, source)) {
        m.violation = "a transform to real rows of a spectrum that none has";
    }
    if (!m.violation.empty()) return;
    std::memset(plan.work_area, spoiled_byte, plan.work_bytes());
    device::transform_rows(plan.shape, source, target);
    if (is_to_real) std::memset(source, spoiled_byte, source_bytes);
}

}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default"))) int

EXPORT cufftCreate(int* handle) {
    Machine& m = machine();
    const std::scoped_lock lock(m.mutex);
    *handle = static_cast<int>(m.next_id++);
    plans()[*handle] = std::make_shared<Plan>();
    ++m.census.handles;
    ++m.census.fourier_plans;
    return 0;
}

EXPORT cufftDestroy(int handle) {
    return with_plan(handle, [&](Plan& /*plan*/) {
        plans().erase(handle);
        --machine().census.handles;
        return 0;
    });
}

EXPORT cufftSetAutoAllocation(int handle, int allocates) {
    return with_plan(handle, [&](Plan& /*plan*/) { return allocates == 0 ? 0 : invalid_value; });
}

EXPORT cufftMakePlanMany64(int handle, int rank, const long long* length,
                           const long long* source_embedding, long long /*source_stride*/,
                           long long /*source_distance*/, const long long* target_embedding,
                           long long /*target_stride*/, long long /*target_distance*/, int type,
                           long long rows, std::size_t* work_bytes) {
    constexpr int in_doubles = 0x40;
    const std::map<int, FourierKind> kinds{
        {0x29, FourierKind::forward}, {0x2a, FourierKind::from_real}, {0x2c, FourierKind::to_real}};
    return with_plan(handle, [&](Plan& plan) {
        const auto kind = kinds.find(type & ~in_doubles);
        if (rank != 1 || source_embedding != nullptr || target_embedding != nullptr ||
            kind == kinds.end() || *length < 1 || rows < 1)
            return invalid_value;
        plan.shape = {kind->second, (type & in_doubles) != 0 ? ir::DType::f64 : ir::DType::f32,
                      *length, rows};
        *work_bytes = plan.work_bytes();
        return 0;
    });
}

EXPORT cufftSetStream(int handle, void* stream) {
    return with_plan(handle, [&](Plan& plan) {
        plan.stream = stream;
        return 0;
    });
}

EXPORT cufftSetWorkArea(int handle, std::byte* memory) {
    return with_plan(handle, [&](Plan& plan) {
        plan.work_area = memory;
        return 0;
    });
}

EXPORT cufftXtExec(int handle, std::byte* source, std::byte* target, int sign) {
    return with_plan(handle, [&](Plan plan) {
        Machine& m = machine();
        const auto is_aligned = [&](const std::byte* memory) {
            return reinterpret_cast<std::uintptr_t>(memory) % (2 * plan.part_bytes()) == 0;
        };
        const std::shared_ptr<Stream> stream =
            m.stream(reinterpret_cast<std::uintptr_t>(plan.stream));
        if (plan.work_area == nullptr) return no_workspace;
        if (!stream || source == target || !is_aligned(source) || !is_aligned(target))
            return invalid_value;
        if (plan.shape.kind == FourierKind::forward && sign == 1)
            plan.shape.kind = FourierKind::inverse;
        m.enqueue(*stream, [=, &m, life = std::weak_ptr(plans().at(handle))] {
            if (life.expired()) m.violation = "a transform whose plan was destroyed";
            transform(m, plan, source, target);
        });
        return 0;
    });
}

}  // namespace gk::simulator
