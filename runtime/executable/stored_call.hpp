// A call that was compiled ahead of time, and the bytes that it is stored as.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/scalar.hpp"
#include "runtime/executable/plan.hpp"
#include "runtime/executable/program.hpp"
#include "runtime/executable/unreadable.hpp"

namespace gk::executable {

/// The format that `encode` writes.
inline constexpr int latest_format = 2;
/// The `gk_version` of every call in format 1, which did not record one.
inline constexpr std::string_view version_of_format_1 = "0.1.0";

struct StoredKernel {
    std::string cubin;  ///< empty if the NVRTC that made it did not know the GPU
    std::string ptx;
};

struct StoredPlan {
    Plan plan;
    std::vector<StoredKernel> kernels;
};

struct StoredCall {
    /// An argument that the program takes for a constant, as it does an axis.
    struct Pin {
        std::uint32_t argument = 0;
        ir::Scalar value;
    };

    std::string gk_version;    ///< of the compiler that made it
    std::string cuda_version;  ///< of the NVRTC that made it; empty if that was not recorded
    Program program;
    bool returns_tuple = false;
    std::vector<Pin> pins;
    std::vector<std::vector<StoredPlan>> plans;  ///< by segment, in the order to try them
};

std::string encode(StoredCall call);
/// Reads the latest format or any earlier one. Throws `Unreadable`. The bytes are trusted as a
/// library is: it does not check that the numbers in them agree with each other.
StoredCall decode(std::string_view bytes, int format);

}  // namespace gk::executable
