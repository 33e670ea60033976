// Prints a kernel as C++ loops. The innermost is over `lane`, and is marked for vector
// instructions. A fold keeps an array of states, one for each lane.
#include <algorithm>

#include "compiler/codegen/print.hpp"
#include "compiler/codegen/wrap.hpp"
#include "support/stack.hpp"

namespace gk::codegen {
namespace {

using namespace ir;
using Strips = plan::CpuSchedule::Strips;

/// Along a row, this many states hide the latency of combining.
constexpr int row_lanes = 64;
constexpr int cache_line_bytes = 64;
/// The hardware's own prefetching stops at the end of a page.
constexpr int prefetch_distance = 4096;

class CpuPrinter {
public:
    explicit CpuPrinter(const plan::Launch& launch)
        : launch_(launch),
          kernel_(launch.kernel),
          schedule_(std::get<plan::CpuSchedule>(launch.schedule)),
          p_(launch),
          out_(p_.out),
          scans_(!kernel_.folds.empty() && kernel_.folds[0].is_scan),
          lanes_(!schedule_.lanes_along ? schedule_.rows.width
                 : scans_               ? 1
                                        : row_lanes) {}

    std::string print() {
        p_.headers.insert({"arithmetic.cuh", "stop.cuh"});
        out_.line("StopCheck stop(poll, signal);");
        const std::string parts = schedule_.parts ? p_.name(*schedule_.parts) : "1";
        out_.line("const i64 part = task % {};", parts);
        open_strips(schedule_.rows, kernel_.parallel[0], "row", "task / " + parts,
                    schedule_.downward);
        if (schedule_.lanes_along) p_.bind(kernel_.parallel[1], "i64(0)");
        const std::vector<Pass> passes = p_.passes();
        for (const Pass& pass : passes) {
            if (kernel_.folds.empty()) {
                p_.hoist(pass.values);
                each_lane("row_count", [&] { print_sinks(pass); });
            } else {
                print_pass(pass);
            }
        }
        if (const Pass last = p_.sinks(Sink::When::per_row); !last.sinks.empty()) {
            each_lane(schedule_.lanes_along ? "1" : "row_count", [&] { print_sinks(last); });
        }
        out_.close();
        return wrap(launch_, p_,
                    "void gk_kernel(const Args* args, i64 task, bool (*poll)(const void*), const "
                    "void* signal)",
                    true);
    }

private:
    /// Opens the loop over one range of strips, and declares where each starts and how long it is.
    void open_strips(const Strips& strips, const Axis& outer, std::string_view name,
                     const std::string& range, bool downward = false) {
        const std::string height = p_.name(strips.outer);
        const std::string length = p_.name(strips.length);
        const std::string columns =
            fmt::format("(({} + {}) / {})", length, strips.width - 1, strips.width);
        out_.open(
            "for (i64 {0} = {1} * {2}, end = minimum({0} + {2}, {3} * {4}); {0} < end; ++{0})",
            name, range, p_.name(strips.per_task), height, columns);
        out_.line("const i64 {0}_outer = {0} {1};", name,
                  downward ? "% " + height : "/ " + columns);
        out_.line("const i64 {0}_first = {0} {1} * {2};", name,
                  downward ? "/ " + height : "% " + columns, strips.width);
        out_.line("const i64 {0}_count = minimum<i64>({1} - {0}_first, {2});", name, length,
                  strips.width);
        p_.bind(outer, fmt::format("{}_outer", name));
        out_.line("if (stop.must_stop({}row_count * {})) return;",
                  name == "row" ? "" : "inner_count * ", schedule_.point_weight);
    }

    [[nodiscard]] Names state(std::size_t fold, std::string_view lane) const {
        Names names;
        for (std::size_t part = 0; part < kernel_.folds[fold].identity.size(); ++part)
            names.push_back(fmt::format("state{}_{}[{}]", fold, part, lane));
        return names;
    }

