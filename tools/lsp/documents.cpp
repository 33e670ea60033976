#include "tools/lsp/documents.hpp"

#include <stdexcept>
#include <utility>

#include "tools/lsp/positions.hpp"

namespace gk::tools::lsp {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

Position position_from(const Json& position) {
    return {position.at("line").get<std::size_t>(), position.at("character").get<std::size_t>()};
}

/// The text after a change of one range.
std::string edited(const std::string& text, const Json& change) {
    // A source drops the mark that its text starts with, so this one keeps any of the editor's.
    const dsl::Source source("", std::string(byte_order_mark) + text);
    const std::uint32_t begin = offset_of(source, position_from(change.at("range").at("start")));
    const std::uint32_t end = offset_of(source, position_from(change.at("range").at("end")));
    if (end < begin) throw std::invalid_argument("a change ends before it starts");
    return std::string(source.text())
        .replace(begin, end - begin, change.at("text").get<std::string>());
}

}  // namespace

void Documents::set_text(Document& document, const std::string& path, std::string text) {
    document.analysis.reset();
    document.is_reported = false;
    document.has_mark = text.starts_with(byte_order_mark);
    const bool is_library = workspace.library.file(path) != nullptr;
    workspace.open[path] = document.file =
        std::make_shared<const ScriptFile>(dsl::make_source(path, std::move(text), is_library));
    doubt_importers();
}

void Documents::add(const Json& item) {
    const auto uri = item.at("uri").get<std::string>();
    auto text = item.at("text").get<std::string>();
    Document& document = open[path_of(uri)];
    document.uri = uri;
    document.version = item.value("version", Json());
    set_text(document, path_of(uri), std::move(text));
}

void Documents::change(const Json& identifier, const Json& changes) {
    Document& document = find(identifier);
    std::string text = std::string(document.has_mark ? byte_order_mark : "") +
                       document.file->outline.source->text();
    for (const Json& change : changes)
        text = change.value("range", Json()).is_null() ? change.at("text").get<std::string>()
                                                       : edited(text, change);
    document.version = identifier.value("version", Json());
    set_text(document, std::string(document.file->path()), std::move(text));
}

void Documents::close(const Json& identifier) {
    const std::string path = find(identifier).file->path();
    open.erase(path);
    workspace.open.erase(path);
    doubt_importers();
}

void Documents::doubt_importers() {
    for (auto& [path, document] : open) {
        if (document.file->imports.empty()) continue;
        document.analysis.reset();
        document.is_reported = false;
    }
}

Document& Documents::find(const Json& identifier) {
    const auto uri = identifier.at("uri").get<std::string>();
    const auto found = open.find(path_of(uri));
    if (found == open.end()) throw std::invalid_argument(uri + " is not open");
    return found->second;
}

const Analysis& Documents::analysis_of(Document& document,
                                       const std::function<bool()>& should_stop) const {
    const auto load = [this](const dsl::Import& import) {
        return workspace.source(imported_path(import.span.source->name(), import.path),
                                import.span);
    };
    if (!document.analysis)
        document.analysis = std::make_unique<Analysis>(
            document.file->outline, load,
            driver::Inquiry{.should_stop = should_stop, .precedents = &document.precedents});
    return *document.analysis;
}

std::uint32_t Documents::offset(const Document& document, const Json& position) {
    Position place = position_from(position);
    if (document.has_mark && place.line == 0 && place.character > 0) --place.character;
    return offset_of(*document.file->outline.source, place);
}

Json Documents::position(const dsl::Source& source, std::uint32_t offset) const {
    Position place = position_of(source, offset);
    if (const auto found = open.find(source.name());
        found != open.end() && found->second.has_mark && place.line == 0)
        ++place.character;
    return {{"line", place.line}, {"character", place.character}};
}

Json Documents::range(const dsl::Span& span) const {
    return {{"start", position(*span.source, span.begin)},
            {"end", position(*span.source, span.end)}};
}

std::string Documents::uri(const dsl::Source& source) const {
    const auto found = open.find(source.name());
    return found != open.end() ? found->second.uri : uri_of(source.name());
}

Json Documents::location(const dsl::Span& span) const {
    return {{"uri", uri(*span.source)}, {"range", range(span)}};
}

}  // namespace gk::tools::lsp
