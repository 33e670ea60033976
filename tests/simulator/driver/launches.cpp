// Modules, launches, and graphs that are built from launches.
#include <cstring>

#include "runtime/device/cpu/host_compiler.hpp"
#include "tests/simulator/driver/calls.hpp"
#include "tests/simulator/image.hpp"

namespace gk::simulator {
namespace {

struct Module {
    std::shared_ptr<const Entry> entry;  ///< expires when the module is unloaded
    unsigned most_shared_bytes = 48 * 1024;
};

/// Nothing if the driver would refuse it.
std::optional<Work> work_of(const Machine& m, const KernelNode& node) {
    const Module& function = *static_cast<const Module*>(node.function);
    const Entry& entry = *function.entry;
    const unsigned blocks = node.blocks[0];
    const unsigned threads = node.threads[0];
    if (blocks == 0 || blocks > unsigned(m.settings.blocks_per_grid) ||
        blocks % entry.cluster != 0 || threads == 0 ||
        threads > std::min<unsigned>(entry.most_threads, m.settings.threads_per_block) ||
        entry.parameter_bytes > 4096 || node.shared_bytes > function.most_shared_bytes)
        return std::nullopt;
    const auto* const bytes = static_cast<const std::byte*>(node.parameters[0]);
    return Launch{
        function.entry, {bytes, bytes + entry.parameter_bytes}, blocks, threads, node.shared_bytes};
}

std::optional<Work> work_of(Machine& m, const MemsetNode& node) {
    if (node.width == 0 || !m.arena.holds(node.to, node.width)) return std::nullopt;
    return on_ranges(m, {node.to}, node.width,
                     [node] { std::memset(node.to, static_cast<int>(node.value), node.width); });
}

/// A node's handle is its place, counted from 1. Each must come to follow the one before.
Status add_node(std::size_t* node, Graph* graph, const std::size_t* after, std::size_t count,
                std::optional<Work> work) {
    if (!work || (count != 0 && *after != graph->nodes.size())) return invalid_value;
    if (count == 0 && !graph->nodes.empty()) graph->unordered.insert(graph->nodes.size() + 1);
    graph->nodes.push_back(std::move(*work));
    *node = graph->nodes.size();
    return 0;
}

Status set_node(Graph* graph, std::size_t node, std::optional<Work> work) {
    if (!work || work->index() != graph->nodes.at(node - 1).index()) return invalid_value;
    graph->nodes[node - 1] = std::move(*work);
    return 0;
}

}  // namespace

EXPORT cuModuleLoadData(Module** module, const char* image) {
    return call(Kind::needs_context, [&](Machine& m) {
        const bool is_source = std::string_view(image).starts_with(source_mark);
        ImageHeader header{.is_ptx = 1};
        if (!is_source) std::memcpy(&header, image, sizeof header);
        const auto architecture = static_cast<std::uint32_t>(m.settings.architecture);
        if (m.settings.refused_modules > 0) {
            --m.settings.refused_modules;
            return invalid_image;
        }
        if (header.is_ptx != 0 && !m.settings.reads_ptx) return unsupported_ptx;
        if (header.architecture > architecture ||
            (header.is_ptx == 0 && header.architecture / 10 != architecture / 10))
            return wrong_gpu;
        const auto object = std::make_shared<device::SharedObject>(
            is_source ? compile_object(image, m.settings.architecture)
                      : std::string(image + sizeof header, header.bytes));
        *module =
            new Module{{object, static_cast<const Entry*>(object->symbol("simulated_entry"))}};
        m.census.ptx_loads += header.is_ptx;
        ++m.census.handles;
        return 0;
    });
}

EXPORT cuModuleUnload(Module* module) {
    if (const std::scoped_lock lock(machine().mutex); is_forbidden(machine()))
        return not_in_capture;
    return destroy(module);
}

EXPORT cuModuleGetFunction(Module** function, Module* module, const char* name) {
    return call(Kind::needs_context, [&](Machine&) {
        if (std::string_view(name) != module->entry->name) return invalid_value;
        *function = module;
        return 0;
    });
}

EXPORT cuFuncSetAttribute(Module* function, int attribute, int bytes) {
    return call(Kind::needs_context, [&](Machine& m) {
        if (attribute != device::cuda::function_shared_bytes ||
            bytes > m.settings.most_shared_bytes)
            return invalid_value;
        function->most_shared_bytes = bytes;
        return 0;
    });
}

EXPORT cuLaunchKernel(Module* function, unsigned blocks, unsigned /*y*/, unsigned /*z*/,
                      unsigned threads, unsigned /*thread_y*/, unsigned /*thread_z*/,
                      unsigned shared_bytes, Handle handle, void** parameters, void** /*extra*/) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        std::optional<Work> work =
            work_of(m, {function, {blocks, 1, 1}, {threads, 1, 1}, shared_bytes, parameters});
        if (!work) return invalid_value;
        m.enqueue(stream, std::move(*work));
        return 0;
    });
}

EXPORT cuLaunchKernelEx(const device::cuda::LaunchConfig* config, Module* function,
                        void** parameters, void** extra) {
    return cuLaunchKernel(function, config->blocks[0], 1, 1, config->threads[0], 1, 1,
                          config->shared_bytes, config->stream, parameters, extra);
}

EXPORT cuGraphCreate(Graph** graph, unsigned /*flags*/) { return make(graph); }

EXPORT cuGraphAddKernelNode(std::size_t* node, Graph* graph, const std::size_t* after,
                            std::size_t count, const KernelNode* launch) {
    return call(Kind::needs_context, [&](Machine& m) {
        return add_node(node, graph, after, count, work_of(m, *launch));
    });
}

EXPORT cuGraphAddMemsetNode(std::size_t* node, Graph* graph, const std::size_t* after,
                            std::size_t count, const MemsetNode* fill, Handle /*context*/) {
    return call(Kind::needs_context,
                [&](Machine& m) { return add_node(node, graph, after, count, work_of(m, *fill)); });
}

/// The driver has early edges only between kernels.
EXPORT cuGraphAddDependencies_v2(Graph* graph, const std::size_t* from, const std::size_t* to,
                                 const device::cuda::EarlyEdge* /*edge*/, std::size_t count) {
    return call(Kind::needs_context, [&](Machine& m) {
        const auto is_launch = [&](std::size_t node) {
            return std::holds_alternative<Launch>(graph->nodes.at(node - 1));
        };
        if (count != 1 || *from + 1 != *to || !is_launch(*from) || !is_launch(*to) ||
            graph->unordered.erase(*to) == 0)
            return invalid_value;
        ++m.census.early_edges;
        return 0;
    });
}

EXPORT cuGraphExecKernelNodeSetParams(Graph* graph, std::size_t node, const KernelNode* launch) {
    return call(Kind::needs_context,
                [&](Machine& m) { return set_node(graph, node, work_of(m, *launch)); });
}

EXPORT cuGraphExecMemsetNodeSetParams(Graph* graph, std::size_t node, const MemsetNode* fill,
                                      Handle /*context*/) {
    return call(Kind::needs_context,
                [&](Machine& m) { return set_node(graph, node, work_of(m, *fill)); });
}

}  // namespace gk::simulator
