// A loop of the top level, checked as a kernel's is.
//
// The top level allows more than a kernel does: a name may change its type, and a statement may
// print or save. So the session runs a loop's first passes statement by statement, and asks for the
// rest as one program once the types have settled. That program *pauses* where it comes to a host
// call, and the session then finishes that pass.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/check/check.hpp"

namespace gk::check {

class Context;

struct TopLevelLoop {
    // Variables of the environment, which hold untyped integers.
    /// Of a `for`: the count of the first pass, that at which to stop, and the step between.
    static constexpr const char* first = "#first";
    static constexpr const char* end = "#end";
    static constexpr const char* step = "#step";
    /// Among the targets: a place in `pauses` counted from 1, or 0 if the loop has ended. And the
    /// count of that pass.
    static constexpr const char* pause = "#pause";
    static constexpr const char* position = "#position";

    const dsl::Stmt* statement = nullptr;
    std::vector<const dsl::Stmt*> pauses;
    /// Names that each pass binds before it reads them. The program does not give them, so a last
    /// pass must follow it.
    std::vector<std::string> temporaries;
};

/// Nothing if its form rules out one program: it goes over items, or has a host call in each pass
/// or in an inner loop.
std::optional<TopLevelLoop> as_one_program(const Module& module, const dsl::Stmt& loop);

/// Nothing if the passes would not do just what they do statement by statement.
std::optional<Checked> check_passes(const Request& request, const TopLevelLoop& loop);

// For the checker itself.

void add_passes(Context& cx, const TopLevelLoop& loop);
/// Returns whether the statement is one of the pauses, and then ends the path there.
bool pauses_at(Context& cx, const dsl::Stmt& statement);
/// Leaves its targets as the end of a statement does.
void finish_assignment(Context& cx, const dsl::Assign& assignment);

}  // namespace gk::check
