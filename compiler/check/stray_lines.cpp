#include "compiler/check/stray_lines.hpp"

#include <fmt/format.h>

#include "compiler/check/walk.hpp"
#include "dsl/diagnostic.hpp"

namespace gk::check {
namespace {

void refuse_if_stray(const dsl::Stmt& statement) {
    if (!std::holds_alternative<dsl::ExprStmt>(statement.node)) return;
    const char first = statement.span.text().front();
    if (first != '+' && first != '-') return;
    dsl::fail(dsl::ErrorKind::syntax, statement.span,
              fmt::format("a line that starts with '{}' does not continue the one above, and its "
                          "value is not used",
                          first),
              fmt::format("end the line above with the '{}', or put brackets round both", first));
}

}  // namespace

void refuse_stray_lines(const dsl::Script& script, Shown shown) {
    for (const dsl::Definition& definition : script.definitions)
        for_each_statement(definition.body, refuse_if_stray);
    for (const dsl::Stmt& statement : script.statements) {
        const bool is_shown = shown == Shown::all ||
                              (shown == Shown::last && &statement == &script.statements.back());
        if (!is_shown || !std::holds_alternative<dsl::ExprStmt>(statement.node))
            for_each_statement({&statement, 1}, refuse_if_stray);
    }
}

}  // namespace gk::check
