#include "queue.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>

#include "arguments.hpp"

namespace gk::python {
namespace {

/// A loop such as `x = step(x)` runs far ahead of the GPU, and would hold every `x` that it queued.
constexpr std::size_t max_held_bytes = std::size_t{2} << 30;

/// Two huge pages, which is where NumPy too asks for them.
constexpr std::size_t large_result_bytes = 4 << 20;

/// PyTorch does not, and the first writes to small pages take longer than most kernels do.
void ask_for_huge_pages(const Array& fresh) {
    const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    auto* const data = static_cast<std::byte*>(fresh.data());
    const std::size_t bytes = fresh.size() * gk_dtype_size(static_cast<gk_dtype>(fresh.dtype()));
    const std::size_t head = -reinterpret_cast<std::uintptr_t>(data) % page;
    if (bytes >= large_result_bytes)
        std::ignore = madvise(data + head, (bytes - head) / page * page, MADV_HUGEPAGE);
}

nb::object tuple_of(const std::int64_t* numbers, int count) {
    nb::object all = nb::steal(PyTuple_New(count));
    if (!all.is_valid()) throw nb::python_error();
    for (int i = 0; i < count; ++i)
        PyTuple_SetItem(all.ptr(), i, nb::int_(numbers[i]).release().ptr());
    return all;
}

std::span<const gk_argument> items_of(const gk_argument& form) {
    return {form.kind == GK_ARRAY ? nullptr : form.as.items, form.count};
}

bool has_record(const gk_argument& form) {
    return form.kind == GK_RECORD || std::ranges::any_of(items_of(form), has_record);
}

/// `next` counts the arrays that have their places.
nb::object nested(const nb::list& arrays, const gk_argument& form, std::size_t& next) {
    if (form.kind == GK_ARRAY) return arrays[next++];
    if (form.kind == GK_TUPLE) {
        nb::list items;
        for (const gk_argument& item : items_of(form)) items.append(nested(arrays, item, next));
        return nb::tuple(items);
    }
    nb::dict record;
    for (const gk_argument& item : items_of(form)) record[item.name] = nested(arrays, item, next);
    return record;
}

/// Tuples within tuples become one, unless there is a record among them.
nb::object in_form(const nb::list& arrays, const gk_argument& form) {
    if (form.kind == GK_TUPLE && !has_record(form)) return nb::tuple(arrays);
    std::size_t next = 0;
    return nested(arrays, form, next);
}

Result form_of_call(const Kernel& kernel, List<Argument> arguments) {
    const nb::gil_scoped_release unlocked;
    return Result(detail::make<gk_results>(gk_kernel_result_form, kernel.handle(), arguments.size(),
                                           reinterpret_cast<const gk_argument*>(arguments.data())));
}

/// Python's `join` returns before the thread has quite ended, but after its state is cleared.
void hand_over_errors_with_thread() {
    thread_local bool is_arranged = false;
    if (std::exchange(is_arranged, true)) return;
    const nb::capsule hook(&is_arranged, [](void* flag) noexcept {
        // A fork and the interpreter's end clear the states of other threads.
        if (flag != &is_arranged) return;
        is_arranged = false;
        gk_hand_over_errors();
    });
    nb::borrow<nb::dict>(PyThreadState_GetDict())["gk"] = hook;
}

std::uint64_t memory_limit_of(const Context& context) {
    gk_stats stats{.size = sizeof stats};
    gk_context_stats(context.handle(), &stats);
    return stats.memory_limit;
}

}  // namespace

Queue::Queue(Context context, std::uintptr_t stream, nb::object convert, nb::object allocate,
             nb::object torch_tensor, bool holds_arguments)
    : context(std::move(context)),
      device(this->context.device()),
      convert(std::move(convert)),
      torch(std::move(torch_tensor)),
      ledger(holds_arguments ? std::make_shared<Ledger>() : nullptr),
      stream_(stream == 0 ? Stream() : Stream(reinterpret_cast<void*>(stream))),
      allocate_(std::move(allocate)),
      memory_limit_(memory_limit_of(this->context)) {}

ResultForms Queue::result_forms(const Kernel& kernel, List<Argument> arguments) const {
    std::vector<gk_layout> layouts;
    gk_result_layouts found{.size = sizeof found, .count = 4};
    while (found.count > found.capacity) {
        const nb::gil_scoped_release unlocked;
        layouts.resize(found.capacity = found.count);
        found.layouts = layouts.data();
        detail::check(gk_kernel_result_layouts, kernel.handle(), arguments.size(),
                      reinterpret_cast<const gk_argument*>(arguments.data()), stream_.handle(),
                      &found);
    }
    layouts.resize(found.count);
    ResultForms forms{.has_shapes = found.has_shapes != 0};
    if (found.is_tuple != 0) forms.tuple = form_of_call(kernel, arguments);
    for (const gk_layout& layout : layouts) {
        const auto if_known = [&](const std::int64_t* numbers) {
            return forms.has_shapes ? tuple_of(numbers, layout.rank) : nb::none();
        };
        forms.bytes +=
            std::accumulate(layout.shape, layout.shape + layout.rank,
                            static_cast<double>(gk_dtype_size(layout.dtype)), std::multiplies());
        forms.each.push_back({layout.dtype, if_known(layout.shape), if_known(layout.strides)});
    }
    return forms;
}

void Queue::limit_held_memory(std::size_t own_bytes) const {
    if (!ledger || ledger->bytes() <= own_bytes + max_held_bytes) return;
    const nb::gil_scoped_release unlocked;
    detail::check(gk_context_wait, context.handle(), stream_.handle());
}

void Queue::run(const Kernel& kernel, List<Argument> arguments, List<Array> outputs) const {
    hand_over_errors_with_thread();
    const nb::gil_scoped_release unlocked;
    kernel.launch(arguments, outputs, stream_);
}

nb::object Queue::run_into_new(const Kernel& kernel, List<Argument> arguments,
                               const ResultForms& forms) const {
    if (!forms.has_shapes) return nb::none();
    if (memory_limit_ != 0 && forms.bytes > static_cast<double>(memory_limit_))
        throw Error(ErrorKind::memory,
                    "error: out of memory: results of " +
                        std::string(nb::str("{:.0f}").format(forms.bytes).c_str()) +
                        " bytes would pass the memory limit of " + std::to_string(memory_limit_) +
                        " bytes");
    nb::list results;
    // Nothing holds these: their allocator reuses memory in the order of this same stream.
    std::vector<Array> outputs;
    for (const auto& [dtype, shape, strides] : forms.each) {
        const nb::object made = allocate_(shape, strides, static_cast<int>(dtype));
        results.append(made);
        std::optional<Tensor> plain = torch.read_new(made);
        outputs.push_back(to_array(
            context, plain ? std::move(*plain) : tensor_of(convert(made, false), false), nullptr));
    }
    if (forms.bytes >= large_result_bytes && device == "cpu")
        std::ranges::for_each(outputs, ask_for_huge_pages);
    run(kernel, arguments, outputs);
    return forms.tuple ? in_form(results, forms.tuple->form()) : results[0];
}

nb::object Queue::call(const Kernel& kernel, const nb::tuple& positional,
                       const nb::dict& named) const {
    const Arguments arguments(*this, kernel, positional, named);
    limit_held_memory(arguments.bytes);
    if (!allocate_.is_none())
        return run_into_new(kernel, arguments.all, result_forms(kernel, arguments.all));
    hand_over_errors_with_thread();
    const Result result = [&] {
        const nb::gil_scoped_release unlocked;
        return kernel.call(arguments.all);
    }();
    nb::list results;
    for (std::size_t i = 0; i < result.size(); ++i) results.append(result[i]);
    return in_form(results, result.form());
}

void Queue::launch(const Kernel& kernel, const nb::tuple& positional, const nb::dict& named,
                   const nb::tuple& outputs) const {
    const Arguments arguments(*this, kernel, positional, named, outputs);
    limit_held_memory(arguments.bytes);
    run(kernel, arguments.all, arguments.outputs);
}

nb::list Queue::result_types(const Kernel& kernel, const nb::tuple& positional,
                             const nb::dict& named) const {
    const ResultForms forms = result_forms(kernel, Arguments(*this, kernel, positional, named).all);
    nb::list types;
    for (const ResultForms::One& form : forms.each)
        types.append(nb::make_tuple(gk_dtype_name(form.dtype), form.shape));
    return types;
}

nb::object Queue::result_places(const Kernel& kernel, const nb::tuple& positional,
                                const nb::dict& named) const {
    const Result result = form_of_call(kernel, Arguments(*this, kernel, positional, named).all);
    nb::list places;
    for (std::size_t i = 0; i < result.size(); ++i) places.append(i);
    return in_form(places, result.form());
}

std::string Queue::emit(const Kernel& kernel, const nb::tuple& positional, const nb::dict& named,
                        bool wants_cuda) const {
    const Arguments arguments(*this, kernel, positional, named);
    const nb::gil_scoped_release unlocked;
    return wants_cuda ? kernel.cuda(arguments.all) : kernel.plan(arguments.all);
}

void Queue::synchronize() const {
    const nb::gil_scoped_release unlocked;
    detail::check(gk_context_synchronize_all, context.handle());
}

}  // namespace gk::python
