// What the simulated NVRTC gives as a CUBIN or as PTX: this header, and then a shared object.
#pragma once

#include <cstdint>

namespace gk::simulator {

struct ImageHeader {
    std::uint64_t bytes = 0;
    std::uint32_t architecture = 0;
    std::uint32_t is_ptx = 0;
};

}  // namespace gk::simulator
