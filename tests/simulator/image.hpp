// What the simulated NVRTC gives as a CUBIN or as PTX: this header, and then a shared object.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gk::simulator {

struct ImageHeader {
    std::uint64_t bytes = 0;
    std::uint32_t architecture = 0;
    std::uint32_t is_ptx = 0;
};

/// With GK_TEST_SOURCE_AS_PTX set, it gives no CUBIN, and as PTX this line and then the CUDA
/// source. That can be stored with the tests, for it suits any machine and any later simulator.
inline constexpr std::string_view source_mark = "// CUDA source for the simulator\n";

/// The shared object of a kernel.
std::string compile_object(const std::string& source, int architecture);

}  // namespace gk::simulator
