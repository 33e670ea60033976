#include "compiler/program/collectives.hpp"

#include <algorithm>
#include <utility>

namespace gk::program {
namespace {

using ir::DType;

int rows_of_a_block(const Builder& builder, Team team) {
    return builder.routine.threads / team.size;
}

/// Along a row each warp leaves one state there, and across rows each thread does.
std::vector<ArrayId> room_to_reduce(Builder& builder, Team team, Expression state) {
    const int threads = builder.routine.threads;
    const bool is_along = team.stride == 1;
    if (team.size <= (is_along ? warp : 1)) return {};
    return {builder.shared("states", builder.type(state), is_along ? threads / warp : threads)};
}

}  // namespace

void reduce_team(Builder& builder, ReduceTeam reduction) {
    reduction.shared = room_to_reduce(builder, reduction.team, reduction.state);
    builder.add(std::move(reduction));
}

ArrayId join_cluster(Builder& builder, int reductions) {
    const ArrayId mailboxes = builder.shared("mailboxes", {DType::u64}, reductions);
    builder.add(JoinCluster{mailboxes});
    return mailboxes;
}

void reduce_cluster(Builder& builder, ReduceCluster reduction) {
    reduction.shared = {builder.shared("states", builder.type(reduction.state),
                                       builder.routine.cluster * reduction.rows)};
    builder.add(std::move(reduction));
}

Expression reduce_parts(Builder& builder, ReduceParts reduction) {
    const Expression is_last = reduction.is_last = builder.local("is_last", {DType::boolean});
    reduction.shared = room_to_reduce(builder, reduction.team, reduction.state);
    builder.add(std::move(reduction));
    return is_last;
}

Scanned scan_team(Builder& builder, ScanTeam scan) {
    const Type state = builder.type(scan.identity);
    const Scanned scanned{builder.local("before", state), builder.local("total", state)};
    scan.before = scanned.before;
    scan.total = scanned.total;
    const int stretches =
        scan.team.size / (scan.team.stride > 1 ? 1 : std::min(scan.team.size, warp));
    if (stretches > 1)
        scan.shared = {
            builder.shared("totals", state, stretches * rows_of_a_block(builder, scan.team))};
    builder.add(std::move(scan));
    return scanned;
}

Expression look_back(Builder& builder, LookBack look) {
    const Type state = builder.type(look.identity);
    const Expression before = look.before = builder.local("earlier_tiles", state);
    const int rows = rows_of_a_block(builder, look.team);
    look.shared = {builder.shared("seen", state, (look.window + 1) * rows),
                   builder.shared("is_whole", {DType::boolean}, look.window * rows)};
    if (look.span > 1) look.shared.push_back(builder.shared("span", state, look.span * rows));
    builder.add(std::move(look));
    return before;
}

Expression take_ticket(Builder& builder, ArrayId counters, Expression blocks) {
    const Expression ticket = builder.local("ticket", {DType::u32});
    builder.add(TakeTicket{ticket, blocks, counters, {builder.shared("drawn", {DType::u32}, 1)}});
    return ticket;
}

}  // namespace gk::program
