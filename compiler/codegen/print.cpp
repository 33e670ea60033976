// Spells a routine's statements, one for one. The collectives are calls into headers/.
#include "compiler/codegen/print.hpp"

#include <fmt/ranges.h>

#include <array>
#include <set>
#include <variant>

#include "compiler/codegen/dialect.hpp"
#include "compiler/codegen/expression_printer.hpp"
#include "compiler/codegen/group_instruction.hpp"
#include "compiler/codegen/paste.hpp"
#include "compiler/codegen/writer.hpp"
#include "compiler/program/footprint.hpp"
#include "support/setting.hpp"

namespace gk::codegen {
namespace {

using namespace program;

std::string_view header_of(SortStep::Kind kind, Machine machine) {
    using enum SortStep::Kind;
    const bool on_gpu = machine == Machine::gpu;
    switch (kind) {
        case sort_rows: return on_gpu ? "sort_rows.cuh" : "cpu_sort_rows.cuh";
        case count_digits:
        case move_by_digit: return on_gpu ? "radix_sort.cuh" : "cpu_radix_sort.cuh";
        case keep_best: return on_gpu ? "keep_best.cuh" : "cpu_keep_best.cuh";
        case sift_best: return "sift_best.cuh";
        case count_candidates:
        case narrow_candidates: break;
    }
    return on_gpu ? "radix_select.cuh" : "cpu_radix_select.cuh";
}

std::string order_of(const SortStep& s, const std::string& type) {
    const std::uint64_t infinity = is_float(s.element) ? ir::Scalar::highest(s.element).bits : 0;
    return fmt::format("Order<{}, u{}, {}, {:#x}, {}>", type, 8 * size_of(s.element),
                       is_signed(s.element), infinity, s.is_descending);
}

class Printer {
public:
    Printer(const Routine& routine, const std::function<std::string(ir::SiteId)>& directive)
        : routine_(routine),
          directive_(directive),
          dialect_(dialect_of(routine.machine)),
          e_(routine) {}

    std::string print() && {
        print(routine_.body);
        Writer fields;
        Writer head;
        if (directive_) head.directive = directive_(ir::no_site);
        if (!dialect_.opening.empty()) {
            e_.headers.insert("overlap.cuh");
            head.line("{}", dialect_.opening);
        }
        declare_parameters(fields, head);
        declare_states(head);
        declare_shared_memory(head);
        if (e_.headers.contains("stop.cuh")) head.line("{}", dialect_.stop_counter);
        return fmt::format(
            "namespace gk {{\n\n{}{}\nstruct Args {{\n{}}};\n\nextern \"C\" {} {{\n{}{}{}}}\n\n"
            "}}  // namespace gk\n",
            pasted(e_.headers), fmt::join(instructions_, ""), fields.text(),
            dialect_.signature(routine_), head.text(), out_.text(), head.directive);
    }

private:
    [[nodiscard]] const std::string& name(ArrayId array) const { return routine_[array].name; }
    [[nodiscard]] const std::string& name(Expression local) const { return routine_.name(local); }
    std::string type(Expression id) { return e_.type(routine_[id].type); }
    std::string type(ArrayId id) { return e_.type(routine_[id].element); }

    std::string parameter_type(Expression id) { return type(id); }
    std::string parameter_type(ArrayId id) {
        return fmt::format("{}{}*", routine_[id].is_writable ? "" : "const ", type(id));
    }

    /// Each takes 8 bytes of `struct Args`.
    void declare_parameters(Writer& fields, Writer& head) {
        for (const auto& parameter : routine_.parameters) {
            const auto declare = [&](auto id) {
                fields.line("alignas(8) {} {};", parameter_type(id), name(id));
                head.line("const auto {0} = args{1}{0};", name(id),
                          routine_.is_indirect ? "->" : ".");
            };
            std::visit(declare, parameter);
        }
    }

    void declare_states(Writer& head) {
        for (std::size_t i = 0; i < routine_.states.size(); ++i) {
            head.open("struct {}", e_.type(Type::of(static_cast<StateId>(i))));
            int number = 0;
            for (const ir::DType part : routine_.states[i].parts)
                head.line("{}{} part{};", size_of(part) < 4 ? "alignas(4) " : "", e_.type({part}),
                          number++);
            head.close(";");
        }
    }

