// Prints a scheduled kernel as CUDA C++. Which points a thread takes is already in its values, so
// all that is left here is the loop, and how the threads of a team meet.
#include <algorithm>
#include <utility>

#include "compiler/codegen/print.hpp"
#include "compiler/codegen/wrap.hpp"
#include "support/stack.hpp"

namespace gk::codegen {
namespace {

using namespace ir;

class CudaPrinter {
public:
    explicit CudaPrinter(const plan::Launch& launch)
        : launch_(launch),
          kernel_(launch.kernel),
          schedule_(std::get<plan::CudaSchedule>(launch.schedule)),
          p_(launch),
          out_(p_.out),
          index_(name_of(kernel_.index_type)) {}

    std::string print() {
        place_thread();
        if (std::ranges::any_of(kernel_.values, [](const Value& value) {
                return value.kind == ValueKind::loop && value.immediate != 0;
            })) {
            p_.headers.insert("stop.cuh");
            out_.line("int passes = 0;");
        }
        if (kernel_.folds.empty()) {
            print_map();
        } else {
            p_.headers.insert("team.cuh");
            out_.line("using Row = Team<{}, {}, {}>;", schedule_.team_size, schedule_.team_stride,
                      launch_.threads);
            if (kernel_.folds[0].is_scan) {
                print_scan();
            } else {
                print_reductions();
            }
        }
        const std::string cluster =
            schedule_.cluster > 1 ? fmt::format("__cluster_dims__({}, 1, 1) ", schedule_.cluster)
                                  : "";
        const std::string resident =
            schedule_.resident_blocks > 0 ? fmt::format(", {}", schedule_.resident_blocks) : "";
        return wrap(
            launch_, p_,
            fmt::format("__global__ void {}__launch_bounds__({}{}) gk_kernel(const Args{} args)",
                        cluster, launch_.threads, resident, launch_.indirect ? "*" : ""),
            launch_.indirect);
    }

private:
    void place_thread() {
        const bool in_turns =
            std::ranges::count(launch_.arguments, plan::Argument::Kind::first_block,
                               &plan::Argument::kind) > 0;
        std::string block = in_turns ? "first_block + blockIdx.x" : "blockIdx.x";
        if (schedule_.split && schedule_.split->window > 0)
            block = fmt::format("take_ticket(counters, {})", p_.name(schedule_.split->blocks));
        out_.line("const {0} block = {0}({1});", index_, block);
        out_.line("const {0} thread = {0}(threadIdx.x);", index_);
        p_.bind(kernel_.parallel[0], "block");
        p_.bind(kernel_.parallel[1], "thread");
    }

    void open_steps(ValueId count, int unrolled, std::optional<ValuePrinter::Scope>& inside) {
        const std::string steps = p_.name(count);
        out_.line("#pragma unroll {}", unrolled);
        out_.open("for ({} step = 0; step < {}; ++step)", index_, steps);
        inside.emplace(p_);
        p_.bind(kernel_.inner[0], "step");
    }

    /// Prints `body` once, or as the loop over steps with what does not change taken out.
    template <typename Body>
    void each_step(const Pass& pass, Body body) {
        std::optional<ValuePrinter::Scope> inside;
        if (schedule_.steps) {
            p_.hoist(pass.values);
            open_steps(*schedule_.steps, 1, inside);
        }
        const bool is_first_pass = !std::exchange(has_begun_, true);
        if (is_first_pass) fill_stages();
        p_.hoist_loads(pass.values);
        if (is_first_pass) print_prefetches();
        if (!schedule_.stages.empty() &&
            schedule_.stages.back().room + 1 < std::ssize(schedule_.stages))
            out_.line("__syncthreads();");
        body();
        empty_stages(pass);
        if (schedule_.steps) out_.close();
    }

    void print_prefetches() {
        for (const auto& [buffer, tile, share, elements] : schedule_.prefetches) {
            p_.headers.insert("prefetch.cuh");
            out_.line("prefetch_share({}, {});", p_.buffer(buffer),
                      comma_separated(p_.names(std::array{tile, share, elements})));
        }
    }

