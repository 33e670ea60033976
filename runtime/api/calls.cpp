#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "compiler/driver/dry_run.hpp"
#include "compiler/ir/listing.hpp"
#include "runtime/api/variants.hpp"
#include "runtime/device/error.hpp"
#include "support/setting.hpp"

namespace gk::api {
namespace {

using dsl::ErrorKind;

/// A mark costs about as much as a launch, so small arrays share one.
constexpr std::size_t arrays_a_mark = 64;
constexpr std::int64_t few_elements = 1 << 18;

Arguments list_of(std::size_t count, const gk_argument* arguments) {
    return {count == 0 ? nullptr : &given(arguments, "the list of arguments"), count};
}

/// One call, from finding its variant to keeping its arguments. It holds the stream's lock.
class Call {
public:
    Call(gk_kernel* handle, std::size_t count, const gk_argument* given_arguments, void* stream,
         Outputs outputs = {})
        : kernel(given(handle, "the kernel")),
          engine(*kernel.module->engine),
          arguments(list_of(count, given_arguments)),
          variant(variant_for(kernel, arguments, outputs)),
          destination(engine.destination(stream)),
          queue(*destination.queue),
          executor(queue.executor),
          executable(variant->executable_on(destination.queue)),
          lock_(queue.mutex) {
        executor.refuse_reentry();
        fill_slots(*variant, arguments, queue.arguments);
    }

    /// Does the work as this call's, and gives the lineage of its results.
    template <typename Work>
    Lineage run(Outputs outputs, Work work) {
        const std::shared_ptr<runtime::Recording> recording = begin_recording();
        Lineage lineage;
        runtime::Origin origin = engine.late_errors.begin_call();
        bool must_mark = false;
        const auto use = [&](const gk_array& array) {
            if (recording) {
                recording->keep(array.datum.memory);
            } else if (array.owner && !engine.is_cpu()) {
                must_mark = hold(array) || must_mark;
            }
        };
        for_each_array(arguments, [&](const gk_array& array) {
            use(array);
            lineage.add(array.lineage.get());
        });
        for (const gk_array* output : outputs) {
            use(*output);
            origin.writes_host_memory = origin.writes_host_memory || !output->datum.memory;
        }

        const std::uint64_t fallible_runs = executor.fallible_runs();
        const Setting calling(executor.origin, std::move(origin));
        const Setting capturing(executor.recording, recording.get());
        run_and_check(work);
        if (must_mark) done_ = queue.mark();
        if (executor.fallible_runs() > fallible_runs) {
            lineage.add(
                {.last = executor.origin.call, .has_other_streams = &queue != &engine.home});
            if (outputs.empty() && !recording) lineage.maker = executor.origin.call;
        }
        return lineage;
    }

    void launch(Outputs outputs) {
        take_outputs(outputs);
        const Lineage lineage = run(outputs, [&] {
            try {
                executor.run_into(executable, queue.arguments, queue.outputs);
            } catch (const runtime::WrongOutputShape& wrong) {
                const gk_layout& layout = outputs[wrong.output]->layout;
                refuse_output(ErrorKind::shape, wrong.output,
                              fmt::format("must have the shape {}, and has {}", wrong.expected,
                                          std::span(layout.shape, layout.rank)));
            }
        });
        if (executor.only_prepares) return;
        for (gk_array* const output : outputs) {
            Lineage own = lineage;
            own.has_host_memory = own.has_host_memory || !output->datum.memory;
            output->lineage.set(own);
        }
    }

    void refuse_captured_read_back() const {
        if (destination.capture != 0 && variant->reads_back)
            refuse(ErrorKind::context, fmt::format("'{}' reads a size or a condition back from the "
                                                   "device, so it cannot be captured in a graph",
                                                   kernel.name));
    }