    template <typename Body>
    void each_lane(std::string_view count, Body body) {
        const ValuePrinter::Scope inside(p_);
        if (!schedule_.serial && count != "1") out_.line("#pragma omp simd");
        out_.open("for (i64 lane = 0; lane < {}; ++lane)", count);
        if (!schedule_.lanes_along) {
            p_.bind(kernel_.parallel[1], "(row_first + lane)");
            for (const std::size_t fold : finished_) p_.bind_folded(fold, state(fold, "lane"));
        }
        body();
        out_.close();
    }

    void print_sinks(const Pass& pass) {
        p_.hoist(pass.values);
        for (const Sink* sink : pass.sinks) p_.print(*sink);
    }

    void assign(const Names& targets, const Names& values) {
        out_.open();
        for (std::size_t i = 0; i < values.size(); ++i)
            out_.line("const auto next{} = {};", i, values[i]);
        for (std::size_t i = 0; i < values.size(); ++i) out_.line("{} = next{};", targets[i], i);
        out_.close();
    }

    void merge_into(std::size_t index, std::string_view lane, const Names& later,
                    std::vector<ValueId> Fold::* merged) {
        const Fold& fold = kernel_.folds[index];
        assign(state(index, lane), p_.merge(fold, fold.*merged, state(index, lane), later));
    }

    void clear_states(const Pass& pass, std::string_view count) {
        each_lane(count, [&] {
            for (const std::size_t fold : pass.folds)
                assign(state(fold, "lane"), p_.names(kernel_.folds[fold].identity));
        });
    }

    void print_point(const Pass& pass) {
        const std::string_view lane = lanes_ == 1 ? "0" : "lane";
        for (const std::size_t fold : pass.folds) {
            if (scans_) p_.bind_folded(fold, state(fold, lane));
        }
        print_sinks(pass);
        for (const std::size_t fold : pass.folds)
            merge_into(fold, lane, p_.names(kernel_.folds[fold].inputs), &Fold::appended);
    }

    void print_prefetches() {
        for (const auto& [buffer, offset, bytes] : schedule_.prefetches) {
            const ValuePrinter::Scope inside(p_);
            out_.open("for (i64 lane = 0; lane < batch; lane += {})", cache_line_bytes / bytes);
            p_.bind(kernel_.inner[1], "(inner_first + done + lane)");
            out_.line("__builtin_prefetch(reinterpret_cast<const u8*>({} + {}) + {});",
                      p_.buffer(buffer), p_.name(offset), prefetch_distance);
            out_.close();
        }
    }

    void print_along(const Pass& pass) {
        const bool in_batches = lanes_ > 1 && !pass.folds.empty();
        if (in_batches) {
            out_.open("for (i64 done = 0; done < inner_count; done += {})", lanes_);
            out_.line("const i64 batch = minimum<i64>(inner_count - done, {});", lanes_);
            print_prefetches();
        }
        each_lane(in_batches ? "batch" : "inner_count", [&] {
            p_.bind(kernel_.inner[1],
                    in_batches ? "(inner_first + done + lane)" : "(inner_first + lane)");
            print_point(pass);
        });
        if (in_batches) out_.close();
    }

    /// A lane takes a whole inner strip in one go, and folds its points in order.
    void print_across(const Pass& pass) {
        const auto point_at = [&](const std::string& place) {
            p_.bind(kernel_.inner[1], place);
            print_point(pass);
        };
        const int steps = schedule_.inner.width;
        if (steps == 1) {
            each_lane("row_count", [&] { point_at("i64(0)"); });
            return;
        }
        out_.open("if (inner_count == {})", steps);
        each_lane("row_count", [&] {
            out_.line("#pragma GCC unroll {}", steps);
            out_.open("for (i64 step = 0; step < {}; ++step)", steps);
            point_at("(inner_first + step)");
            out_.close();
        });
        out_.line("continue;");
        out_.close();
        out_.open("for (i64 step = 0; step < inner_count; ++step)");
        each_lane("row_count", [&] { point_at("(inner_first + step)"); });
        out_.close();
    }