    void copy_stage(const plan::CudaSchedule::Stage& stage) {
        const auto [to, from] = stage.is_written ? std::pair(stage.real, stage.buffer)
                                                 : std::pair(stage.buffer, stage.real);
        out_.line("copy_stretch<{0}, {1}, {2}>({3} + {5}, {4} + {5}, {6});", stage.capacity,
                  launch_.threads, !stage.is_written, p_.buffer(to), p_.buffer(from),
                  p_.name(stage.first), p_.name(stage.count));
    }

    void fill_stages() {
        if (schedule_.stages.empty()) return;
        p_.headers.insert("stage.cuh");
        if (schedule_.steps) out_.line("__syncthreads();");
        for (std::size_t i = 0; i < schedule_.stages.size(); ++i) {
            const plan::CudaSchedule::Stage& stage = schedule_.stages[i];
            out_.line("auto* const stage{} = stage<{}, {}>({}, {});", i, stage.room_bytes,
                      stage.room, p_.buffer(stage.real), p_.name(stage.first));
            p_.bind_buffer(stage.buffer, fmt::format("stage{}", i));
            if (!stage.is_written) copy_stage(stage);
        }
        if (std::ranges::all_of(schedule_.stages, &plan::CudaSchedule::Stage::is_written)) return;
        out_.line("finish_copies();");
        out_.line("__syncthreads();");
    }

    void empty_stages(const Pass& pass) {
        bool has_waited = false;
        for (const plan::CudaSchedule::Stage& stage : schedule_.stages) {
            if (!stage.is_written ||
                std::ranges::count(pass.sinks, stage.buffer, &Sink::buffer) == 0)
                continue;
            if (!std::exchange(has_waited, true)) out_.line("__syncthreads();");
            copy_stage(stage);
        }
    }

    /// Their work is done only under their guards, which few threads pass.
    void print_rare_sinks(Sink::When when, const std::string& pointer = {}) {
        const std::vector<const Sink*> sinks = p_.sinks(when).sinks;
        for (std::size_t next = 0; next < sinks.size();) {
            const std::optional<ValueId> guard = sinks[next]->guard;
            std::vector<Sink> together;
            std::vector<ValueId> operands;
            for (; next < sinks.size() && sinks[next]->guard == guard; ++next) {
                together.push_back(*sinks[next]);
                together.back().guard.reset();
                std::ranges::copy(operands_of(together.back()), std::back_inserter(operands));
            }
            out_.open("{}", guard ? fmt::format("if ({})", p_.name(*guard)) : "");
            const ValuePrinter::Scope inside(p_);
            p_.hoist(operands);
            for (const Sink& sink : together) p_.print(sink, pointer);
            out_.close();
        }
    }

    void print_map() {
        const Pass pass = p_.sinks(Sink::When::each_point);
        if (schedule_.bins) {
            print_bins(pass);
            return;
        }
        print_rare_sinks(Sink::When::leftover);
        if (schedule_.active) out_.line("if (!{}) return;", p_.name(*schedule_.active));
        each_step(pass, [&] {
            for (const Sink* sink : pass.sinks) p_.print(*sink);
        });
    }

    void print_bins(const Pass& pass) {
        const auto& [count, capacity, tallies] = *schedule_.bins;
        const Sink& sink = *pass.sinks[0];
        const DType type = kernel_.values[sink.values[0]].dtype;
        const bool adds = sink.combiner == Combiner::sum;
        const bool lowers = sink.combiner == Combiner::minimum;
        const std::string empty = literal(adds     ? Scalar::of_int(0, tallies ? DType::u32 : type)
                                          : lowers ? Scalar::highest(type)
                                                   : Scalar::lowest(type));
        const std::string each_bin = fmt::format("for (int bin = threadIdx.x; bin < {}; bin += {})",
                                                 p_.name(count), launch_.threads);
        p_.headers.insert("primitives.cuh");
        out_.line("auto* const bins = shared_array<{}, {}, 0>();", tallies ? "u32" : name_of(type),
                  capacity);
        out_.line("{} bins[bin] = {};", each_bin, empty);
        out_.line("__syncthreads();");
        print_rare_sinks(Sink::When::leftover, "bins");
        each_step(pass, [&] {
            for (const Sink* each : pass.sinks) p_.print(*each, "bins");
        });
        out_.line("__syncthreads();");
        out_.open("{}", each_bin);
        out_.line("if (bins[bin] != {}) scatter_{}({} + bin, {}(bins[bin]));", empty,
                  adds     ? "sum"
                  : lowers ? "minimum"
                           : "maximum",
                  p_.buffer(sink.buffer), name_of(type));
        out_.close();
    }