    gk_kernel& kernel;
    Engine& engine;
    Arguments arguments;
    std::shared_ptr<Variant> variant;
    Engine::Destination destination;
    Queue& queue;
    runtime::Executor& executor;
    runtime::Executable& executable;

private:
    /// Null unless the stream is in a capture.
    [[nodiscard]] std::shared_ptr<runtime::Recording> begin_recording() const {
        if (destination.capture == 0) return nullptr;
        refuse_captured_read_back();
        return engine.recording(destination);
    }

    /// Keeps an array of the host's for the work, and says whether it is time for a mark.
    bool hold(const gk_array& array) const {
        queue.unmarked.push_back(array.owner);
        return queue.unmarked.size() >= arrays_a_mark ||
               std::reduce(array.layout.shape, array.layout.shape + array.layout.rank,
                           std::int64_t{1}, std::multiplies()) >= few_elements;
    }

    /// On the CPU the work is done by the end, so no error is left for later.
    template <typename Work>
    void run_and_check(Work work) {
        try {
            work();
        } catch (const device::Unavailable& problem) {
            if (engine.is_cpu()) executor.report_faults();
            if (engine.prebuilt.empty()) throw;
            const std::scoped_lock lock(kernel.module->mutex);
            prebuilt::report_lacking({engine.prebuilt, kernel.module->module, kernel.name,
                                      values_of(kernel, arguments), engine.math, *engine.device},
                                     problem);
        } catch (...) {
            if (engine.is_cpu()) executor.report_faults();
            throw;
        }
        if (engine.is_cpu()) executor.report_faults();
    }

    [[noreturn]] void refuse_output(ErrorKind kind, std::size_t index,
                                    std::string_view problem) const {
        refuse(kind, fmt::format("output {} of '{}' {}", index, kernel.name, problem));
    }

    void take_outputs(Outputs outputs) {
        if (outputs.size() != variant->result_count())
            refuse(ErrorKind::argument,
                   fmt::format("'{}' has {} results, and is given {} outputs", kernel.name,
                               variant->result_count(), outputs.size()));
        queue.outputs.resize(outputs.size());
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            if (const char* const problem = unusable(outputs[i], engine))
                refuse_output(ErrorKind::argument, i, problem);
            const executable::Slot& form = variant->result(i);
            const gk_layout& layout = outputs[i]->layout;
            if (static_cast<ir::DType>(layout.dtype) != form.dtype)
                refuse_output(ErrorKind::type, i,
                              fmt::format("must be {}, and is {}", name_of(form.dtype),
                                          gk_dtype_name(layout.dtype)));
            if (layout.rank != form.rank)
                refuse_output(
                    ErrorKind::rank, i,
                    fmt::format("must have rank {}, and has rank {}", form.rank, layout.rank));
            const auto footprint = [&](std::size_t index) {
                return runtime::Footprint{outputs[index]->datum.facts, variant->result(index).dtype,
                                          variant->result(index).rank};
            };
            if (may_overlap_itself(footprint(i)))
                refuse_output(ErrorKind::argument, i, "overlaps itself");
            for (std::size_t other = 0; other < i; ++other) {
                if (may_overlap(footprint(i), footprint(other)))
                    refuse_output(ErrorKind::argument, i, fmt::format("overlaps output {}", other));
            }
            queue.outputs[i].facts = outputs[i]->datum.facts;
        }
    }

    /// The host's code that releases these must not run under the lock.
    Owners done_;
    std::scoped_lock<device::LongMutex> lock_;
};

}  // namespace
}  // namespace gk::api

using namespace gk;
using namespace gk::api;

gk_status gk_kernel_call(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                         gk_results** results, gk_error** error) {
    return guarded(error, [&] {
        gk_results*& place = given(results, "the place for the results");
        auto made = std::make_unique<gk_results>();
        Call call(kernel, count, arguments, nullptr);
        const Lineage lineage = call.run({}, [&] {
            for (runtime::Datum& result :
                 call.executor.run(call.executable, call.queue.arguments)) {
                const executable::Slot& form = call.variant->result(made->arrays.size());
                // It may be an argument, a plan's table or another result, and a launch may write
                // it.
                if (result.memory.use_count() != 1)
                    result = call.executor.copy(result, form.dtype, form.rank);
                made->arrays.emplace_back(
                    new_array(kernel->module->engine, std::move(result), form.dtype, form.rank));
            }
        });
        for (const Reference<gk_array>& array : made->arrays) array->lineage.set(lineage);
        made->nest(call.variant->returned);
        place = made.release();
    });
}

