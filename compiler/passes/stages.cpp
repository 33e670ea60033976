#include "compiler/passes/stages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/passes/reach.hpp"
#include "compiler/passes/segment.hpp"
#include "compiler/passes/stages/partials.hpp"
#include "compiler/passes/stages/piece.hpp"

namespace gk::passes {
namespace {

using namespace ir;
using stages::Cuts;
using stages::Piece;

/// A slice's size is a line in the chunk's length only beyond its own bounds, so longer and longer
/// windows are tried. One past this is no neighbourhood any more.
constexpr std::int64_t longest_least_window = 4096;

[[noreturn]] void refuse(const Sites& sites, SiteId site, std::string_view deed) {
    fail_at(sites, site, dsl::ErrorKind::context,
            fmt::format("this {}, so it cannot be split into chunks", deed),
            "put that axis in one chunk, or work this part out first and pass it in");
}

bool has_cut(const AxisCuts& cuts) {
    return std::ranges::any_of(cuts, [](const auto& cut) { return cut.has_value(); });
}

/// Works out how a stage runs along each cut of its inputs.
class Reacher {
public:
    /// `arguments` has the program's own, with their whole sizes. `places` says which of them each
    /// of the inputs is.
    Reacher(const SegmentedProgram& program, const Cuts& cuts, std::span<const StageInput> inputs,
            std::vector<Split::Argument> arguments, std::vector<std::size_t> places)
        : program_(program),
          cuts_(cuts),
          inputs_(inputs),
          arguments_(std::move(arguments)),
          places_(std::move(places)) {}

    struct Along {
        StageCut cut;                          ///< without its `axis`
        std::vector<std::optional<int>> axes;  ///< that of each of the results
    };

    /// For results that broadcast together.
    [[nodiscard]] std::vector<Along> along_cuts(std::span<const std::size_t> results) const {
        std::map<CutId, std::int64_t> lengths;
        for (const StageInput& input : inputs_) {
            for (std::size_t axis = 0; axis < input.cuts.size(); ++axis) {
                const std::optional<CutId> cut = input.cuts[axis];
                if (!cut) continue;
                if (std::ranges::count(input.cuts, cut) > 1)
                    refuse(program_.sites, no_site,
                           "kernel lines up two axes of one array that are cut");
                std::int64_t& length = lengths.try_emplace(*cut, INT64_MAX).first->second;
                length = std::min(length, input.shape[axis]);
            }
        }
        std::vector<Along> all;
        for (const auto& [cut, length] : lengths) {
            const std::int64_t limit = std::min(length, longest_least_window);
            for (std::int64_t least = 1;; least *= 4) {
                try {
                    all.push_back(along(cut, length, std::min(least, length), results));
                    break;
                } catch (const dsl::ScriptError&) {
                    if (least >= limit) throw;
                }
            }
        }
        return all;
    }

private:
    [[nodiscard]] Along along(CutId id, std::int64_t length, std::int64_t least,
                              std::span<const std::size_t> results) const {
        Split split{.arguments = arguments_, .least = least, .most = length, .has_ends = true};
        for (std::size_t i = 0; i < inputs_.size(); ++i) {
            const auto axis = std::ranges::find(inputs_[i].cuts, id) - inputs_[i].cuts.begin();
            if (axis == std::ssize(inputs_[i].cuts)) continue;
            split.arguments[places_[i]].axis = axis;
            split.arguments[places_[i]].growth = inputs_[i].shape[axis] - length;
        }
        const Cuts::Leader& leader = cuts_.leaders[id];
        Along found{{.id = id,
                     .argument = leader.argument,
                     .argument_axis = leader.axis,
                     .length = length,
                     .least = least}};
        StageCut& cut = found.cut;
        for (const std::size_t result : results) {
            const Reach reach = reach_of(program_, split, result);
            found.axes.push_back(reach.axis);
            cut.least = std::max(cut.least, reach.depth + 1);
            if (!reach.axis) continue;
            cut.is_used = true;
            cut.growth = reach.growth;
            cut.front = std::max(cut.front, reach.front);
            cut.back = std::max(cut.back, reach.back);
            cut.wraps = cut.wraps || reach.wraps;
        }
        return found;
    }

