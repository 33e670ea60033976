#include "tools/lsp/requests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/analysis/launches.hpp"
#include "tools/assists/hover.hpp"
#include "tools/assists/typing.hpp"
#include "tools/format/format.hpp"
#include "tools/lsp/positions.hpp"
#include "tools/names/references.hpp"

namespace gk::tools::lsp {
namespace {

// The protocol's numbers.
constexpr int error_severity = 1;
constexpr int incremental_changes = 2;
constexpr int function_symbol = 12;
constexpr int variable_symbol = 13;

int number_of(Completion::Kind kind) {
    switch (kind) {
        case Completion::Kind::label: return 10;
        case Completion::Kind::field: return 5;
        case Completion::Kind::variable: return 6;
        case Completion::Kind::function: return 3;
        case Completion::Kind::type: return 25;
        case Completion::Kind::keyword: break;
    }
    return 14;
}

/// More would only slow the editor down.
constexpr std::size_t most_diagnostics = 1000;

std::uint32_t cursor(const Request& request) {
    return Documents::offset(request.document, request.params.at("position"));
}

Sight sight_of(const Request& request) {
    return {request.documents.workspace, request.document.file};
}

std::optional<Symbol> symbol_at_cursor(const Request& request) {
    const Mention* mention = request.document.file->mention_at(cursor(request));
    return mention != nullptr ? sight_of(request).resolve(*mention) : std::nullopt;
}

/// A comment may mark `code`, and all else in it stays text.
std::string as_markdown(std::string_view text) {
    const bool marks_code =
        std::ranges::count(text, '`') % 2 == 0 && text.find("``") == std::string_view::npos;
    std::string escaped;
    bool in_code = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const bool is_alone = text.substr(std::max<std::size_t>(i, 1) - 1, 3) == " * ";
        if (text[i] == '`' && marks_code) {
            in_code = !in_code;
        } else if (!in_code && !is_alone &&
                   std::string_view("\\`*[<#~&").find(text[i]) != std::string_view::npos) {
            escaped += '\\';
        }
        escaped += in_code && text[i] == '\n' ? ' ' : text[i];
    }
    return escaped;
}

Json hover(const Request& request) {
    const std::optional<Hover> found = hover_at(
        sight_of(request), request.documents.analysis_of(request.document), cursor(request));
    if (!found) return nullptr;
    std::string text = fmt::format("```gk\n{}\n```", found->code);
    if (!found->text.empty()) text += "\n\n" + as_markdown(found->text);
    return {{"contents", {{"kind", "markdown"}, {"value", text}}},
            {"range", request.documents.range(found->span)}};
}

Json completion(const Request& request) {
    Json items = Json::array();
    for (const Completion& found : completions_at(sight_of(request), cursor(request))) {
        Json item{{"label", found.text},
                  {"kind", number_of(found.kind)},
                  {"sortText", fmt::format("{:06}", items.size())}};
        if (!found.detail.empty()) item["detail"] = found.detail;
        if (!found.help.empty()) item["documentation"] = found.help;
        items.push_back(std::move(item));
    }
    return items;
}

Json signature_help(const Request& request) {
    const std::optional<OpenCall> call = call_at(sight_of(request), cursor(request));
    if (!call) return nullptr;
    const Definition& definition = *call->function.definition;
    const auto units_before = [&](const char* place) {
        return utf16_length({definition.signature.data(), place});
    };
    Json parameters = Json::array();
    for (const Definition::Parameter& parameter : definition.parameters)
        parameters.push_back({{"label", Json::array({units_before(parameter.text.begin()),
                                                     units_before(parameter.text.end())})}});
    const Json signature{{"label", definition.signature},
                         {"documentation", definition.help},
                         {"parameters", parameters}};
    return {{"signatures", Json::array({signature})},
            {"activeSignature", 0},
            {"activeParameter", call->parameter.value_or(parameters.size())}};
}

Json definition(const Request& request) {
    const Workspace& workspace = request.documents.workspace;
    if (const std::optional<Symbol> symbol = symbol_at_cursor(request)) {
        if (const ScriptFilePtr file = workspace.library.file(symbol->file->path()))
            workspace.library.write(*file);
        return request.documents.location(symbol->span());
    }
    for (const auto& [string, path] : request.document.file->imports) {
        const bool is_on_it = string.begin <= cursor(request) && cursor(request) < string.end();
        if (const ScriptFilePtr file = is_on_it ? workspace.file(path) : nullptr)
            return request.documents.location({file->outline.source});
    }
    return nullptr;
}

Json find_references(const Request& request) {
    const std::optional<Symbol> symbol = symbol_at_cursor(request);
    if (!symbol) return nullptr;
    const bool wants_own = request.params.value("/context/includeDeclaration"_json_pointer, true);
    Json locations = Json::array();
    for (const dsl::Span& span : references(request.documents.workspace, *symbol)) {
        if (wants_own || span != symbol->span())
            locations.push_back(request.documents.location(span));
    }
    return locations;
}

Json prepare_rename(const Request& request) {
    require_renamable(symbol_at_cursor(request));
    const ScriptFile& file = *request.document.file;
    return request.documents.range(file.outline.span(file.mention_at(cursor(request))->token));
}

Json rename(const Request& request) {
    const std::optional<Symbol> symbol = symbol_at_cursor(request);
    require_renamable(symbol);
    const auto name = request.params.at("newName").get<std::string>();
    Json changes = Json::object();
    for (const dsl::Span& span : places_to_rename(request.documents.workspace, *symbol, name))
        changes[request.documents.uri(*span.source)].push_back(
            {{"range", request.documents.range(span)}, {"newText", name}});
    return {{"changes", changes}};
}

/// One edit, from the first line that changes to the last. None for a script that does not parse,
/// whose errors the editor shows already.
Json formatting(const Request& request) {
    const dsl::SourcePtr& source = request.document.file->outline.source;
    std::string formatted;
    try {
        formatted = format(source);
    } catch (const dsl::ScriptError&) {
        return nullptr;
    }
    std::string_view before = source->text();
    std::string_view after = formatted;
    if (before == after) return Json::array();
    const std::size_t head =
        std::string_view(before.begin(), std::ranges::mismatch(before, after).in1).rfind('\n') + 1;
    before.remove_prefix(head);
    after.remove_prefix(head);
    std::size_t tail =
        std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend()).first -
        before.rbegin();
    while (tail > 0 && before[before.size() - tail] != '\n') --tail;
    const dsl::Span changed{source, static_cast<std::uint32_t>(head),
                            static_cast<std::uint32_t>(source->text().size() - tail)};
    return Json::array({{{"range", request.documents.range(changed)},
                         {"newText", after.substr(0, after.size() - tail)}}});
}

