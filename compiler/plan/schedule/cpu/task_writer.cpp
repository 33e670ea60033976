#include "compiler/plan/schedule/cpu/task_writer.hpp"

#include <functional>
#include <map>
#include <string>

#include "compiler/plan/schedule/placer.hpp"

namespace gk::plan::cpu {
namespace {

using ir::DType;
using ir::Fold;
using ir::Op;
using program::Jump;
using enum program::Count::Op;

class TaskWriter {
public:
    TaskWriter(const ir::Kernel& kernel, const Strips& strips, const Tasks& tasks,
               const Launch& launch, const Target& target)
        : p_(kernel, launch, target),
          kernel_(kernel),
          strips_(strips),
          tasks_(tasks),
          scans_(kernel.scans()),
          states_along_(scans_ ? 1 : tuning.along.states) {}

    program::Routine write() && {
        const Expression task = p_.coordinate(program::Coordinate::block);
        parts_ = tasks_.split ? p_.place(tasks_.split->parts) : number(1);
        part_ = p_.let("part", p_.count(task, modulo, parts_));
        const Nest rows{"row", tasks_.rows, kernel_.parallel[0], strips_.row_width,
                        strips_.downward};
        each_strip(rows, p_.count(task, divide, parts_), [&](const Strip& strip) {
            row_ = strip;
            heed_stop(row_.count);
            write_rows();
        });
        return p_.finish();
    }

private:
    using LaneBody = std::function<void(Expression lane)>;

    struct Nest {
        std::string name;
        Tasks::Range range;
        ir::Axis outer;
        int width = 1;
        bool downward = false;
    };

    struct Strip {
        Expression number{}, first{}, count{};
    };

    Expression number(std::int64_t value) { return p_.number(value, DType::i64); }
    Expression plus(Expression a, Expression b) { return p_.count(a, add, b); }
    Expression times(Expression a, Expression b) { return p_.count(a, multiply, b); }
    /// How many points are left of `length` from `first` on, up to `most`.
    Expression rest(Expression length, Expression first, int most) {
        return p_.apply(Op::minimum, {p_.count(length, subtract, first), number(most)});
    }

    /// Loops over share number `share` of the strips, with the outer axis bound.
    void each_strip(const Nest& nest, Expression share,
                    const std::function<void(const Strip&)>& body) {
        const Expression height = p_.place(nest.range.outer);
        const Expression length = p_.place(nest.range.length);
        const Expression per_task = p_.place(nest.range.per_task);
        const Expression width = number(nest.width);
        const Expression columns = p_.count(plus(length, number(nest.width - 1)), divide, width);
        const Expression first = p_.let(nest.name + "_begin", times(share, per_task));
        const Expression end =
            p_.let(nest.name + "_end",
                   p_.apply(Op::minimum, {plus(first, per_task), times(height, columns)}));
        p_.repeat(nest.name, {.first = first, .end = end}, [&](Expression strip) {
            const Expression line =
                nest.downward ? p_.count(strip, modulo, height) : p_.count(strip, divide, columns);
            const Expression column =
                nest.downward ? p_.count(strip, divide, height) : p_.count(strip, modulo, columns);
            p_.bind(nest.outer, p_.let(nest.name + "_outer", line));
            const Expression start = p_.let(nest.name + "_first", times(column, width));
            body({strip, start, p_.let(nest.name + "_count", rest(length, start, nest.width))});
        });
    }

    void heed_stop(Expression points) {
        const program::MustStop must_stop{times(points, number(tasks_.point_weight))};
        p_.jump_if(p_.make({DType::boolean}, must_stop), Jump::leave_routine);
    }

    /// Across rows, each lane has its row's coordinate and the results of its finished folds.
    void each_lane(Expression count, const LaneBody& body) {
        const bool in_vectors = !strips_.serial && !p_.routine.is(count, 1);
        p_.repeat("lane", count, {.in_vectors = in_vectors}, [&](Expression lane) {
            if (!strips_.lanes_along) {
                p_.bind(kernel_.parallel[1], plus(row_.first, lane));
                for (const std::size_t fold : finished_) p_.bind_folded(fold, state(fold, lane));
            }
            body(lane);
        });
    }