    const SegmentedProgram& program_;
    const Cuts& cuts_;
    std::span<const StageInput> inputs_;
    std::vector<Split::Argument> arguments_;
    std::vector<std::size_t> places_;
};

std::vector<StageCut> cuts_of_one_result(const std::vector<Reacher::Along>& found) {
    std::vector<StageCut> cuts;
    for (const Reacher::Along& along : found) cuts.emplace_back(along.cut).axis = along.axes[0];
    return cuts;
}

StageInput argument_input(const SegmentedProgram& program, const Cuts& cuts,
                          const ChunkedArgument& argument, std::size_t index) {
    const Slot& form = program.slots[program.arguments[index]];
    const std::span shape = std::span(argument.facts.sizes).first(form.rank);
    return {.index = index,
            .dtype = form.dtype,
            .shape{shape.begin(), shape.end()},
            .cuts = cuts.of_argument[index]};
}

/// Of a program with branches or loops, which runs as it is.
std::vector<Stage> whole_stages(const SegmentedProgram& program,
                                std::span<const ChunkedArgument> arguments, const Cuts& cuts) {
    std::vector<StageInput> inputs;
    std::vector<std::size_t> places;
    std::vector<Split::Argument> split;
    std::vector<OpenArgument> whole;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        split.push_back({arguments[i].facts});
        whole.push_back({arguments[i].facts});
        if (program.slots[program.arguments[i]].host) continue;
        inputs.push_back(argument_input(program, cuts, arguments[i], i));
        places.push_back(i);
    }
    const Reacher reacher(program, cuts, inputs, split, places);
    const SizeFormulas sizes = size_formulas(program, whole);
    std::vector<Stage> all;
    for (std::size_t result = 0; result < program.results.size(); ++result) {
        Stage stage{.inputs = inputs,
                    .cuts = cuts_of_one_result(reacher.along_cuts(std::array{result})),
                    .types = {program.slots[program.results[result]].dtype},
                    .result = result};
        for (const std::optional<ExprId> size : sizes.shapes[result]) {
            if (!size) refuse(program.sites, no_site, "kernel lets elements decide a size");
            stage.shape.push_back(static_cast<std::int64_t>(sizes.tape.exprs[*size].bits));
        }
        all.push_back(std::move(stage));
    }
    return all;
}

/// Cuts a program that has one segment.
class Stager {
public:
    Stager(const SegmentedProgram& program, std::span<const ChunkedArgument> arguments,
           const Cuts& cuts)
        : program_(program),
          segment_(program.segments[0]),
          graph_(segment_.graph),
          arguments_(arguments),
          cuts_(cuts),
          source_{graph_, program.sites, cuts, indices(),
                  [this](NodeId id) { return input_for(id); }} {}

    std::vector<Stage> stages() && {
        // A result waits for each assertion: by a stage of its own if that looks at chunks.
        Nodes own_checks;
        std::vector<StageInput> checked;
        for (NodeId id = 0; id < graph_.size(); ++id) {
            if (graph_[id].kind != NodeKind::assertion) continue;
            if (has_cut(cuts_.of_node(source_of(graph_[id])))) {
                checked.push_back(stage_input(reducing_stage(id), 0));
            } else {
                own_checks.push_back(id);
            }
        }
        for (std::size_t result = 0; result < program_.results.size(); ++result) {
            const auto output =
                std::ranges::find(segment_.outputs, program_.results[result], &Assignment::slot);
            Stage stage = plain_stage(output->value, own_checks, checked);
            stage.result = result;
            stages_.push_back(std::move(stage));
        }
        return std::move(stages_);
    }

private:
    [[nodiscard]] std::vector<bool> indices() const {
        std::vector<bool> is_index(graph_.size());
        for (NodeId id = graph_.size(); id-- > 0;) {
            const Node& node = graph_[id];
            if (is_index[id] && !node.host) {
                for (const NodeId operand : node.operands) is_index[operand] = true;
            }
            if (node.kind != NodeKind::gather) continue;
            const AxisCuts cuts = cuts_.of_node(source_of(node));
            for (std::size_t axis = 0; axis < cuts.size(); ++axis) {
                if (cuts[axis]) is_index[GatherParts(node).positions[axis]] = true;
            }
        }
        return is_index;
    }

