#include "compiler/program/footprint.hpp"

#include <array>
#include <stdexcept>

namespace gk::program {
namespace {

using enum Footprint::Use;

Footprint collective(Footprint own, const std::vector<ArrayId>& shared = {},
                     std::optional<Team> team = {}) {
    own.only_on = Machine::gpu;
    own.is_collective = true;
    for (const ArrayId buffer : shared) own.arrays.emplace_back(buffer, named);
    if (team)
        own.numbers.insert(own.numbers.end(), {{"team", team->size}, {"stride", team->stride}});
    return own;
}

Footprint of(const Let& s) { return {.name = "let", .operands = {s.value}, .defined = {s.local}}; }

Footprint of(const Assign& s) {
    return {.name = "assign", .operands = {s.variable, s.value}, .assigned = s.variable};
}

Footprint of(const Declare& s) { return {.name = "declare", .defined_array = s.array}; }

Footprint of(const View& s) { return {"view", {s.offset}, {{s.bytes, written}}, {}, s.array}; }

Footprint of(const Window& s) {
    Footprint own{"window", {s.first}, {{s.room, named}, {s.source, named}}, {}, s.array};
    own.only_on = Machine::gpu;
    return own;
}

Footprint of(const Store& s) {
    Footprint own{"store", s.values, {{s.array, written}}};
    own.operands.insert(own.operands.begin(), s.offset);
    return own;
}

Footprint of(const Scatter& s) {
    Footprint own{"scatter", {s.offset, s.value}, {{s.array, merged}}};
    if (s.cache)
        own.arrays.insert(own.arrays.end(), {{s.cache->owners, merged}, {s.cache->values, merged}});
    return own;
}

Footprint of(const ReportFault& s) {
    return {.name = "report_fault", .numbers = {{"site", s.site}}};
}

Footprint of(const If& s) { return {.name = "if", .operands = {s.condition}, .body = &s.body}; }

Footprint of(const For& s) {
    return {.name = "for", .operands = {s.first, s.end}, .defined = {s.counter}, .body = &s.body};
}

Footprint of(const While& s) {
    return {.name = "while", .operands = {s.condition}, .body = &s.body};
}

Footprint of(Jump jump) { return {keyword_of(jump)}; }

Footprint of(const DefineMerger& s) {
    return {.name = "merger", .defined = {s.earlier, s.later}, .body = &s.body};
}

Footprint of(const Barrier& /*s*/) { return collective({"barrier"}); }

Footprint of(const Copy& s) {
    return collective({.name = "copy",
                       .operands = {s.first, s.count},
                       .arrays = {{s.to, copied_to}, {s.from, read}},
                       .numbers = {{"capacity", s.capacity}}});
}

Footprint of(const AwaitCopies& /*s*/) { return collective({"await_copies"}); }

Footprint of(const PrefetchShare& s) {
    return {.name = "prefetch_share",
            .operands = {s.tile, s.share, s.elements},
            .arrays = {{s.array, named}},
            .only_on = Machine::gpu};
}

Footprint of(const ReduceTeam& s) {
    return collective({.name = "reduce_team", .operands = {s.state, s.merger}, .assigned = s.state},
                      s.shared, s.team);
}

Footprint of(const JoinCluster& s) { return collective({"join_cluster"}, {s.mailboxes}); }

Footprint of(const ReduceCluster& s) {
    return collective({.name = "reduce_cluster",
                       .operands = {s.state, s.merger},
                       .arrays = {{s.mailboxes, named}},
                       .assigned = s.state,
                       .numbers = {{"mailbox", s.mailbox}, {"rows", s.rows}}},
                      s.shared);
}

Footprint of(const ReduceParts& s) {
    return collective(
        {.name = "reduce_parts",
         .operands = {s.state, s.identity, s.merger, s.share.group, s.share.part, s.share.parts},
         .arrays = {{s.share.scratch, written}, {s.counters, merged}},
         .defined = {s.is_last},
         .assigned = s.state,
         .defines_alike = true},
        s.shared, s.team);
}

Footprint of(const ScanTeam& s) {
    return collective(
        {"scan_team", {s.identity, s.merger}, {{s.pieces, written}}, {s.before, s.total}}, s.shared,
        s.team);
}

Footprint of(const LookBack& s) {
    return collective(
        {.name = "look_back",
         .operands = {s.total, s.identity, s.merger, s.share.group, s.share.part, s.share.parts},
         .arrays = {{s.share.scratch, written}},
         .defined = {s.before},
         .numbers = {{"span", s.span}, {"window", s.window}}},
        s.shared, s.team);
}

Footprint of(const TakeTicket& s) {
    return collective({.name = "take_ticket",
                       .operands = {s.blocks},
                       .arrays = {{s.counters, merged}},
                       .defined = {s.ticket},
                       .defines_alike = true},
                      s.shared);
}

Footprint of(const CopyRun& s) {
    return {.name = "copy_run",
            .operands = {s.to_offset, s.from_offset, s.is_wanted},
            .arrays = {{s.to, copied_to}, {s.from, read}},
            .only_on = Machine::gpu};
}

Footprint of(const CloseBatch& /*s*/) { return collective({"close_batch"}); }

Footprint of(const AwaitBatches& s) {
    return collective({.name = "await_batches", .numbers = {{"pending", s.pending}}});
}

Footprint of(const MultiplyTiles& s) {
    return collective({.name = name_of(s.unit),
                       .operands = {s.first},
                       .arrays = {{s.sums, written}, {s.left, read}, {s.right, read}},
                       .numbers = {{"terms", s.terms}, {"starts", s.starts}}});
}

Footprint of(const AwaitProducts& s) {
    return collective({.name = "await_products",
                       .arrays = {{s.sums, written}},
                       .numbers = {{"pending", s.pending}}});
}

Footprint of(const SortStep& s) {
    Footprint own{.name = name_of(s.kind),
                  .operands = s.operands,
                  .defined = {s.row, s.place},
                  .numbers = s.numbers,
                  .body = &s.reader,
                  .is_collective = true};
    for (const std::optional<ArrayId>& array : s.arrays) {
        if (array) own.arrays.emplace_back(*array, named);
    }
    return own;
}

Footprint of(const PrefetchLine& s) {
    return {.name = "prefetch_line",
            .operands = {s.offset},
            .arrays = {{s.array, named}},
            .numbers = {{"bytes_ahead", s.bytes_ahead}},
            .only_on = Machine::cpu};
}

Footprint of(const MultiplyPacked& s) {
    return {.name = "multiply_packed",
            .operands = {s.rows, s.columns, s.terms, s.is_first},
            .arrays = {{s.totals, written}, {s.left, written}, {s.right, written}},
            .only_on = Machine::cpu};
}

Footprint of(const Arrive& s) {
    return {.name = "arrive",
            .operands = {s.offset},
            .arrays = {{s.counters, merged}},
            .defined = {s.arrivals},
            .only_on = Machine::cpu};
}

}  // namespace

Footprint footprint(const Statement& statement) {
    return std::visit([](const auto& form) { return of(form); }, statement.form);
}

std::string_view keyword_of(Jump jump) {
    constexpr std::array keywords{"break", "continue", "return"};
    return keywords.at(static_cast<std::size_t>(jump));
}

std::string_view name_of(MatrixUnit unit) {
    constexpr std::array names{"multiply_by_threads", "multiply_by_warps", "multiply_by_groups"};
    return names.at(static_cast<std::size_t>(unit));
}

std::string_view name_of(SortStep::Kind kind) {
    constexpr std::array names{"sort_rows", "count_digits",     "move_by_digit",    "keep_best",
                               "sift_best", "count_candidates", "narrow_candidates"};
    return names.at(static_cast<std::size_t>(kind));
}

std::string_view combiner_of(const Scatter& scatter) {
    if (scatter.combiner == ir::Combiner::sum) return "sum";
    if (scatter.combiner == ir::Combiner::minimum) return "minimum";
    if (scatter.combiner == ir::Combiner::maximum) return "maximum";
    throw std::logic_error("a scatter merges by a sum, a minimum or a maximum");
}

}  // namespace gk::program
