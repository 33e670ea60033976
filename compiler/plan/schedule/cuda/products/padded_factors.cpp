#include "compiler/plan/schedule/cuda/products/padded_factors.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/schedule/cuda/products/alignment.hpp"
#include "compiler/plan/schedule/cuda/products/copied_factors.hpp"
#include "compiler/program/matrix.hpp"

namespace gk::plan::cuda {
namespace {

using namespace ir;

class FactorPadder {
public:
    FactorPadder(const Work& work, const FoldedProducts& found)
        : work_(work),
          found_(found),
          kernel_(work.kernel),
          tracer_(work.target.tracer),
          all_axes_(kernel_.parallel) {
        all_axes_.insert(all_axes_.end(), kernel_.inner.begin(), kernel_.inner.end());
    }

    std::optional<PaddedFactors> run() {
        const Tuning::Products& tuning = work_.tuning.products;
        const bool copies_left = holds(found_.points.size >= tuning.least_realigned_uses);
        const DeviceLimits& limits = work_.limits;
        // The weights of a thin layer are copied alone if there is a row for each of the device's
        // threads. Measured: thin_network of 63 takes 139 us so and 172 not, and with 40,000 rows
        // 23 and 18.
        const int least_rows = copies_left ? tuning.least_realigned_uses
                                           : limits.processors * limits.threads_per_processor;
        if (work_.accesses.has_position || !holds(found_.rows.size >= least_rows))
            return std::nullopt;
        std::vector<Lines> of_tables;
        for (const auto& [result, depth, product] : found_.tables) {
            if (copies_left)
                of_tables.push_back({load_of(kernel_, product.left, product.element), depth});
            of_tables.push_back({load_of(kernel_, product.right, product.element), depth});
        }
        std::vector<Lines> of_seconds;
        for (const auto& [fold, part, product] : found_.seconds)
            of_seconds.push_back(
                {load_of(kernel_, product.right, product.element), found_.features});
        const Size depth = pad(of_tables, found_.tables[0].depth.size);
        const Size features = pad(of_seconds, found_.features.size);
        if (copies_.empty()) return std::nullopt;
        return PaddedFactors{loading_copies(), copies_left ? depth : found_.tables[0].depth.size,
                             depth, features};
    }

private:
    struct Lines {
        std::optional<ValueId> load;
        Side along;
    };

    struct Copy {
        BufferId buffer;
        Side along;
        std::vector<Axis> axes;  ///< that number its lines
        Size pitch;
    };

    /// Gives how far their lines are to be read. Ragged ones are all copied, or none is.
    Size pad(const std::vector<Lines>& all, Size length) {
        const auto can_copy = [&](const Lines& lines) {
            return lines.load &&
                   size_of(kernel_.values[*lines.load].dtype) == size_of(DType::f16) &&
                   lines.along.axes.size() <= 1;
        };
        if (all.empty() || !std::ranges::all_of(all, can_copy)) return length;
        if (holds(length * size_of(DType::f16) % vector_bytes == 0)) {
            for (const auto& [load, along] : all) {
                if (!copies_.contains(*load) && !starts_aligned(work_, *load, vector_bytes))
                    copies_.emplace(*load, copy(*load, along, length));
            }
            return length;
        }
        const int line =
            power_for(length, program::tile_multiple, line_bytes / size_of(DType::f16));
        const Size pitch = ceil_div(length, line) * line;
        for (const auto& [load, along] : all) {
            if (!copies_.contains(*load)) copies_.emplace(*load, copy(*load, along, pitch));
        }
        return ceil_div(length, program::tile_multiple) * program::tile_multiple;
    }

    Copy copy(ValueId load, const Side& along, Size pitch) {
        const AxisSet varying = dependence_of(kernel_)[load].axes & ~axis_set(along.axes);
        std::vector<Axis> axes = all_axes_;
        std::erase_if(axes, [&](const Axis& axis) { return !has(varying, axis); });
        const auto element = [&](KernelBuilder& b, const Index& line, const Affine& place) {
            Copier original(b, kernel_);
            original.replace(axes, line);
            if (along.position) {
                original.replace(std::array{*along.position}, std::array{b.value(place)});
            } else {
                original.replace(along.axes, {place});
            }
            return original(load);
        };
        return {
            add_padded_copy(work_, {axes, along.size, pitch, kernel_.values[load].dtype}, element),
            along, axes, pitch};
    }

    [[nodiscard]] Kernel loading_copies() const {
        KernelBuilder b(tracer_, kernel_.index_type);
        std::map<std::uint32_t, Affine> coordinates;
        Copier original(b, kernel_, [&](ValueId id, const Value& value) -> std::optional<ValueId> {
            if (!copies_.contains(id)) return std::nullopt;
            const auto& [buffer, along, axes, pitch] = copies_.at(id);
            Affine line = b.fixed(0);
            for (const Axis& axis : axes)
                line = line * work_.extent(axis) + coordinates.at(axis.id);
            const Affine place = along.position ? b.affine(b.add(kernel_.values[*along.position]))
                                                : coordinates.at(along.axes[0].id);
            return b.load(buffer, value.dtype, line * pitch + place);
        });
        auto axis = all_axes_.begin();
        for (const Affine& coordinate : original.copy_axes())
            coordinates.emplace(axis++->id, coordinate);
        original.copy_sinks();
        return std::move(b.kernel);
    }

    const Work& work_;
    const FoldedProducts& found_;
    const Kernel& kernel_;
    Tracer& tracer_;
    std::vector<Axis> all_axes_;
    std::map<ValueId, Copy> copies_;  ///< by load
};

}  // namespace

std::optional<PaddedFactors> with_padded_factors(const Work& work, const FoldedProducts& found) {
    return FactorPadder(work, found).run();
}

}  // namespace gk::plan::cuda
