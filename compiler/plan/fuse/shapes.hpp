// The shape of every node of a segment, and the value of every host scalar, under trace.
#pragma once

#include "compiler/ir/program.hpp"
#include "compiler/ir/tracer.hpp"

namespace gk::plan {

/// Sizes up to this are constants of a plan. A generic plan has only 0 as one.
inline constexpr std::int64_t max_pinned_size = 16;
/// The most elements of an array, stored or not.
inline constexpr double max_elements = 0x1p48;

class Shapes {
public:
    /// Throws the first error, in the order of the nodes, of sizes that disagree or of a `require`.
    Shapes(const ir::Graph& graph, const ir::Sites& sites, ir::Tracer& tracer);

    const ir::Shape& operator[](ir::NodeId id) const { return shapes_[id]; }
    [[nodiscard]] ir::Size host(ir::NodeId id) const { return values_[id]; }
    [[nodiscard]] ir::Size elements(ir::NodeId id) const { return product(tracer_, shapes_[id]); }
    [[nodiscard]] bool is_empty(ir::NodeId id) const;
    /// The shape that these broadcast to.
    [[nodiscard]] ir::Shape common(const ir::Node& user,
                                   std::span<const ir::NodeId> operands) const;
    /// The sizes that an `update` replaces.
    [[nodiscard]] ir::Shape region(const ir::Node& update) const;

private:
    [[nodiscard]] ir::Shape shape_of(const ir::Node& node) const;
    [[nodiscard]] ir::Size value_of(const ir::Node& node) const;
    [[nodiscard]] ir::Shape sizes(std::span<const ir::NodeId> nodes) const;
    [[nodiscard]] ir::Shape concatenated(const ir::Node& node) const;
    void require_broadcast(const ir::Node& node, const ir::Shape& from, const ir::Shape& to) const;
    void require_countable(const ir::Node& node, const ir::Shape& shape) const;
    void check(const ir::Node& requirement) const;

    const ir::Graph& graph_;
    const ir::Sites& sites_;
    ir::Tracer& tracer_;
    std::vector<ir::Shape> shapes_;
    std::vector<ir::Size> values_;
};

/// The size, as a constant if it is small.
ir::Size pinned_if_small(ir::Size size);
bool same_shape(const ir::Shape& a, const ir::Shape& b);
ir::Shape row_major_strides(ir::Tracer& tracer, const ir::Shape& shape);

}  // namespace gk::plan
