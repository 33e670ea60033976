// The language server's side of a conversation. It runs none of a script, and opens no device.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tools/lsp/documents.hpp"

namespace gk::tools::lsp {

class Server {
public:
    using Sender = std::function<void(const Json& message)>;

    /// The library's files are written to that folder when an editor goes to them.
    Server(std::string library_folder, Sender send);

    /// Takes any JSON, or the discarded value for a message that is none. A request gets one
    /// answer. `is_outdated` says whether an edit has come since.
    void handle(const Json& message, const std::function<bool()>& is_outdated = {});
    /// Sends the errors of one document that has changed, and returns false if there is none. If it
    /// is asked to stop, that document is left for the next call.
    bool report_next(const std::function<bool()>& should_stop = {});

    /// Set once the editor has asked the server to exit.
    [[nodiscard]] std::optional<int> exit_status() const { return exit_status_; }

private:
    enum class Stage : std::uint8_t { starting, serving, shut_down };

    Json answer(const std::string& method, const Json& params,
                const std::function<bool()>& is_outdated);
    Json initialise(const Json& params);
    void take_notice(const std::string& method, const Json& params);
    void notify(const char* method, const Json& params) const;
    void log(const std::string& problem) const;

    Documents documents_;
    Sender send_;
    Stage stage_ = Stage::starting;
    std::optional<int> exit_status_;
};

}  // namespace gk::tools::lsp