    /// Whether it is a reduction or a scatter that has to see every chunk.
    [[nodiscard]] bool gathers_chunks(NodeId id) const {
        const Node& node = graph_[id];
        const auto is_cut = [&](NodeId operand) { return has_cut(cuts_.of_node(operand)); };
        if (node.kind == NodeKind::scatter) {
            const ScatterParts scatter(node);
            const bool is_shared = scatter.combiner == Combiner::sum ||
                                   scatter.combiner == Combiner::minimum ||
                                   scatter.combiner == Combiner::maximum;
            return is_shared && !is_cut(scatter.base) && std::ranges::any_of(node.operands, is_cut);
        }
        if (node.kind != NodeKind::reduce) return false;
        const FoldParts fold(node);
        const AxisCuts cuts = cuts_.of_node(fold.arrays[0]);
        return std::ranges::any_of(fold.axes,
                                   [&](std::int64_t axis) { return cuts[axis].has_value(); });
    }

    /// Whether it is a slice of a few elements along an axis that is cut.
    [[nodiscard]] bool picks(NodeId id) const {
        if (graph_[id].kind != NodeKind::slice) return false;
        const SliceParts slice(graph_[id]);
        const std::optional<CutId> cut = cuts_.of_node(slice.source)[slice.axis];
        return cut && !cuts_.varies(slice.range.count) &&
               cuts_.number(slice.range.count).as_int() <=
                   std::max(cuts_.leaders[*cut].chunk, longest_least_window);
    }

    [[nodiscard]] StageInput stage_input(std::size_t index, std::size_t part) const {
        const Stage& stage = stages_[index];
        StageInput input{.kind = StageInput::Kind::stage,
                         .index = index,
                         .part = part,
                         .dtype = stage.types[part],
                         .shape = stage.shape,
                         .cuts = AxisCuts(stage.shape.size())};
        for (const StageCut& cut : stage.cuts) {
            if (cut.axis) input.cuts[*cut.axis] = cut.id;
        }
        return input;
    }

    std::optional<StageInput> input_for(NodeId id) {
        const Node& node = graph_[id];
        if (node.host) return std::nullopt;
        if (node.kind == NodeKind::input) {
            const SlotId slot = segment_.inputs[input_index(node)].slot;
            const std::size_t index =
                std::ranges::find(program_.arguments, slot) - program_.arguments.begin();
            return argument_input(program_, cuts_, arguments_[index], index);
        }
        if (node.kind == NodeKind::iota && !source_.is_index[id] && has_cut(cuts_.of_node(id))) {
            if (!cuts_.follows_its_cut(id)) return std::nullopt;
            return StageInput{.kind = StageInput::Kind::positions,
                              .shape = cuts_.shape(id),
                              .cuts = cuts_.of_node(id)};
        }
        if (node.kind == NodeKind::result && gathers_chunks(ResultParts(node).whole))
            return stage_input(reducing_stage(ResultParts(node).whole), ResultParts(node).index);
        if (gathers_chunks(id)) return stage_input(reducing_stage(id), 0);
        if (picks(id)) return picked(SliceParts(node));
        return std::nullopt;
    }

