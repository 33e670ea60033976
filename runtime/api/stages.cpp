// A call on chunked arrays, as kernels for a host to run on the chunks.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/driver/pipeline.hpp"
#include "compiler/passes/segment.hpp"
#include "compiler/passes/stages.hpp"
#include "runtime/api/variants.hpp"
#include "support/stack.hpp"

namespace gk::api {
namespace {

using check::Description;
using passes::Stage;
using passes::StageCut;
using passes::StageInput;

/// The slot of each array, through tuples and records.
void add_array_slots(std::span<const Variant::Expected> arguments,
                     std::vector<std::size_t>& slots) {
    for (const Variant::Expected& argument : arguments) {
        if (argument.kind == GK_ARRAY) slots.push_back(argument.slot);
        add_array_slots(argument.items, slots);
    }
}

/// A kernel that takes just the program's arguments, by position, and gives a tuple.
Reference<gk_kernel> kernel_of(const gk_kernel& whole, const ir::Program& program) {
    std::vector<Description> results;
    results.reserve(program.results.size());
    for (const ir::SlotId slot : program.results)
        results.push_back(Description::array(program.slots[slot].dtype, program.slots[slot].rank));
    auto variant =
        std::make_shared<Variant>(std::vector<check::Checked::Pin>{}, jit::make_executable(program),
                                  Description::tuple(std::move(results)));
    for (const ir::SlotId slot : program.arguments) {
        const ir::Slot& form = program.slots[slot];
        variant->expected.push_back({.kind = form.host ? GK_INTEGER : GK_ARRAY,
                                     .description = form.host
                                                        ? Description::number(form.dtype)
                                                        : Description::array(form.dtype, form.rank),
                                     .slot = variant->expected.size()});
    }
    return Reference<gk_kernel>(
        new gk_kernel{.module = Reference<gk_module>(retain(whole.module.get())),
                      .name = whole.name,
                      .help = whole.help,
                      .definition = whole.definition,
                      .variants = {std::move(variant)},
                      .is_stage = true});
}

template <typename Number>
std::string or_null(const std::optional<Number>& number) {
    return number ? std::to_string(*number) : "null";
}

template <typename Items, typename Describe>
std::string list_text(const Items& items, Describe describe) {
    std::vector<std::string> texts;
    texts.reserve(items.size());
    for (const auto& item : items) texts.push_back(describe(item));
    return fmt::format("[{}]", fmt::join(texts, ", "));
}

/// As gk.h has it. `arrays` are the slots of the host's arrays.
std::string description_of(const Stage& stage, const std::vector<std::size_t>& arrays) {
    const auto array_at = [&](std::size_t slot) {
        return std::ranges::find(arrays, slot) - arrays.begin();
    };
    const auto input_text = [&](const StageInput& input) {
        const std::string source =
            input.kind == StageInput::Kind::argument
                ? fmt::format(R"("array": {})", array_at(input.index))
            : input.kind == StageInput::Kind::stage
                ? fmt::format(R"("stage": {}, "part": {})", input.index, input.part)
                : fmt::format(R"("positions": {})", input.shape[0]);
        const std::string pick =
            input.pick ? fmt::format("[{}, {}, {}, {}]", input.pick->axis, input.pick->start,
                                     input.pick->step, input.pick->count)
                       : "null";
        return fmt::format(R"({{{}, "pick": {}, "cuts": {}}})", source, pick,
                           list_text(input.cuts, or_null<passes::CutId>));
    };
    const auto cut_text = [&](const StageCut& cut) {
        return fmt::format(
            R"({{"id": {}, "like": [{}, {}], "length": {}, "is_used": {}, "axis": {}, )"
            R"("growth": {}, "front": {}, "back": {}, "wraps": {}, "least": {}}})",
            cut.id, array_at(cut.argument), cut.argument_axis, cut.length, cut.is_used,
            or_null(cut.axis), cut.growth, cut.front, cut.back, cut.wraps, cut.least);
    };
    const auto type_text = [](ir::DType type) { return fmt::format("\"{}\"", name_of(type)); };
    return fmt::format(R"({{"inputs": {}, "cuts": {}, "types": {}, "shape": [{}], "result": {}}})",
                       list_text(stage.inputs, input_text), list_text(stage.cuts, cut_text),
                       list_text(stage.types, type_text), fmt::join(stage.shape, ", "),
                       or_null(stage.result));
}

}  // namespace
}  // namespace gk::api

using namespace gk;
using namespace gk::api;

gk_status gk_kernel_stages(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                           const int64_t* chunks, gk_stage_callback receive, void* user,
                           gk_error** error) {
    return guarded(error, [&] {
        if (receive == nullptr) refuse(dsl::ErrorKind::argument, "the callback is null");
        const Arguments all(&given(arguments, "the list of arguments"), count);
        const std::shared_ptr<Variant> variant = variant_for(given(kernel, "the kernel"), all);
        std::vector<runtime::Datum> slots;
        fill_slots(*variant, all, slots);
        std::vector<passes::ChunkedArgument> chunked;
        chunked.reserve(slots.size());
        for (const runtime::Datum& slot : slots) chunked.push_back({slot.facts});
        std::vector<std::size_t> arrays;
        add_array_slots(variant->expected, arrays);
        for (std::size_t i = 0; i < arrays.size(); ++i)
            std::copy_n(&given(chunks, "the list of chunks") + i * GK_MAX_RANK, GK_MAX_RANK,
                        chunked[arrays[i]].chunk.begin());

        const ir::SegmentedProgram program = passes::segment(checked_call(*kernel, all).program);
        for (const Stage& stage :
             with_ample_stack([&] { return passes::stages_of(program, chunked); })) {
            const Reference<gk_kernel> work =
                stage.work ? kernel_of(*kernel, *stage.work) : nullptr;
            const Reference<gk_kernel> combine =
                stage.combine ? kernel_of(*kernel, *stage.combine) : nullptr;
            const std::string description = description_of(stage, arrays);
            const device::HostTurn turn;
            receive(description.c_str(), work.get(), combine.get(), user);
        }
    });
}
