// Hides from NVIDIA's assembler that an integer is another's negation. That of CUDA 13.0 drops the
// sign when it joins two maxima or minima into one instruction, and lets a 16-bit one overflow.
#include "base.cuh"

template <typename T>
GK_INLINE T shielded(T x) {
#ifdef __CUDA_ARCH__
    // Grids have one dimension, but the assembler cannot know that this is zero.
    return T(x | T(blockIdx.z));
#else
    return x;
#endif
}
