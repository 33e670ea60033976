// The statements of reductions and scans: each thread folds its own points, and then its team, its
// cluster and the other blocks of its row combine their states.
#include <algorithm>
#include <optional>
#include <span>
#include <string_view>

#include "compiler/plan/schedule/cuda/block_writer.hpp"
#include "compiler/program/collectives.hpp"

namespace gk::plan::cuda {
namespace {

using ir::Fold;
using ir::Sink;
using Member = ir::Values Fold::*;

/// The folds of one pass, whose states travel together.
class PassWriter {
public:
    PassWriter(BlockWriter& writer, const Pass& pass)
        : w_(writer),
          schedule_(writer.schedule),
          pass_(pass),
          type_(state_type()),
          identity_(w_.let("identity", gathered(&Fold::identity))),
          combine_(merger("combine", &Fold::combined)) {}

    /// `mailbox` is the pass's own among a cluster's.
    void reduce(std::optional<ArrayId> mailboxes, int mailbox) {
        const Expression state = fold_own_points();
        reduce_team(w_, {schedule_.team, state, combine_});
        if (mailboxes)
            reduce_cluster(w_, {state, combine_, *mailboxes, mailbox, schedule_.team.stride});
        if (schedule_.split) {
            w_.place_rare_sinks(Sink::When::leftover);
            const Expression is_last = reduce_parts(w_, {.team = schedule_.team,
                                                         .state = state,
                                                         .identity = identity_,
                                                         .merger = combine_,
                                                         .share = share(),
                                                         .counters = w_.counters()});
            w_.jump_unless(is_last, program::Jump::leave_routine);
        }
        bind_results({state});
    }

    /// Calls `use` at each step, once the points have their prefixes.
    void scan(const BlockWriter::Body& use) {
        const Expression carry = w_.variable("carry", identity_);
        w_.each_step(pass_, [&] {
            bind_results(scan_tile(carry));
            use();
            w_.place_sinks(pass_);
            w_.place_rare_sinks(Sink::When::leftover);
        });
    }

    /// Takes its points as the scans of the same pass reach them.
    void reduce_beside(PassWriter& scans) {
        const Expression append = merger("append", &Fold::appended);
        const Expression state = w_.variable("state", identity_);
        scans.scan([&] {
            w_.add(program::Assign{state, w_.merge(append, state, gathered(&Fold::inputs))});
            // They count only for the last thread, at the last step.
            if (!fold(pass_.folds[0]).leftover.empty())
                w_.add(
                    program::Assign{state, w_.merge(combine_, state, gathered(&Fold::leftover))});
        });
        reduce_team(w_, {schedule_.team, state, combine_});
        bind_results({state});
    }

private:
    [[nodiscard]] const Fold& fold(std::size_t index) const { return w_.kernel.folds[index]; }

    program::StateId state_type() {
        program::State state;
        for (const std::size_t index : pass_.folds) {
            for (const ir::ValueId part : fold(index).identity)
                state.parts.push_back(w_.kernel.values[part].dtype);
        }
        return w_.state(std::move(state));
    }

    Expression state_of(Expressions parts) {
        return w_.make(program::Type::of(type_), program::MakeState{std::move(parts)});
    }

    /// That member of each fold, as one state.
    Expression gathered(Member member, std::size_t piece = 0) {
        ir::Values values;
        for (const std::size_t index : pass_.folds) {
            const std::size_t parts = fold(index).identity.size();
            std::ranges::copy(std::span(fold(index).*member).subspan(piece * parts, parts),
                              std::back_inserter(values));
        }
        return state_of(w_.place(values));
    }

    /// The parts of a state that belong to one of the folds.
    Expressions parts_of(Expression state, std::size_t wanted) {
        const Expressions all = w_.parts(state);
        auto first = all.begin();
        for (auto index = pass_.folds.begin(); *index != wanted; ++index)
            first += std::ssize(fold(*index).identity);
        return {first, first + std::ssize(fold(wanted).identity)};
    }

    Expression merger(std::string_view name, Member results) {
        for (const std::size_t index : pass_.folds) w_.hoist(fold(index).*results);
        return w_.merger(name, type_, [&](Expression earlier, Expression later) {
            Expressions parts;
            for (const std::size_t index : pass_.folds) {
                const Expressions first = parts_of(earlier, index);
                const Expressions second = parts_of(later, index);
                std::ranges::copy(w_.merged(fold(index), fold(index).*results, first, second),
                                  std::back_inserter(parts));
            }
            return state_of(std::move(parts));
        });
    }

    /// A reduction has one result, and a scan one for each of a thread's pieces.
    void bind_results(const Expressions& states) {
        for (const std::size_t index : pass_.folds) {
            Expressions parts;
            for (const Expression state : states)
                std::ranges::copy(parts_of(state, index), std::back_inserter(parts));
            w_.bind_folded(index, parts);
        }
    }

    program::Share share() {
        const Schedule::Split& split = *schedule_.split;
        const Expressions placed = w_.place(ir::Values{split.group, split.part, split.parts});
        return {w_.array_of(split.scratch), placed[0], placed[1], placed[2]};
    }

