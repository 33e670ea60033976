#include "runtime/device/cuda/graph.hpp"

#include <algorithm>

#include "runtime/device/cuda/cuda_stream.hpp"

namespace gk::device::cuda {
namespace {

/// Calls `use` with the launch as the driver takes it.
template <typename Use>
void with_node(const Commands& commands, const Commands::Launch& launch, Use use) {
    void* parameter = const_cast<std::uint64_t*>(commands.arguments_of(launch).data());
    const KernelNode node{.function = static_cast<const CudaKernel*>(launch.kernel)->function,
                          .blocks = {static_cast<unsigned>(launch.size.blocks), 1, 1},
                          .threads = {static_cast<unsigned>(launch.size.threads), 1, 1},
                          .shared_bytes = static_cast<unsigned>(launch.size.shared_bytes),
                          .parameters = &parameter};
    use(&node);
}

class Graph final : public Replay {
public:
    Graph(const Context& context, Handle stream, const Commands& commands)
        : context_(context),
          driver_(context.driver),
          stream_(stream),
          commands_(commands),
          graph_(context.own("make a graph", driver_.graph_destroy, driver_.graph_create, 0U)) {
        for (const auto& command : commands.list)
            std::visit([&](const auto& each) { add(each); }, command);
        instance_ = context.own("prepare a graph", driver_.instance_destroy,
                                driver_.graph_instantiate, graph_.get(), 0ULL);
    }

    void run(const Commands& commands) override {
        for (std::size_t i = 0; i < nodes_.size(); ++i)
            std::visit([&](const auto& each) { update(i, each, commands); }, commands.list[i]);
        context_.call("launch a graph", driver_.instance_launch, instance_.get(), stream_);
    }

private:
    /// With `follows`, it starts at the end of the one before.
    template <typename Function, typename... Arguments>
    void add_node(bool follows, Function function, Arguments... arguments) {
        const bool has_edge = follows && !nodes_.empty();
        Handle node = nullptr;
        context_.call("add to a graph", function, &node, graph_.get(),
                      has_edge ? &nodes_.back() : nullptr, has_edge ? 1 : 0, arguments...);
        nodes_.push_back(node);
    }

    void add(const Commands::Launch& launch) {
        const auto& kernel = *static_cast<const CudaKernel*>(launch.kernel);
        kernel.opt_in(context_, launch.size.shared_bytes);
        const bool starts_early =
            kernel.awaits_earlier && driver_.graph_add_edges != nullptr && !nodes_.empty() &&
            std::holds_alternative<Commands::Launch>(commands_.list[nodes_.size() - 1]);
        with_node(commands_, launch, [&](const KernelNode* node) {
            add_node(!starts_early, driver_.graph_add_kernel, node);
        });
        if (!starts_early) return;
        const EarlyEdge edge;
        context_.call("add to a graph", driver_.graph_add_edges, graph_.get(),
                      &nodes_[nodes_.size() - 2], &nodes_.back(), &edge, 1);
    }

    void add(const Commands::Clear& clear) {
        const MemsetNode node{.to = clear.memory, .width = clear.bytes};
        add_node(true, driver_.graph_add_memset, &node, context_.handle());
    }

    void update(std::size_t place, const Commands::Launch& launch, const Commands& commands) {
        auto& held = std::get<Commands::Launch>(commands_.list[place]);
        const std::span<const std::uint64_t> arguments = commands.arguments_of(launch);
        if (held.size.blocks == launch.size.blocks &&
            std::ranges::equal(commands_.arguments_of(held), arguments))
            return;
        with_node(commands, launch, [&](const KernelNode* node) {
            context_.call("change a graph", driver_.instance_set_kernel, instance_.get(),
                          nodes_[place], node);
        });
        held.size = launch.size;
        std::ranges::copy(arguments, &commands_.arguments[held.first]);
    }

    void update(std::size_t place, const Commands::Clear& clear, const Commands& /*commands*/) {
        auto& held = std::get<Commands::Clear>(commands_.list[place]);
        if (held.memory == clear.memory) return;
        const MemsetNode node{.to = clear.memory, .width = clear.bytes};
        context_.call("change a graph", driver_.instance_set_memset, instance_.get(), nodes_[place],
                      &node, context_.handle());
        held = clear;
    }

    const Context& context_;
    const Driver& driver_;
    Handle stream_;
    Commands commands_;  ///< as the instance has them now
    Owned graph_;        ///< the nodes are known by their handles in it
    Owned instance_;
    std::vector<Handle> nodes_;
};

}  // namespace

std::unique_ptr<Replay> make_graph(const Context& context, Handle stream,
                                   const Commands& commands) {
    return std::make_unique<Graph>(context, stream, commands);
}

}  // namespace gk::device::cuda
