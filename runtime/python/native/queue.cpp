#include "queue.hpp"

#include "arguments.hpp"

namespace gk::python {
namespace {

/// A loop such as `x = step(x)` runs far ahead of the GPU, and would hold every `x` that it queued.
constexpr std::size_t max_held_bytes = std::size_t{2} << 30;

nb::object shape_of(const gk_layout& layout) {
    nb::list sizes;
    for (int axis = 0; axis < layout.rank; ++axis) sizes.append(layout.shape[axis]);
    return nb::tuple(sizes);
}

nb::object one_or_tuple(const nb::list& results, bool is_tuple) {
    return is_tuple ? nb::object(nb::tuple(results)) : nb::object(results[0]);
}

}  // namespace

void Ledger::add(const void* data, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (uses_[{data, bytes}]++ == 0) bytes_ += bytes;
}

void Ledger::remove(const void* data, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (--uses_[{data, bytes}] > 0) return;
    uses_.erase({data, bytes});
    bytes_ -= bytes;
}

std::size_t Ledger::bytes() const {
    const std::scoped_lock lock(mutex_);
    return bytes_;
}

struct Queue::Layouts {
    std::vector<gk_layout> each;
    bool is_tuple;
    bool has_shapes;
};

Queue::Queue(Context context, std::uintptr_t stream, nb::object convert, nb::object allocate)
    : context(std::move(context)),
      device(this->context.device()),
      convert(std::move(convert)),
      stream_(stream == 0 ? Stream() : Stream(reinterpret_cast<void*>(stream))),
      allocate_(std::move(allocate)) {}

Queue::Layouts Queue::layouts_of(const Kernel& kernel, List<Argument> arguments) const {
    const nb::gil_scoped_release unlocked;
    std::vector<gk_layout> each;
    gk_result_layouts found{.size = sizeof found, .count = 4};
    while (found.count > found.capacity) {
        each.resize(found.capacity = found.count);
        found.layouts = each.data();
        detail::check(gk_kernel_result_layouts, kernel.handle(), arguments.size(),
                      reinterpret_cast<const gk_argument*>(arguments.data()), stream_.handle(),
                      &found);
    }
    each.resize(found.count);
    return {std::move(each), found.is_tuple != 0, found.has_shapes != 0};
}

void Queue::limit_held_memory(std::size_t own_bytes) const {
    if (ledger->bytes() > own_bytes + max_held_bytes) synchronize();
}

void Queue::run(const Kernel& kernel, List<Argument> arguments, List<Array> outputs) const {
    const nb::gil_scoped_release unlocked;
    kernel.launch(arguments, outputs, stream_);
    if (device == "cpu") context.synchronize();
}

nb::object Queue::call(const Kernel& kernel, const nb::tuple& positional,
                       const nb::dict& named) const {
    const Arguments arguments(*this, kernel, positional, named);
    limit_held_memory(arguments.bytes);
    nb::list results;
    if (allocate_.is_none()) {
        const Result result = [&] {
            const nb::gil_scoped_release unlocked;
            Result made = kernel.call(arguments.all);
            if (device == "cpu") context.synchronize();
            return made;
        }();
        for (std::size_t i = 0; i < result.size(); ++i) results.append(result[i]);
        return one_or_tuple(results, result.is_tuple());
    }
    const Layouts layouts = layouts_of(kernel, arguments.all);
    if (!layouts.has_shapes) return nb::none();
    // Nothing holds these: their allocator reuses memory in the order of this same stream.
    std::vector<Array> outputs;
    for (const gk_layout& layout : layouts.each) {
        const nb::object made = allocate_(shape_of(layout), gk_dtype_name(layout.dtype));
        results.append(made[0]);
        outputs.emplace_back(detail::make<gk_array>(
            gk_array_wrap, context.handle(),
            reinterpret_cast<void*>(nb::cast<std::uintptr_t>(made[1])), layout.dtype, layout.rank,
            layout.shape, nullptr, nullptr, nullptr));
    }
    run(kernel, arguments.all, outputs);
    return one_or_tuple(results, layouts.is_tuple);
}

void Queue::launch(const Kernel& kernel, const nb::tuple& positional, const nb::dict& named,
                   const nb::tuple& outputs) const {
    const Arguments arguments(*this, kernel, positional, named, outputs);
    limit_held_memory(arguments.bytes);
    run(kernel, arguments.all, arguments.outputs);
}

nb::list Queue::result_types(const Kernel& kernel, const nb::tuple& positional,
                             const nb::dict& named) const {
    const Layouts layouts = layouts_of(kernel, Arguments(*this, kernel, positional, named).all);
    nb::list types;
    for (const gk_layout& layout : layouts.each)
        types.append(nb::make_tuple(gk_dtype_name(layout.dtype),
                                    layouts.has_shapes ? shape_of(layout) : nb::none()));
    return types;
}

std::string Queue::emit(const Kernel& kernel, const nb::tuple& positional, const nb::dict& named,
                        bool wants_cuda) const {
    const Arguments arguments(*this, kernel, positional, named);
    const nb::gil_scoped_release unlocked;
    return wants_cuda ? kernel.cuda(arguments.all) : kernel.plan(arguments.all);
}

void Queue::synchronize() const {
    const nb::gil_scoped_release unlocked;
    context.synchronize(stream_);
}

}  // namespace gk::python