    /// Returns the variable that holds their state.
    Expression fold_own_points() {
        const bool has_leftovers = !fold(pass_.folds[0]).leftover.empty();
        std::optional<Expression> append;
        if (schedule_.steps) append = merger("append", &Fold::appended);
        const Expression state = w_.variable("state", identity_);
        const auto add_to_state = [&](Member points, bool follow = true) {
            w_.add(program::Assign{state,
                                   w_.merge(follow ? *append : combine_, state, gathered(points))});
        };
        w_.each_step(pass_, [&] {
            if (schedule_.steps) {
                add_to_state(&Fold::inputs);
            } else {
                w_.add(program::Assign{state, gathered(&Fold::inputs)});
            }
            w_.place_sinks(pass_);
        });
        if (has_leftovers && schedule_.leftover_steps) {
            w_.repeat_steps(*schedule_.leftover_steps, schedule_.leftover_unrolling,
                            [&] { add_to_state(&Fold::leftover); });
        } else if (has_leftovers) {
            add_to_state(&Fold::leftover, /*follow=*/false);
        }
        return state;
    }

    /// Returns all that precedes each of the thread's pieces in its row, and moves `carry` past the
    /// tile.
    Expressions scan_tile(Expression carry) {
        Expressions states;
        for (std::size_t piece = 0; piece < fold(pass_.folds[0]).pieces(); ++piece)
            states.push_back(gathered(&Fold::inputs, piece));
        const ArrayId pieces = w_.declare("pieces", program::Type::of(type_), std::ssize(states));
        const auto offset = [&](std::int64_t piece) { return w_.number(piece, ir::DType::i32); };
        for (std::int64_t piece = 0; piece < std::ssize(states); ++piece)
            w_.add(program::Store{pieces, offset(piece), {states[piece]}});

        const program::Scanned tile =
            scan_team(w_, {.team = schedule_.team,
                           .pieces = pieces,
                           .identity = identity_,
                           .merger = combine_,
                           .counts_flags = counts_flags(w_.kernel) && schedule_.team.stride == 1 &&
                                           schedule_.team.size >= program::warp});
        if (schedule_.split) {
            w_.add(program::Assign{carry, look_back(w_, {.team = schedule_.team,
                                                         .total = tile.total,
                                                         .identity = identity_,
                                                         .merger = combine_,
                                                         .share = share(),
                                                         .span = schedule_.split->span,
                                                         .window = schedule_.split->window})});
        }
        const Expression start = w_.let("start", w_.merge(combine_, carry, tile.before));
        w_.add(program::Assign{carry, w_.merge(combine_, carry, tile.total)});
        for (std::int64_t piece = 0; piece < std::ssize(states); ++piece)
            states[piece] =
                w_.let("prefix", w_.merge(combine_, start, w_.load(pieces, offset(piece))));
        return states;
    }

    BlockWriter& w_;
    const Schedule& schedule_;
    const Pass& pass_;
    program::StateId type_;
    Expression identity_;
    Expression combine_;
};

void write_scans(BlockWriter& writer, Pass scans) {
    Pass reductions;
    const auto reduces = [&](std::size_t index) { return !writer.kernel.folds[index].is_scan; };
    std::ranges::copy_if(scans.folds, std::back_inserter(reductions.folds), reduces);
    std::erase_if(scans.folds, reduces);
    PassWriter scanner(writer, scans);
    if (reductions.folds.empty()) {
        scanner.scan([] {});
        return;
    }
    PassWriter(writer, reductions).reduce_beside(scanner);
    writer.place_rare_sinks(Sink::When::per_row);
}

}  // namespace

bool counts_flags(const ir::Kernel& kernel) {
    const auto is = [&](ir::ValueId id, ir::Op op) {
        return kernel.values[id].kind == ir::ValueKind::apply && kernel.values[id].op == op;
    };
    const auto is_flag = [&](ir::ValueId id) {
        const ir::Value& value = kernel.values[id];
        return is(id, ir::Op::cast) && is_integer(value.dtype) &&
               kernel.values[value.operands[0]].dtype == ir::DType::boolean;
    };
    if (kernel.folds.size() != 1) return false;
    const Fold& fold = kernel.folds[0];
    return fold.combined.size() == 1 && is(fold.combined[0], ir::Op::add) &&
           kernel.values[fold.combined[0]].operands == ir::Values{fold.earlier[0], fold.later[0]} &&
           std::ranges::all_of(fold.inputs, is_flag);
}

void write_folds(BlockWriter& writer) {
    const std::vector<Pass> passes = writer.passes();
    if (writer.kernel.scans()) {
        write_scans(writer, passes[0]);
        return;
    }
    std::optional<ArrayId> mailboxes;
    if (writer.schedule.cluster > 1)
        mailboxes = join_cluster(writer, static_cast<int>(passes.size()));
    for (int number = 0; number < std::ssize(passes); ++number) {
        const Pass& pass = passes[number];
        if (&pass == &passes.back()) writer.last_used = writer.schedule.touched_once;
        if (pass.folds.empty()) {
            // What the pass before it read last is the likeliest to be in the L2 cache still.
            writer.each_step(
                pass, [&] { writer.place_sinks(pass); }, BlockWriter::Direction::backwards);
        } else {
            PassWriter(writer, pass).reduce(mailboxes, number);
        }
    }
    if (!writer.schedule.split) writer.place_rare_sinks(Sink::When::leftover);
    writer.place_rare_sinks(Sink::When::per_row);
}

}  // namespace gk::plan::cuda
