// Runs one kernel, the guest, within the domain of another, the host.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/kernel_builder.hpp"

namespace gk::plan {

struct Embedding {
    std::vector<ir::Axis> axes;  ///< the host's axis for each of the guest's, parallel ones first
    std::optional<ir::Sink::When> when;
};

std::vector<Embedding> embeddings(const ir::Kernel& host, const ir::Kernel& guest,
                                  ir::Tracer& tracer);
/// The guest takes what the host finds for the same row from a register.
ir::Kernel embed(const ir::Kernel& host, const ir::Kernel& guest, const Embedding& embedding,
                 ir::Tracer& tracer);

std::vector<ir::Axis> joined(std::vector<ir::Axis> first, const std::vector<ir::Axis>& second);
std::size_t count_loads(const ir::Kernel& kernel);
bool reads_from(const ir::Kernel& reader, const ir::Kernel& writer);

}  // namespace gk::plan