gk_status gk_kernel_launch(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                           size_t output_count, gk_array* const* outputs, void* stream,
                           gk_error** error) {
    return guarded(error, [&] {
        const Outputs given_outputs(outputs, outputs != nullptr ? output_count : 0);
        Call(kernel, count, arguments, stream, given_outputs).launch(given_outputs);
    });
}

gk_status gk_kernel_prepare(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                            size_t output_count, gk_array* const* outputs, void* stream,
                            gk_error** error) {
    return guarded(error, [&] {
        const Outputs given_outputs(outputs, outputs != nullptr ? output_count : 0);
        Call call(kernel, count, arguments, stream, given_outputs);
        // What it would compile depends on what it reads back.
        if (call.variant->reads_back) return;
        const Setting preparing(call.executor.only_prepares, true);
        call.launch(given_outputs);
    });
}

gk_status gk_kernel_result_layouts(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                                   void* stream, gk_result_layouts* results, gk_error** error) {
    return guarded(error, [&] {
        Call call(kernel, count, arguments, stream);
        // Otherwise a host would turn to the context's stream, and draw that into its capture.
        call.refuse_captured_read_back();
        const auto known = call.executor.known_results(call.executable, call.queue.arguments);
        given(results, "the place for the layouts").count = call.variant->result_count();
        results->is_tuple = call.variant->returned->kind == check::Description::Kind::tuple ? 1 : 0;
        results->has_shapes = known ? 1 : 0;
        for (std::size_t i = 0; i < std::min(results->count, results->capacity); ++i) {
            const executable::Slot& form = call.variant->result(i);
            results->layouts[i] = layout_of(
                known ? runtime::dense_facts(std::span((*known)[i].sizes).first(form.rank))
                      : ir::InputFacts{},
                form.dtype, form.rank);
        }
    });
}

gk_status gk_kernel_result_form(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                                gk_results** results, gk_error** error) {
    return guarded(error, [&] {
        gk_results*& place = given(results, "the place for the results");
        const std::shared_ptr<Variant> variant =
            variant_for(given(kernel, "the kernel"), list_of(count, arguments));
        auto made = std::make_unique<gk_results>();
        made->arrays.resize(variant->result_count());
        made->nest(variant->returned);
        place = made.release();
    });
}

gk_status gk_kernel_emit(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                         const char* stage, gk_text_callback receive, void* user,
                         gk_error** error) {
    return guarded(error, [&] {
        gk_module& module = *given(kernel, "the kernel").module;
        const std::string_view wanted = &given(stage, "the stage");
        if (receive == nullptr || (wanted != "plan" && wanted != "cuda" && wanted != "ir"))
            refuse(ErrorKind::argument, "emit takes a callback, and the stage plan, cuda or ir");
        plan::DeviceLimits limits = module.engine->device->limits();
        if (wanted == "cuda" && limits.kind == plan::DeviceLimits::Kind::cpu) limits = {};
        std::unique_lock lock(module.mutex);
        const driver::PlannedCall planned =
            driver::plan_call(module.module, kernel->name,
                              runtime::examples_of(values_of(*kernel, {arguments, count})),
                              module.engine->math, limits);
        lock.unlock();
        const std::string text =
            wanted == "plan" ? explain(planned)
            : wanted == "ir"
                ? listing(planned.program)
                : fmt::format("{}{}", omissions(planned), fmt::join(sources_of(planned), "\n"));
        const device::HostTurn turn;
        receive(text.c_str(), user);
    });
}
