// Finds the arrays that meet some of their own elements again. ties.hpp says why that matters.
#pragma once

#include <vector>

#include "compiler/plan/fuse/rescaling.hpp"

namespace gk::plan {

/// Each asks for more than the one before. A softmax minds only an error that is large beside 1.
enum class Meeting : std::uint8_t {
    none,
    rescaled_softmax,  ///< whose maximum shares a pass with its sum
    softmax,
    compared_softmax,  ///< as in the gradient of one that is written out, with its maximum
    exact,             ///< by a comparison or any other work, or as a result beside those elements
};

/// By node. Only one with several users has a meeting.
std::vector<Meeting> find_meetings(const ir::Segment& segment, const Shapes& shapes,
                                   const Rescaling& rescaling);

}  // namespace gk::plan