    [[nodiscard]] Names fields(const std::string& state, std::size_t fold) const {
        Names names;
        for (std::size_t part = 0; part < kernel_.folds[fold].identity.size(); ++part)
            names.push_back(fmt::format("{}.f{}_{}", state, fold, part));
        return names;
    }

    /// A braced list of one of these for each fold of the pass.
    std::string gathered(const Pass& pass, std::vector<ValueId> Fold::* member,
                         std::size_t piece = 0) {
        std::vector<ValueId> values;
        for (const std::size_t index : pass.folds) {
            const Fold& fold = kernel_.folds[index];
            std::ranges::copy(
                std::span(fold.*member).subspan(piece * fold.identity.size(), fold.identity.size()),
                std::back_inserter(values));
        }
        return fmt::format("{{{}}}", comma_separated(p_.names(values)));
    }

    void declare_merge(const Pass& pass, std::size_t stage, std::string_view name,
                       std::vector<ValueId> Fold::* merged) {
        for (const std::size_t fold : pass.folds) p_.hoist(kernel_.folds[fold].*merged);
        out_.open("const auto {0}{1} = [&](State{1} a, State{1} b) -> State{1}", name, stage);
        Names results;
        for (const std::size_t index : pass.folds) {
            const Fold& fold = kernel_.folds[index];
            std::ranges::move(p_.merge(fold, fold.*merged, fields("a", index), fields("b", index)),
                              std::back_inserter(results));
        }
        out_.line("return {{{}}};", comma_separated(results));
        out_.close(";");
    }

    /// The folds of a pass travel together, as whole 32-bit words.
    void declare_state(const Pass& pass, std::size_t stage) {
        out_.open("struct State{}", stage);
        for (const std::size_t fold : pass.folds) {
            const std::vector<ValueId>& parts = kernel_.folds[fold].identity;
            for (std::size_t part = 0; part < parts.size(); ++part) {
                const bool is_narrow = size_of(kernel_.values[parts[part]].dtype) < 4;
                out_.line("{}{} f{}_{};", is_narrow ? "alignas(4) " : "", p_.type_of(parts[part]),
                          fold, part);
            }
        }
        out_.close(";");
        out_.line("const State{0} identity{0}{1};", stage, gathered(pass, &Fold::identity));
        declare_merge(pass, stage, "combine", &Fold::combined);
    }

    std::string split_place() {
        const plan::CudaSchedule::Split& split = *schedule_.split;
        return comma_separated(p_.names(std::array{split.group, split.part, split.parts}));
    }

    void append_leftovers(const Pass& pass, std::size_t stage) {
        std::optional<ValuePrinter::Scope> inside;
        if (schedule_.leftover_steps)
            open_steps(*schedule_.leftover_steps, schedule_.split ? 1 : 2, inside);
        out_.line("state{0} = append{0}(state{0}, {1});", stage, gathered(pass, &Fold::leftover));
        if (inside) out_.close();
    }