    StageInput picked(const SliceParts& slice) {
        std::optional<StageInput> input;
        if (graph_[slice.source].kind == NodeKind::input) input = input_for(slice.source);
        if (!input) {
            if (!plain_stages_.contains(slice.source)) {
                Stage stage = plain_stage(slice.source, {}, {});
                plain_stages_[slice.source] = stages_.size();
                stages_.push_back(std::move(stage));
            }
            input = stage_input(plain_stages_[slice.source], 0);
        }
        const auto number = [&](NodeId id) { return cuts_.number(id).as_int(); };
        input->pick = {slice.axis, number(slice.range.start), number(slice.range.step),
                       number(slice.range.count)};
        input->shape[slice.axis] = number(slice.range.count);
        input->cuts[slice.axis].reset();
        return *input;
    }

    [[nodiscard]] std::vector<Reacher::Along> reach(const Piece& piece, NodeSpan values) const {
        std::vector<Split::Argument> arguments;
        std::vector<std::size_t> places;
        for (const StageInput& input : piece.inputs) {
            places.push_back(arguments.size());
            std::ranges::copy(input.shape, arguments.emplace_back().facts.sizes.begin());
        }
        std::vector<std::size_t> results;
        while (results.size() < values.size()) results.push_back(results.size());
        return Reacher(segment(piece.giving(values)), cuts_, piece.inputs, arguments, places)
            .along_cuts(results);
    }

    Stage plain_stage(NodeId target, Nodes checks, std::span<const StageInput> awaited) {
        checks.push_back(target);
        Piece piece(source_, checks);
        for (const StageInput& input : awaited) {
            piece.add_argument({input.dtype, 0});
            piece.inputs.push_back(input);
        }
        const Nodes value{piece[target]};
        return {.inputs = piece.inputs,
                .cuts = cuts_of_one_result(reach(piece, value)),
                .work = piece.giving(value),
                .types = {graph_[target].dtype},
                .shape = cuts_.shape(target)};
    }

    /// The arrays whose elements a reduction, a scatter or an assertion goes through.
    static Nodes terms_of(const Node& node) {
        if (node.kind == NodeKind::assertion) return {source_of(node)};
        if (node.kind == NodeKind::reduce)
            return {FoldParts(node).arrays.begin(), FoldParts(node).arrays.end()};
        const ScatterParts scatter(node);
        Nodes terms{scatter.values};
        terms.insert(terms.end(), scatter.guard_and_positions.begin(),
                     scatter.guard_and_positions.end());
        return terms;
    }

    std::size_t reducing_stage(NodeId id) {
        if (const auto known = reducing_stages_.find(id); known != reducing_stages_.end())
            return known->second;
        const Node& node = graph_[id];
        const bool is_fold = node.kind == NodeKind::reduce;
        const AxisSpan axes = is_fold ? FoldParts(node).axes : AxisSpan{};
        Nodes terms = terms_of(node);
        Piece piece(source_, node.operands);
        GraphBuilder& g = piece.g;
        g.site = node.site;
        std::vector<stages::Placement> placements;
        for (const std::int64_t axis : axes)
            placements.push_back({g.integer(0), cuts_.shape(terms[0])[axis]});
        for (NodeId& term : terms) term = piece[term];

        Stage stage{.inputs = piece.inputs, .shape = cuts_.shape(id)};
        for (const auto& [cut, term_axes] : reach(piece, terms)) {
            const Slot integer{DType::i64, 0, true};
            const NodeId start = piece.add_argument(integer);
            const NodeId count = piece.add_argument(integer);
            const NodeId whole_start = piece.add_argument(integer);
            const bool is_cropped =
                cut.front > 0 || cut.back > 0 || cut.growth != 0 || cut.least > 1;
            for (std::size_t i = 0; is_cropped && i < terms.size(); ++i) {
                if (const std::optional<int> axis = term_axes[i])
                    terms[i] = g.slice(terms[i], *axis, start, g.integer(1), count);
            }
            stage.cuts.push_back(cut);
            const std::optional<int> axis = term_axes[0];
            if (!is_fold || !axis) continue;
            const auto earlier = std::ranges::lower_bound(axes, *axis) - axes.begin();
            if (std::ranges::count(axes, *axis) > 0) {
                placements[earlier].start = whole_start;
            } else {
                stage.cuts.back().axis = *axis - earlier;
            }
        }
        const Nodes parts = partial_result(piece, node, terms, placements);
        for (const NodeId part : parts) stage.types.push_back(g.dtype(part));
        stage.work = piece.giving(parts);
        stage.combine = combining_program(node, stage);
        stages_.push_back(std::move(stage));
        return reducing_stages_[id] = stages_.size() - 1;
    }

