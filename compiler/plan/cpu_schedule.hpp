// How a kernel is cut into tasks and loops on the CPU.
#pragma once

namespace gk::plan {

struct CpuSchedule {};

}  // namespace gk::plan
