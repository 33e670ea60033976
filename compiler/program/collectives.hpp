// Adds the collectives of statement.hpp, with the shared memory that their code in
// compiler/codegen/headers/ needs. Each fills in the statement's `shared` and what it defines.
#pragma once

#include "compiler/program/builder.hpp"

namespace gk::program {

void reduce_team(Builder& builder, ReduceTeam reduction);
/// Returns the mailboxes.
ArrayId join_cluster(Builder& builder, int reductions);
void reduce_cluster(Builder& builder, ReduceCluster reduction);
/// Returns `is_last`.
Expression reduce_parts(Builder& builder, ReduceParts reduction);

struct Scanned {
    Expression before{}, total{};
};

Scanned scan_team(Builder& builder, ScanTeam scan);
/// Returns `before`.
Expression look_back(Builder& builder, LookBack look);
/// Returns the ticket.
Expression take_ticket(Builder& builder, ArrayId counters, Expression blocks);

}  // namespace gk::program