    void declare_shared_memory(Writer& head) {
        int number = 0;
        for (const auto& buffer : routine_.shared_memory.buffers()) {
            e_.headers.insert("primitives.cuh");
            const Array& array = routine_[buffer.array];
            if (routine_.shared_memory.bytes_at_launch() > 0) {
                head.line("auto* const {} = shared_part<{}, {}, {}>();", name(buffer.array),
                          type(buffer.array), array.count, buffer.offset);
                continue;
            }
            head.line("auto* const {} = shared_array<{}, {}, {}{}>();", name(buffer.array),
                      type(buffer.array), array.count, number++,
                      array.alignment > 0 ? fmt::format(", {}", array.alignment) : "");
        }
    }

    void print(const Block& block) {
        for (const Statement& statement : block) {
            const Setting at(out_.directive, directive_ ? directive_(statement.site) : "");
            std::visit([&](const auto& form) { print(form); }, statement.form);
        }
    }

    void print_body(const Block& body) {
        print(body);
        out_.close();
    }

    void print(const Let& s) {
        const bool varies = std::get<Local>(routine_[s.local].form).is_variable();
        out_.line("{}{} {} = {};", varies ? "" : "const ", type(s.local), name(s.local),
                  e_.text(s.value));
    }

    void print(const Assign& s) { out_.line("{} = {};", name(s.variable), e_.text(s.value)); }

    void print(const Declare& s) {
        out_.line("{} {}[{}];", type(s.array), name(s.array), routine_[s.array].count);
    }

    void print(const View& s) {
        out_.line("auto* const {} = reinterpret_cast<{}*>({});", name(s.array), type(s.array),
                  e_.place(s.bytes, s.offset));
    }

    void print(const Window& s) {
        e_.headers.insert("stage.cuh");
        out_.line("auto* const {} = window({}, {}, {});", name(s.array), name(s.room),
                  name(s.source), e_.text(s.first));
    }

    void print(const Store& s) {
        if (s.values.size() == 1) {
            out_.line("{}[{}] = {};", name(s.array), e_.text(s.offset), e_.text(s.values[0]));
            return;
        }
        const bool rounds = routine_[s.values[0]].type != routine_[s.array].element;
        e_.headers.insert(rounds ? "half_pairs.cuh" : "vector.cuh");
        if (s.is_last_use) {
            e_.headers.insert("last_use.cuh");
            out_.line("store_last({}, {}<{}>({{{}}}));", e_.place(s.array, s.offset),
                      rounds ? "rounded_run_of" : "run_of", e_.type(routine_[s.array].element),
                      e_.list(s.values));
            return;
        }
        out_.line("{}({}, {{{}}});", rounds ? "store_rounded" : "store_run",
                  e_.place(s.array, s.offset), e_.list(s.values));
    }

    void print(const Scatter& s) {
        e_.headers.insert("scatter.cuh");
        const auto merge_into = [&](ArrayId array, const std::string& place) {
            const bool is_shared = routine_[array].kind == Array::Kind::shared;
            out_.line("scatter_{}{}({}, {});",
                      is_shared && s.combiner == ir::Combiner::sum ? "shared_" : "", combiner_of(s),
                      place, e_.text(s.value));
        };
        if (!s.cache) {
            merge_into(s.array, e_.place(s.array, s.offset));
            return;
        }
        out_.open("if (const int own = claim<{}>({}, {}); own >= 0)",
                  routine_[s.cache->owners].count, name(s.cache->owners), e_.text(s.offset));
        merge_into(s.cache->values, name(s.cache->values) + " + own");
        out_.close();
        out_.open("else");
        merge_into(s.array, e_.place(s.array, s.offset));
        out_.close();
    }

    void print(const ReportFault& s) { out_.line("report({}, 0, 0);", e_.fault(s.site)); }

    void print(const If& s) {
        out_.open("if ({})", e_.text(s.condition));
        print_body(s.body);
    }