    void print_reduction(const Pass& pass, std::size_t stage) {
        declare_state(pass, stage);
        const bool has_leftovers = !kernel_.folds[pass.folds[0]].leftover.empty();
        if (schedule_.steps || has_leftovers) declare_merge(pass, stage, "append", &Fold::appended);
        out_.line("State{0} state{0} = identity{0};", stage);
        each_step(pass, [&] {
            const std::string inputs = gathered(pass, &Fold::inputs);
            out_.line(
                "state{} = {};", stage,
                schedule_.steps ? fmt::format("append{0}(state{0}, {1})", stage, inputs) : inputs);
            for (const Sink* sink : pass.sinks) p_.print(*sink);
        });
        if (has_leftovers) append_leftovers(pass, stage);
        out_.line("state{0} = Row::reduce<{0}>(state{0}, combine{0});", stage);
        if (schedule_.cluster > 1) {
            out_.line("state{0} = reduce_cluster<{1}, {0}>(state{0}, combine{0}, boxes);", stage,
                      schedule_.cluster);
        }
        if (schedule_.split) {
            p_.headers.insert("split.cuh");
            print_rare_sinks(Sink::When::leftover);
            out_.line(
                "if (!reduce_parts<Row>(state0, identity0, combine0, {}, counters, {})) return;",
                p_.buffer(schedule_.split->scratch), split_place());
        }
        for (const std::size_t fold : pass.folds)
            p_.bind_folded(fold, fields(fmt::format("state{}", stage), fold));
    }

    void print_reductions() {
        const std::vector<Pass> passes = p_.passes();
        if (schedule_.cluster > 1) {
            p_.headers.insert("cluster.cuh");
            out_.line("u64* const boxes = join_cluster<{}>();", passes.size());
        }
        for (std::size_t stage = 0; stage < passes.size(); ++stage) {
            const Pass& pass = passes[stage];
            if (!pass.folds.empty()) {
                print_reduction(pass, stage);
                continue;
            }
            each_step(pass, [&] {
                for (const Sink* sink : pass.sinks) p_.print(*sink);
            });
        }
        if (!schedule_.split) print_rare_sinks(Sink::When::leftover);
        print_rare_sinks(Sink::When::per_row);
    }

    void print_scan() {
        const Pass pass = p_.passes()[0];
        const std::size_t pieces = kernel_.folds[0].pieces();
        p_.headers.insert(schedule_.split ? "look_back.cuh" : "scan.cuh");
        declare_state(pass, 0);
        out_.line("State0 carry = identity0;");
        each_step(pass, [&] {
            Names states;
            for (std::size_t piece = 0; piece < pieces; ++piece)
                states.push_back(gathered(pass, &Fold::inputs, piece));
            out_.line("State0 pieces[] = {{{}}};", comma_separated(states));
            out_.line("const auto tile = scan_tile<Row>(pieces, identity0, combine0);");
            if (const auto& split = schedule_.split) {
                out_.line(
                    "carry = look_back<Row, {}, {}>(tile.total, identity0, combine0, {}, {});",
                    split->span, split->window, p_.buffer(split->scratch), split_place());
            }
            out_.line("const State0 before = combine0(carry, tile.before);");
            out_.line("carry = combine0(carry, tile.total);");
            for (std::size_t piece = 0; piece < pieces; ++piece)
                out_.line("const State0 prefix{0} = combine0(before, pieces[{0}]);", piece);
            for (const std::size_t fold : pass.folds) {
                Names prefixes;
                for (std::size_t piece = 0; piece < pieces; ++piece)
                    std::ranges::move(fields(fmt::format("prefix{}", piece), fold),
                                      std::back_inserter(prefixes));
                p_.bind_folded(fold, prefixes);
            }
            for (const Sink* sink : pass.sinks) p_.print(*sink);
            print_rare_sinks(Sink::When::leftover);
        });
    }

    const plan::Launch& launch_;
    const Kernel& kernel_;
    const plan::CudaSchedule& schedule_;
    ValuePrinter p_;
    Writer& out_;
    std::string_view index_;
    bool has_begun_ = false;
};

}  // namespace

std::string print_cuda(const plan::Launch& launch) {
    return with_ample_stack([&] { return CudaPrinter(launch).print(); });
}

}  // namespace gk::codegen