    /// The same for points from `first` on along that axis, which it binds. Those at the edges come
    /// last, one by one.
    void each_point(const ir::Axis& axis, Expression first, Expression count,
                    const LaneBody& body) {
        const auto point = [&](Expression lane) {
            p_.bind(axis, plus(first, lane));
            body(lane);
        };
        if (!tasks_.interior) {
            each_lane(count, point);
            return;
        }
        const Tasks::Interior& interior = *tasks_.interior;
        const auto lane_of = [&](ir::ValueId coordinate, Expression least) {
            const Expression lane = p_.count(p_.place(coordinate), subtract, first);
            return p_.apply(Op::minimum, {p_.apply(Op::maximum, {lane, least}), count});
        };
        const Expression start = p_.let("inside", lane_of(interior.first, number(0)));
        const Expression end = p_.let("outside", lane_of(interior.end, start));
        p_.repeat("lane", {.first = start, .end = end, .advice = {.in_vectors = true}},
                  [&](Expression lane) {
                      p_.bind(axis, plus(first, lane));
                      for (const ir::ValueId id : interior.confined)
                          p_.bind_given(id, p_.place(kernel_.values[id].operands[0]));
                      body(lane);
                  });
        const Expression skipped = p_.let("skipped", p_.count(end, subtract, start));
        p_.repeat("edge", p_.count(count, subtract, skipped), {}, [&](Expression edge) {
            const program::Apply lane{
                Op::select, {p_.apply(Op::less, {edge, start}), edge, plus(edge, skipped)}};
            point(p_.let("lane", p_.make({DType::i64}, lane)));
        });
    }

    void each_row(const LaneBody& body) {
        each_lane(strips_.lanes_along ? number(1) : row_.count, body);
    }

    void write_sinks(const Pass& pass) {
        p_.hoist(pass.values);
        p_.place_sinks(pass);
    }

    void write_rows() {
        if (strips_.lanes_along) p_.bind(kernel_.parallel[1], number(0));
        for (const Pass& pass : p_.passes()) {
            if (kernel_.folds.empty()) {
                p_.hoist(pass.values);
                each_point(kernel_.parallel[1], row_.first, row_.count,
                           [&](Expression /*lane*/) { write_sinks(pass); });
            } else {
                write_pass(pass);
            }
        }
        if (const Pass last = p_.sinks(ir::Sink::When::per_row); !last.sinks.empty())
            each_row([&](Expression /*lane*/) { write_sinks(last); });
    }

    // States. Each part of one is in an array of its own.

    Expressions load(const std::vector<ArrayId>& arrays, Expression lane) {
        Expressions parts;
        for (const ArrayId array : arrays) parts.push_back(p_.load(array, lane));
        return parts;
    }

    Expressions state(std::size_t fold, Expression lane) { return load(states_.at(fold), lane); }

    /// A part may be computed from another, so all are read before any is written.
    void store(const std::vector<ArrayId>& arrays, Expression lane, Expressions parts) {
        for (Expression& part : parts) part = p_.let("next", part);
        for (std::size_t i = 0; i < parts.size(); ++i)
            p_.add(program::Store{arrays[i], lane, {parts[i]}});
    }

    void merge_into(std::size_t index, Expression lane, const Expressions& later,
                    ir::Values Fold::* results) {
        const Fold& fold = kernel_.folds[index];
        store(states_.at(index), lane, p_.merged(fold, fold.*results, state(index, lane), later));
    }

    void clear_states(const Pass& pass, Expression lane) {
        for (const std::size_t fold : pass.folds)
            store(states_.at(fold), lane, p_.place(kernel_.folds[fold].identity));
    }

    // One pass over the rows.

    void write_point(const Pass& pass, Expression coordinate, Expression lane) {
        p_.bind(kernel_.inner[1], coordinate);
        write_point(pass, lane);
    }

    void write_point(const Pass& pass, Expression lane) {
        for (const std::size_t fold : pass.folds) {
            if (scans_) p_.bind_folded(fold, state(fold, lane));
        }
        write_sinks(pass);
        for (const std::size_t fold : pass.folds)
            merge_into(fold, lane, p_.place(kernel_.folds[fold].inputs), &Fold::appended);
    }

    void prefetch(Expression first, Expression count) {
        for (const Tasks::Prefetch& ahead : tasks_.prefetches) {
            const program::For lines{
                .first = number(0), .end = count, .step = cache_line_bytes / ahead.bytes};
            p_.repeat("point", lines, [&](Expression point) {
                p_.bind(kernel_.inner[1], plus(first, point));
                p_.add(program::PrefetchLine{p_.array_of(ahead.buffer), p_.place(ahead.offset),
                                             tuning.along.prefetch_distance});
            });
        }
    }

    /// A reduction takes its strip in batches, with a point for each of its states.
    void write_along(const Pass& pass, const Strip& inner) {
        if (states_along_ == 1 || pass.folds.empty()) {
            each_point(kernel_.inner[1], inner.first, inner.count,
                       [&](Expression /*lane*/) { write_point(pass, number(0)); });
            return;
        }
        const program::For batches{.first = number(0), .end = inner.count, .step = states_along_};
        p_.repeat("done", batches, [&](Expression done) {
            const Expression first = plus(inner.first, done);
            const Expression batch = p_.let("batch", rest(inner.count, done, states_along_));
            prefetch(first, batch);
            each_point(kernel_.inner[1], first, batch,
                       [&](Expression lane) { write_point(pass, lane); });
        });
    }