    void print(const For& s) {
        if (s.advice.unroll > 0) out_.line("{} {}", dialect_.unroll, s.advice.unroll);
        if (s.advice.in_vectors) out_.line("#pragma omp simd");
        out_.open("for ({0} {1} = {2}; {1} < {3}; {1} += {4})", type(s.counter), name(s.counter),
                  e_.text(s.first), e_.operand(s.end), s.step);
        print_body(s.body);
    }

    void print(const While& s) {
        out_.open("while ({})", e_.text(s.condition));
        print_body(s.body);
    }

    void print(Jump jump) { out_.line("{};", keyword_of(jump)); }

    void print(const DefineMerger& s) {
        out_.open("const auto {0} = [&]({1} {2}, {1} {3}) -> {1}", name(s.merger), type(s.merger),
                  name(s.earlier), name(s.later));
        print(s.body);
        out_.line("return {};", e_.text(s.result));
        out_.close(";");
    }

    void print(const Barrier& /*s*/) { out_.line("__syncthreads();"); }

    void print(const Copy& s) {
        out_.line("copy_stretch<{}, {}, {}>({}, {}, {});", s.capacity, routine_.threads,
                  routine_[s.to].kind == Array::Kind::window, e_.place(s.to, s.first),
                  e_.place(s.from, s.first), e_.text(s.count));
    }

    void print(const AwaitCopies& /*s*/) {
        e_.headers.insert("primitives.cuh");
        out_.line("finish_copies();");
    }

    void print(const PrefetchShare& s) {
        e_.headers.insert("prefetch.cuh");
        out_.line("prefetch_share({}, {});", name(s.array),
                  e_.list(std::array{s.tile, s.share, s.elements}));
    }

    [[nodiscard]] std::string team(Team team) const {
        return fmt::format("Team<{}, {}, {}>", team.size, team.stride, routine_.threads);
    }

    std::string share(const Share& s) {
        return fmt::format("{}, {}", name(s.scratch),
                           e_.list(std::array{s.group, s.part, s.parts}));
    }

    /// As further arguments, each after a comma.
    [[nodiscard]] std::string buffers(const std::vector<ArrayId>& shared) const {
        std::string text;
        for (const ArrayId buffer : shared) text += ", " + name(buffer);
        return text;
    }

    void print(const ReduceTeam& s) {
        e_.headers.insert("team.cuh");
        out_.line("{0} = {1}::reduce({0}, {2}{3});", name(s.state), team(s.team), name(s.merger),
                  buffers(s.shared));
    }

    void print(const JoinCluster& s) {
        e_.headers.insert("cluster.cuh");
        out_.line("join_cluster<{}>({});", routine_[s.mailboxes].count, name(s.mailboxes));
    }

    void print(const ReduceCluster& s) {
        out_.line("{0} = reduce_cluster<{1}, {2}, {3}>({0}, {4}, {5}{6});", name(s.state),
                  routine_.cluster, s.rows, s.mailbox, name(s.merger), name(s.mailboxes),
                  buffers(s.shared));
    }

    void print(const ReduceParts& s) {
        e_.headers.insert("split.cuh");
        out_.line("const bool {} = reduce_parts<{}>({}, {}, {}{});", name(s.is_last), team(s.team),
                  e_.list(std::array{s.state, s.identity, s.merger}), name(s.counters),
                  share(s.share), buffers(s.shared));
    }

    void print(const ScanTeam& s) {
        e_.headers.insert("scan.cuh");
        out_.line("const auto [{}, {}] = scan_tile<{}{}>({}, {}{});", name(s.before), name(s.total),
                  team(s.team), s.counts_flags ? ", true" : "", name(s.pieces),
                  e_.list(std::array{s.identity, s.merger}), buffers(s.shared));
    }

    void print(const LookBack& s) {
        e_.headers.insert("look_back.cuh");
        out_.line("const {} {} = look_back<{}, {}, {}>({}, {}{});", type(s.before), name(s.before),
                  team(s.team), s.span, s.window,
                  e_.list(std::array{s.total, s.identity, s.merger}), share(s.share),
                  buffers(s.shared));
    }

    void print(const TakeTicket& s) {
        e_.headers.insert("look_back.cuh");
        out_.line("const u32 {} = take_ticket({}, {}{});", name(s.ticket), name(s.counters),
                  e_.text(s.blocks), buffers(s.shared));
    }

