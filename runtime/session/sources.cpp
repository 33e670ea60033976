#include "runtime/session/sources.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "dsl/parser.hpp"
#include "runtime/io/io.hpp"

namespace gk::runtime {

std::string read_script(const std::string& path, const dsl::Span& blame) {
    try {
        // With CRLF, a script that is just small enough has up to twice the bytes.
        return io::read_file(path == "-" ? "/dev/stdin" : path, 2 * dsl::max_source_bytes + 4);
    } catch (const io::Error& error) {
        dsl::fail(dsl::ErrorKind::file, blame,
                  fmt::format("cannot read '{}': {}", path, error.what()));
    }
}

dsl::SourcePtr read_source(const std::string& path, const dsl::Span& blame) {
    return dsl::make_source(path, read_script(path, blame));
}

std::string imported_name(const dsl::Import& import) {
    const std::filesystem::path importer = import.span.source->name();
    return (importer.parent_path() / import.path).lexically_normal();
}

dsl::SourcePtr read_import(const dsl::Import& import) {
    return read_source(imported_name(import), import.span);
}

check::Module make_module() { return check::Module(read_import); }

std::string make_formula(dsl::Script& script, const std::vector<std::string>& parameters) {
    auto* last = script.statements.empty()
                     ? nullptr
                     : std::get_if<dsl::ExprStmt>(&script.statements.back().node);
    if (last == nullptr)
        dsl::fail(dsl::ErrorKind::context,
                  script.statements.empty() ? dsl::Span{} : script.statements.back().span,
                  "a formula ends in an expression");
    const dsl::Span span = script.statements.back().span;
    script.statements.back().node = dsl::Return{dsl::Expr(std::move(last->value))};
    // No script can write this name.
    dsl::Definition formula{.span = span,
                            .kind = dsl::DefinitionKind::kernel,
                            .name = {"<formula>"},
                            .body = std::exchange(script.statements, {})};
    for (const std::string& name : parameters) formula.parameters.push_back({.name = {name}});
    return script.definitions.emplace_back(std::move(formula)).name.text;
}

}  // namespace gk::runtime
