// The rules of a routine, which the scheduler checks for every launch that it makes.
#pragma once

#include <cstdint>

#include "compiler/program/routine.hpp"

namespace gk::program {

/// Throws std::logic_error for the first of these that does not hold:
/// - Each name is defined before it is used, types agree, and only what is writable is written.
/// - Each statement exists on the routine's machine.
/// - Every thread of a block comes to each barrier and each collective.
/// - Between two barriers, a buffer in shared memory is only read, only written or only merged
///   into. An asynchronous copy into one is awaited before the barrier that precedes its use.
/// - The buffers fit in that many bytes of shared memory.
void verify(const Routine& routine, std::int64_t shared_bytes);

}  // namespace gk::program