    void print_points(const Pass& pass) {
        p_.hoist(pass.values);
        const ValuePrinter::Scope inside(p_);
        open_strips(schedule_.inner, kernel_.inner[0], "inner", "part");
        p_.hoist(pass.values);
        if (schedule_.lanes_along) {
            print_along(pass);
        } else {
            print_across(pass);
        }
        out_.close();
    }

    /// Leaves the states in scratch. Only the last task of these rows goes on, with all combined.
    void combine_parts(const Pass& pass, std::string_view count) {
        const std::string parts = p_.name(*schedule_.parts);
        std::size_t slots = 0;
        for (const Fold& fold : kernel_.folds) slots += fold.identity.size();
        const auto saved = [&](std::size_t fold, std::string_view part) {
            std::size_t slot = 0;
            for (std::size_t earlier = 0; earlier < fold; ++earlier)
                slot += kernel_.folds[earlier].identity.size();
            Names places;
            for (const ValueId value : kernel_.folds[fold].identity) {
                places.push_back(fmt::format(
                    "reinterpret_cast<{}*>({} + ((row * {} + {}) * {} + {}) * {})[lane]",
                    p_.type_of(value), p_.buffer(schedule_.scratch), parts, part, slots, slot++,
                    8 * schedule_.rows.width));
            }
            return places;
        };
        each_lane(count, [&] {
            for (const std::size_t fold : pass.folds)
                assign(saved(fold, "part"), state(fold, "lane"));
        });
        out_.line(
            "if (__atomic_add_fetch(reinterpret_cast<u32*>({}) + row, 1, __ATOMIC_ACQ_REL) < {}) "
            "continue;",
            p_.buffer(schedule_.counters), parts);
        clear_states(pass, count);
        out_.open("for (i64 other = 0; other < {}; ++other)", parts);
        each_lane(count, [&] {
            for (const std::size_t fold : pass.folds)
                merge_into(fold, "lane", saved(fold, "other"), &Fold::combined);
        });
        out_.close();
    }

    void print_pass(const Pass& pass) {
        for (const std::size_t fold : pass.folds) {
            const Names arrays = state(fold, std::to_string(lanes_));
            for (std::size_t part = 0; part < arrays.size(); ++part)
                out_.line("{} {};", p_.type_of(kernel_.folds[fold].identity[part]), arrays[part]);
        }
        if (!pass.folds.empty())
            clear_states(pass, schedule_.lanes_along ? std::to_string(lanes_) : "row_count");
        print_points(pass);
        if (scans_ || pass.folds.empty()) return;
        if (schedule_.lanes_along) {
            out_.open("for (i64 half = {}; half > 0; half /= 2)", lanes_ / 2);
            each_lane("half", [&] {
                for (const std::size_t fold : pass.folds)
                    merge_into(fold, "lane", state(fold, "lane + half"), &Fold::combined);
            });
            out_.close();
        }
        if (schedule_.parts) combine_parts(pass, schedule_.lanes_along ? "1" : "row_count");
        for (const std::size_t fold : pass.folds) {
            if (schedule_.lanes_along) p_.bind_folded(fold, state(fold, "0"));
            finished_.push_back(fold);
        }
    }

    const plan::Launch& launch_;
    const Kernel& kernel_;
    const plan::CpuSchedule& schedule_;
    ValuePrinter p_;
    Writer& out_;
    bool scans_;
    int lanes_;
    std::vector<std::size_t> finished_;  ///< the folds whose passes are over
};

}  // namespace

std::string print_cpu(const plan::Launch& launch) {
    return with_ample_stack([&] { return CpuPrinter(launch).print(); });
}

}  // namespace gk::codegen