    void print(const CopyRun& s) {
        out_.line("copy_run<{}, {}>({}, {}, {});", s.bytes, s.is_kept_near,
                  e_.place(s.to, s.to_offset), e_.place(s.from, s.from_offset),
                  e_.text(s.is_wanted));
    }

    void print(const CloseBatch& /*s*/) {
        e_.headers.insert("tile_copy.cuh");
        out_.line("close_batch();");
    }

    void print(const AwaitBatches& s) {
        out_.line("await_batches<{}>();", s.pending);
        if (s.reader == MatrixUnit::group) out_.line("show_to_groups();");
    }

    std::string tile(ArrayId array, const TileLayout& layout) {
        return fmt::format("Tile<{}, {}, {}, {}>{{{}}}", type(array), layout.side, layout.depth,
                           layout.runs_across, name(array));
    }

    void print(const MultiplyTiles& s) {
        constexpr std::array headers{"thread_product.cuh", "warp_product.cuh", "group_product.cuh"};
        e_.headers.insert(headers.at(static_cast<std::size_t>(s.unit)));
        const bool by_group = s.unit == MatrixUnit::group;
        if (by_group) instructions_.insert(group_instruction(s));
        const std::string left = s.left_layout ? tile(s.left, *s.left_layout)
                                               : fmt::format("Fragments<{}, {}>{{{}}}",
                                                             type(s.left), s.terms, name(s.left));
        out_.line("{}<{}, {}, {}{}>({}, {}, {}, {});", name_of(s.unit), routine_.threads, s.slabs,
                  s.terms, by_group ? fmt::format(", {}", s.starts) : "", name(s.sums), left,
                  tile(s.right, s.right_layout), e_.text(s.first));
    }

    void print(const AwaitProducts& s) {
        out_.line("await_products<{}>({});", s.pending, name(s.sums));
    }

    void print(const MultiplyPacked& s) {
        e_.headers.insert("packed_product.cuh");
        const PackedLayout& layout = s.layout;
        out_.line("PackedProduct<{}, {}, {}, {}, {}, {}, {}>::add({}, {}, {}, {}, {}, {}, {});",
                  type(s.left), layout.columns, layout.pitch(), layout.left_row_step(),
                  layout.left_term_step(), layout.run, layout.squares_differences, name(s.totals),
                  name(s.left), name(s.right), e_.text(s.rows), e_.text(s.columns),
                  e_.text(s.terms), e_.text(s.is_first));
    }

    void print(const SortStep& s) {
        e_.headers.insert(header_of(s.kind, routine_.machine));
        out_.open("const auto read = [&]({0} {1}, {0} {2})", type(s.row), name(s.row),
                  name(s.place));
        print(s.reader);
        out_.line("return {};", e_.text(s.key));
        out_.close(";");
        Names numbers;
        for (const auto& number : s.numbers) numbers.push_back(std::to_string(number.second));
        Names arrays;
        for (const std::optional<ArrayId>& array : s.arrays)
            arrays.push_back(array ? name(*array) : "Absent{}");
        out_.line("{}<{}, {}>(read, {}, {});", name_of(s.kind), order_of(s, e_.type({s.element})),
                  comma_separated(numbers), e_.list(s.operands), comma_separated(arrays));
    }

    void print(const PrefetchLine& s) {
        out_.line("__builtin_prefetch(reinterpret_cast<const u8*>({}) + {});",
                  e_.place(s.array, s.offset), s.bytes_ahead);
    }

    void print(const Arrive& s) {
        out_.line("const u32 {} = __atomic_add_fetch({}, 1, __ATOMIC_ACQ_REL);", name(s.arrivals),
                  e_.place(s.counters, s.offset));
    }

    const Routine& routine_;
    const std::function<std::string(ir::SiteId)>& directive_;
    const Dialect& dialect_;
    ExpressionPrinter e_;
    Writer out_;
    std::set<std::string> instructions_;  ///< definitions that follow the headers
};

}  // namespace

std::string print(const Routine& routine, const std::function<std::string(ir::SiteId)>& directive) {
    return Printer(routine, directive).print();
}

}  // namespace gk::codegen