    /// A lane takes a whole inner strip in one go, and folds its points in order.
    void write_across(const Pass& pass, const Strip& inner) {
        const int steps = strips_.inner_width;
        if (steps == 1) {
            each_row([&](Expression lane) { write_point(pass, number(0), lane); });
            return;
        }
        p_.when(p_.apply(Op::equal, {inner.count, number(steps)}), [&] {
            each_row([&](Expression lane) {
                p_.repeat("step", number(steps), {.unroll = steps}, [&](Expression step) {
                    write_point(pass, plus(inner.first, step), lane);
                });
            });
            p_.add(Jump::next_pass);
        });
        p_.repeat("step", inner.count, {}, [&](Expression step) {
            each_row([&](Expression lane) { write_point(pass, plus(inner.first, step), lane); });
        });
    }

    /// Leaves the combined state of all lanes in the first.
    void combine_lanes(const Pass& pass) {
        const Expression half = p_.variable("half", number(states_along_ / 2));
        p_.repeat_while(p_.apply(Op::greater, {half, number(0)}), [&] {
            each_lane(half, [&](Expression lane) {
                for (const std::size_t fold : pass.folds)
                    merge_into(fold, lane, state(fold, plus(lane, half)), &Fold::combined);
            });
            p_.add(program::Assign{half, p_.count(half, divide, number(2))});
        });
    }

    /// Where the task that has that part of these rows leaves the fold's states.
    std::vector<ArrayId> saved(std::size_t fold, Expression part) {
        std::int64_t all = 0;
        std::int64_t earlier = 0;
        for (std::size_t other = 0; other < kernel_.folds.size(); ++other) {
            if (other == fold) earlier = all;
            all += std::ssize(kernel_.folds[other].identity);
        }
        const Expression first = times(plus(times(row_.number, parts_), part), number(all));
        const Expression bytes = number(Tasks::Split::part_bytes * strips_.row_width);
        std::vector<ArrayId> views;
        for (const ir::ValueId value : kernel_.folds[fold].identity) {
            views.push_back(p_.view("saved", kernel_.values[value].dtype,
                                    p_.array_of(tasks_.split->scratch),
                                    times(plus(first, number(earlier++)), bytes)));
        }
        return views;
    }

    /// Leaves the states in scratch. Only the last task of these rows goes on, with all combined.
    void combine_parts(const Pass& pass) {
        each_row([&](Expression lane) {
            for (const std::size_t fold : pass.folds)
                store(saved(fold, part_), lane, state(fold, lane));
        });
        const ArrayId counters =
            p_.view("counters", DType::u32, p_.array_of(tasks_.split->counters), number(0));
        const Expression arrivals = p_.local("arrivals", {DType::u32});
        p_.add(program::Arrive{arrivals, counters, row_.number});
        p_.jump_if(p_.apply(Op::less, {p_.cast(arrivals, DType::i64), parts_}), Jump::next_pass);
        each_row([&](Expression lane) { clear_states(pass, lane); });
        p_.repeat("other", parts_, {}, [&](Expression other) {
            each_row([&](Expression lane) {
                for (const std::size_t fold : pass.folds)
                    merge_into(fold, lane, load(saved(fold, other), lane), &Fold::combined);
            });
        });
    }

    void write_pass(const Pass& pass) {
        const int lanes = strips_.lanes_along ? states_along_ : strips_.row_width;
        for (const std::size_t fold : pass.folds) {
            for (const ir::ValueId part : kernel_.folds[fold].identity)
                states_[fold].push_back(p_.declare("state", {kernel_.values[part].dtype}, lanes));
        }
        if (!pass.folds.empty()) {
            each_lane(strips_.lanes_along ? number(lanes) : row_.count,
                      [&](Expression lane) { clear_states(pass, lane); });
        }
        p_.hoist(pass.values);
        const Nest points{"inner", tasks_.inner, kernel_.inner[0], strips_.inner_width};
        each_strip(points, part_, [&](const Strip& inner) {
            heed_stop(times(inner.count, row_.count));
            p_.hoist(pass.values);
            if (strips_.lanes_along) {
                write_along(pass, inner);
            } else {
                write_across(pass, inner);
            }
        });
        if (scans_ || pass.folds.empty()) return;
        if (strips_.lanes_along) combine_lanes(pass);
        if (tasks_.split) combine_parts(pass);
        for (const std::size_t fold : pass.folds) {
            if (strips_.lanes_along) p_.bind_folded(fold, state(fold, number(0)));
            finished_.push_back(fold);
        }
    }

    Placer p_;
    const ir::Kernel& kernel_;
    const Strips& strips_;
    const Tasks& tasks_;
    bool scans_;
    int states_along_;
    Expression parts_{}, part_{};  ///< of each row, and which is this task's
    Strip row_;
    std::map<std::size_t, std::vector<ArrayId>> states_;  ///< by fold
    std::vector<std::size_t> finished_;                   ///< the folds whose passes are over
};

}  // namespace

program::Routine write_task(const ir::Kernel& kernel, const Strips& strips, const Tasks& tasks,
                            const Launch& launch, const Target& target) {
    return TaskWriter(kernel, strips, tasks, launch, target).write();
}

}  // namespace gk::plan::cpu
