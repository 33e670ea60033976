// From sm_90 on, a graph may start a launch while the one before it still runs, which hides the
// time that starting takes.
#include "base.cuh"

// Every kernel calls this before it touches memory. It also lets the next launch start.
GK_INLINE void await_earlier_launch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}
