#include "runtime/session/sources.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "dsl/parser.hpp"
#include "runtime/io/io.hpp"

namespace gk::runtime {

dsl::SourcePtr read_source(const std::string& path, const dsl::Span& blame) {
    try {
        return dsl::make_source(
            path, io::read_file(path == "-" ? "/dev/stdin" : path, dsl::max_source_bytes + 1));
    } catch (const io::Error& error) {
        dsl::fail(dsl::ErrorKind::file, blame,
                  fmt::format("cannot read '{}': {}", path, error.what()));
    }
}

check::Module make_module() {
    return check::Module([](const dsl::Import& import) {
        const std::filesystem::path importer = import.span.source->name();
        return read_source((importer.parent_path() / import.path).lexically_normal(), import.span);
    });
}

}  // namespace gk::runtime