    static Nodes custom_fold(Piece& piece, const Node& node, NodeSpan arrays,
                             const Attributes& axes) {
        const FoldParts fold(node);
        const auto copies = [&](std::initializer_list<NodeSpan> lists) {
            Nodes all;
            for (const NodeSpan list : lists) {
                for (const NodeId id : list) all.push_back(piece[id]);
            }
            return all;
        };
        const NodeId whole =
            piece.g.custom_fold(NodeKind::reduce, axes, arrays, copies({fold.earlier, fold.later}),
                                copies({fold.combined}), copies({fold.identity}));
        Nodes parts;
        for (const NodeId array : arrays)
            parts.push_back(piece.g.result(whole, parts.size(), piece.g.dtype(array)));
        return parts;
    }

    static Nodes partial_result(Piece& piece, const Node& node, const Nodes& terms,
                                std::span<const stages::Placement> placements) {
        GraphBuilder& g = piece.g;
        if (node.kind == NodeKind::assertion) {
            g.assertion(terms[0], node.text);
            return {g.boolean(true)};
        }
        if (node.kind == NodeKind::scatter) {
            const Combiner combiner = ScatterParts(node).combiner;
            NodeId base = piece[source_of(node)];
            if (combiner == Combiner::sum)
                base = g.broadcast(g.number(0, node.dtype), g.shape(base));
            return {g.scatter(base, combiner, terms[0], terms[1], NodeSpan(terms).subspan(2))};
        }
        const FoldParts fold(node);
        const Attributes axes(fold.axes.begin(), fold.axes.end());
        return fold.combiner == Combiner::custom
                   ? custom_fold(piece, node, terms, axes)
                   : stages::partial_result(g, terms[0], fold.combiner, axes, placements);
    }

    Program combining_program(const Node& node, const Stage& stage) {
        const Combiner combiner = node.kind == NodeKind::assertion ? Combiner::minimum
                                  : node.kind == NodeKind::scatter ? ScatterParts(node).combiner
                                                                   : FoldParts(node).combiner;
        const bool is_custom = combiner == Combiner::custom;
        Piece piece(source_,
                    is_custom ? NodeSpan(node.operands).subspan(stage.types.size()) : NodeSpan{});
        if (!piece.inputs.empty())
            refuse(program_.sites, node.site, "reduces with a fn or a start that reads an array");
        piece.g.site = node.site;
        Nodes stacked;
        for (const DType type : stage.types)
            stacked.push_back(piece.add_argument({type, static_cast<int>(stage.shape.size()) + 1}));
        return piece.giving(is_custom ? custom_fold(piece, node, stacked, {0})
                                      : stages::combined(piece.g, combiner, stacked));
    }

    const SegmentedProgram& program_;
    const Segment& segment_;
    const Graph& graph_;
    std::span<const ChunkedArgument> arguments_;
    const Cuts& cuts_;
    stages::Source source_;
    std::vector<Stage> stages_;
    std::map<NodeId, std::size_t> plain_stages_, reducing_stages_;
};

}  // namespace

std::vector<Stage> stages_of(const SegmentedProgram& program,
                             std::span<const ChunkedArgument> arguments) {
    const Cuts cuts(program, arguments);
    if (program.segments.size() > 1) return whole_stages(program, arguments, cuts);
    return Stager(program, arguments, cuts).stages();
}

}  // namespace gk::passes
