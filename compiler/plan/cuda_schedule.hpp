// How a kernel is laid over a GPU's threads.
#pragma once

namespace gk::plan {

struct CudaSchedule {};

}  // namespace gk::plan