Json inlay_hints(const Request& request) {
    const Json& range = request.params.at("range");
    const Analysis& analysis = request.documents.analysis_of(request.document, request.is_outdated);
    Json hints = Json::array();
    for (const LaunchHint& hint :
         launch_hints(analysis, Documents::offset(request.document, range.at("start")),
                      Documents::offset(request.document, range.at("end")), request.is_outdated)) {
        hints.push_back(
            {{"position", request.documents.position(*analysis.outline().source, hint.offset)},
             {"label", hint.label},
             {"tooltip", hint.details},
             {"paddingLeft", true}});
    }
    return hints;
}

Json document_symbols(const Request& request) {
    const ScriptFile& file = *request.document.file;
    Json symbols = Json::array();
    const auto add = [&](const Token& name, int kind, const dsl::Span& span) {
        symbols.push_back(
            {{"name", name.text}, {"kind", kind}, {"location", request.documents.location(span)}});
    };
    for (const Definition& definition : file.definitions)
        add(definition.name, function_symbol, definition.span);
    for (const auto& [name, variable] : file.variables)
        add(variable.name, variable_symbol, file.outline.span(variable.name));
    return symbols;
}

}  // namespace

std::span<const Method> methods() {
    static constexpr Method all[] = {
        {"textDocument/hover", hover},
        {"textDocument/completion", completion},
        {"textDocument/signatureHelp", signature_help},
        {"textDocument/definition", definition},
        {"textDocument/references", find_references},
        {"textDocument/prepareRename", prepare_rename},
        {"textDocument/rename", rename},
        {"textDocument/formatting", formatting},
        {"textDocument/inlayHint", inlay_hints},
        {"textDocument/documentSymbol", document_symbols},
    };
    return all;
}

Json capabilities() {
    return {{"textDocumentSync",
             {{"openClose", true}, {"change", incremental_changes}, {"save", true}}},
            {"hoverProvider", true},
            {"completionProvider", {{"triggerCharacters", Json::array({"."})}}},
            {"signatureHelpProvider", {{"triggerCharacters", Json::array({"(", ","})}}},
            {"definitionProvider", true},
            {"referencesProvider", true},
            {"renameProvider", {{"prepareProvider", true}}},
            {"documentFormattingProvider", true},
            {"inlayHintProvider", true},
            {"documentSymbolProvider", true}};
}

Json diagnostics_of(const Documents& documents, Document& document,
                    const std::function<bool()>& should_stop) {
    Json all = Json::array();
    if (document.file->is_library()) return all;
    const Analysis& analysis = documents.analysis_of(document, should_stop);
    for (const dsl::Diagnostic& error : analysis.errors()) {
        if (all.size() == most_diagnostics) break;
        const dsl::Span place = analysis.cause_of(error);
        std::vector<dsl::Note> notes = error.notes;
        if (error.span != place) notes.insert(notes.begin(), {error.span, "the error is here"});
        Json related = Json::array();
        for (const auto& [span, message] : notes) {
            if (span && span != place && !span.in_library())
                related.push_back({{"location", documents.location(span)}, {"message", message}});
        }
        all.push_back({{"range", documents.range(place)},
                       {"severity", error_severity},
                       {"source", "gk"},
                       {"code", name(error.kind)},
                       {"message", error.hint.empty() ? error.message
                                                      : error.message + "\nhint: " + error.hint},
                       {"relatedInformation", related}});
    }
    return all;
}

}  // namespace gk::tools::lsp
