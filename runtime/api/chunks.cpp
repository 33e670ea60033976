// What a host asks before it calls a kernel on each chunk of its arrays.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "compiler/driver/pipeline.hpp"
#include "compiler/passes/reach.hpp"
#include "compiler/passes/segment.hpp"
#include "runtime/api/variants.hpp"

namespace gk::api {
namespace {

using dsl::ErrorKind;

/// For each of the program's arguments.
std::vector<passes::Split::Argument> split_arguments(const Variant& variant, Arguments arguments,
                                                     const int* axes) {
    std::vector<runtime::Datum> slots;
    fill_slots(variant, arguments, slots);
    std::vector<passes::Split::Argument> split;
    split.reserve(slots.size());
    for (const runtime::Datum& slot : slots) split.push_back({slot.facts});
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (axes[i] == -1) continue;
        if (arguments[i].kind != GK_ARRAY || axes[i] < 0 ||
            axes[i] >= arguments[i].as.array->layout.rank)
            refuse(ErrorKind::argument,
                   fmt::format("argument {} has no axis {} to cut", i, axes[i]));
        split[variant.expected[i].slot].axis = axes[i];
    }
    return split;
}

}  // namespace
}  // namespace gk::api

using namespace gk;
using namespace gk::api;

gk_status gk_kernel_reach(gk_kernel* kernel, size_t count, const gk_argument* arguments,
                          const gk_split* split, size_t result, gk_reach* reach, gk_error** error) {
    return guarded(error, [&] {
        const Arguments all(&given(arguments, "the list of arguments"), count);
        gk_split known{};
        std::memcpy(&known, split, std::min(given(split, "the split").size, sizeof known));
        if (known.least < 0 || (known.most != -1 && known.most < known.least))
            refuse(ErrorKind::argument,
                   "a chunk's length lies between 0 and that of the whole axis");
        const std::shared_ptr<Variant> variant = variant_for(given(kernel, "the kernel"), all);
        if (result >= variant->result_count())
            refuse(ErrorKind::argument, fmt::format("'{}' has no result {}", kernel->name, result));

        const passes::Reach found = passes::reach_of(
            passes::segment(checked_call(*kernel, all).program),
            {split_arguments(*variant, all, &given(known.axes, "the list of axes")), known.least,
             known.most == -1 ? std::nullopt : std::optional(known.most), known.may_reduce != 0},
            result);
        gk_reach answer{given(reach, "the place for the reach").size,
                        found.axis.value_or(-1),
                        found.is_reduced ? 1 : 0,
                        found.growth,
                        found.front,
                        found.back};
        for (const std::optional<std::int64_t> size : found.shape)
            answer.shape[answer.rank++] = size.value_or(-1);
        std::memcpy(reach, &answer, std::min(answer.size, sizeof answer));
    });
}
