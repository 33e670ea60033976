// The texts that the editor has open, and what has been found in them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "tools/analysis/analysis.hpp"
#include "tools/names/workspace.hpp"

namespace gk::tools::lsp {

using Json = nlohmann::json;

struct Document {
    std::string uri;  ///< as the editor spells it
    Json version;
    ScriptFilePtr file;
    /// The editor's text starts with a byte-order mark, which counts in its first line's columns.
    bool has_mark = false;
    driver::Precedents precedents;
    std::unique_ptr<Analysis> analysis;  ///< null until it is needed
    bool is_reported = false;            ///< the editor has its present errors
};

/// Its functions take the protocol's structures, and throw if those are malformed.
class Documents {
public:
    explicit Documents(std::string library_folder)
        : workspace{Library(std::move(library_folder))} {}

    Workspace workspace;
    std::map<std::string, Document> open;  ///< by path

    void add(const Json& item);
    void change(const Json& identifier, const Json& changes);
    void close(const Json& identifier);
    /// Forgets what was found in each document that has an import, as another file has changed.
    void doubt_importers();

    /// Throws `std::invalid_argument` if it is not open.
    Document& find(const Json& identifier);
    /// Throws `Interrupted` if it is asked to stop.
    const Analysis& analysis_of(Document& document,
                                const std::function<bool()>& should_stop = {}) const;

    [[nodiscard]] static std::uint32_t offset(const Document& document, const Json& position);
    [[nodiscard]] Json position(const dsl::Source& source, std::uint32_t offset) const;
    [[nodiscard]] Json range(const dsl::Span& span) const;
    [[nodiscard]] std::string uri(const dsl::Source& source) const;
    [[nodiscard]] Json location(const dsl::Span& span) const;

private:
    void set_text(Document& document, const std::string& path, std::string text);
};

}  // namespace gk::tools::lsp
