#include "tools/lsp/server.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "compiler/driver/version.hpp"
#include "tools/lsp/positions.hpp"
#include "tools/lsp/requests.hpp"

namespace gk::tools::lsp {
namespace {

enum ErrorCode {
    not_json = -32700,
    invalid_request = -32600,
    unknown_method = -32601,
    invalid_params = -32602,
    not_initialised = -32002,
    content_modified = -32801,
    request_failed = -32803,
};

/// The error that a request is answered with.
struct Refusal {
    ErrorCode code;
    std::string message;
};

/// For the exception that is being handled.
Refusal current_refusal() {
    try {
        throw;
    } catch (const Refusal& refusal) {
        return refusal;
    } catch (const Interrupted&) {
        return {content_modified, "the text has changed"};
    } catch (const Json::exception& error) {
        return {invalid_params, error.what()};
    } catch (const std::invalid_argument& error) {
        return {invalid_params, error.what()};
    } catch (const std::exception& error) {
        return {request_failed, error.what()};
    }
}

}  // namespace

Server::Server(std::string library_folder, Sender send)
    : documents_(std::move(library_folder)), send_(std::move(send)) {}

void Server::notify(const char* method, const Json& params) const {
    send_({{"jsonrpc", "2.0"}, {"method", method}, {"params", params}});
}

void Server::log(const std::string& problem) const {
    notify("window/logMessage", {{"type", 1}, {"message", problem}});
}

Json Server::initialise(const Json& params) {
    std::vector<std::string>& folders = documents_.workspace.folders;
    for (const Json& folder : params.value("workspaceFolders", Json()))
        folders.push_back(path_of(folder.at("uri").get<std::string>()));
    if (const Json root = params.value("rootUri", Json()); folders.empty() && root.is_string())
        folders.push_back(path_of(root.get<std::string>()));
    stage_ = Stage::serving;
    return {{"capabilities", capabilities()},
            {"serverInfo", {{"name", "gk"}, {"version", driver::version()}}}};
}

Json Server::answer(const std::string& method, const Json& params,
                    const std::function<bool()>& is_outdated) {
    if (stage_ == Stage::starting) {
        if (method == "initialize") return initialise(params);
        throw Refusal{not_initialised, "the first request is 'initialize'"};
    }
    if (stage_ == Stage::shut_down || method == "initialize")
        throw Refusal{invalid_request, "it is too late for '" + method + "'"};
    if (method == "shutdown") {
        while (report_next()) {
        }
        stage_ = Stage::shut_down;
        return nullptr;
    }
    const auto found = std::ranges::find(methods(), method, &Method::name);
    if (found == methods().end())
        throw Refusal{unknown_method, "there is no method '" + method + "'"};
    return found->answer(
        {documents_, documents_.find(params.at("textDocument")), params, is_outdated});
}

void Server::take_notice(const std::string& method, const Json& params) {
    if (method == "exit") exit_status_ = stage_ == Stage::shut_down ? 0 : 1;
    if (stage_ != Stage::serving) return;
    if (method == "textDocument/didOpen") {
        documents_.add(params.at("textDocument"));
    } else if (method == "textDocument/didChange") {
        documents_.change(params.at("textDocument"), params.at("contentChanges"));
    } else if (method == "textDocument/didClose") {
        documents_.close(params.at("textDocument"));
        notify("textDocument/publishDiagnostics",
               {{"uri", params.at("textDocument").at("uri")}, {"diagnostics", Json::array()}});
    } else if (method == "textDocument/didSave" || method == "workspace/didChangeWatchedFiles") {
        documents_.doubt_importers();
    }
}

void Server::handle(const Json& message, const std::function<bool()>& is_outdated) {
    const bool is_notice = message.contains("method") && !message.contains("id");
    if (message.contains("result") || message.contains("error")) return;  // an answer
    Json reply{{"jsonrpc", "2.0"}, {"id", nullptr}};
    if (message.contains("id") && message["id"].is_primitive()) reply["id"] = message["id"];
    try {
        if (message.is_discarded()) throw Refusal{not_json, "the message is not JSON"};
        if (!message.contains("method") || !message["method"].is_string())
            throw Refusal{invalid_request, "the message has no method"};
        const auto method = message["method"].get<std::string>();
        const Json none = Json::object();
        const Json& params = message.contains("params") ? message["params"] : none;
        if (is_notice) return take_notice(method, params);
        Json result = answer(method, params, is_outdated);
        reply["result"] = std::move(result);
    } catch (...) {
        const auto [code, text] = current_refusal();
        if (is_notice) return log(text);
        reply["error"] = {{"code", code}, {"message", text}};
    }
    send_(reply);
}

bool Server::report_next(const std::function<bool()>& should_stop) {
    const auto changed = std::ranges::find_if(
        documents_.open, [](const auto& entry) { return !entry.second.is_reported; });
    if (changed == documents_.open.end()) return false;
    Document& document = changed->second;
    Json params{{"uri", document.uri}, {"diagnostics", Json::array()}};
    if (document.version.is_number()) params["version"] = document.version;
    try {
        params["diagnostics"] = diagnostics_of(documents_, document, should_stop);
    } catch (const Interrupted&) {
        return true;
    } catch (const std::exception& error) {
        log("cannot check " + document.uri + ": " + error.what());
    }
    document.is_reported = true;
    notify("textDocument/publishDiagnostics", params);
    return true;
}

}  // namespace gk::tools::lsp
