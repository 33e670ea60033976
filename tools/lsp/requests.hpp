// The requests about a document that the server answers.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "tools/lsp/documents.hpp"

namespace gk::tools::lsp {

struct Request {
    Documents& documents;
    Document& document;
    const Json& params;
    /// Long work asks this, and throws `Interrupted` once the answer would be out of date.
    std::function<bool()> is_outdated;
};

struct Method {
    std::string_view name;
    Json (*answer)(const Request& request);
};

std::span<const Method> methods();
/// What tells an editor of those methods.
Json capabilities();

/// The document's errors. Throws `Interrupted` if it is asked to stop.
Json diagnostics_of(const Documents& documents, Document& document,
                    const std::function<bool()>& should_stop);

}  // namespace gk::tools::lsp
