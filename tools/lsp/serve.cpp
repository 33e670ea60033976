#include "tools/lsp/serve.hpp"

#include <poll.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <deque>
#include <iostream>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "tools/lsp/server.hpp"

namespace gk::tools::lsp {
namespace {

/// Room for the largest script with each byte escaped, and for a table that was opened by mistake.
constexpr std::size_t max_message_bytes = std::size_t{256} << 20;
constexpr std::size_t max_header_bytes = 4096;
/// The protocol's own structures nest about ten deep. Copying JSON recurses.
constexpr int max_json_depth = 100;
/// Shorter work is finished even if the editor has sent more, so that errors show during typing.
constexpr std::chrono::milliseconds patience{200};

std::size_t content_length(std::string_view header) {
    constexpr std::string_view field = "content-length:";
    for (std::size_t line = 0; line < header.size(); line = header.find("\r\n", line) + 2) {
        if (strncasecmp(&header[line], field.data(), field.size()) != 0) continue;
        const std::string_view digits =
            header.substr(header.find_first_not_of(' ', line + field.size()));
        std::size_t length = 0;
        if (std::from_chars(digits.begin(), digits.end(), length).ec != std::errc() ||
            length > max_message_bytes)
            break;
        return length;
    }
    throw std::runtime_error("a message has no Content-Length of at most 256 MB");
}

/// The editor's messages, as they arrive.
class Inbox {
public:
    std::deque<Json> messages;
    bool has_ended = false;

    /// Takes in all that has arrived. If it `waits`, that is at least one more byte or the end.
    void fill(bool waits) {
        for (pollfd input{STDIN_FILENO, POLLIN}; !has_ended; waits = false) {
            const int ready = poll(&input, 1, waits ? -1 : 0);
            if (ready == 0) break;
            std::array<char, 1 << 16> block;
            const ssize_t count = ready < 0 ? -1 : read(STDIN_FILENO, block.data(), block.size());
            if (count < 0 && errno == EINTR) throw Interrupted{};
            if (count < 0)
                throw std::system_error(errno, std::generic_category(),
                                        "cannot read standard input");
            has_ended = count == 0;
            bytes_.append(block.data(), count);
            while (take_message()) {
            }
        }
    }

private:
    bool take_message() {
        const std::size_t blank =
            std::string_view(bytes_).substr(0, max_header_bytes).find("\r\n\r\n");
        if (blank == std::string::npos) {
            if (bytes_.size() >= max_header_bytes)
                throw std::runtime_error("a message has no header");
            return false;
        }
        const std::size_t length = content_length(std::string_view(bytes_).substr(0, blank + 2));
        const std::string_view rest = std::string_view(bytes_).substr(blank + 4);
        if (rest.size() < length) return false;
        const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
            return depth < max_json_depth;
        };
        messages.push_back(Json::parse(rest.substr(0, length), is_shallow, false));
        bytes_.erase(0, blank + 4 + length);
        return true;
    }

    std::string bytes_;
};

void send(const Json& message) {
    const std::string text = message.dump(-1, ' ', false, Json::error_handler_t::replace);
    std::cout << "Content-Length: " << text.size() << "\r\n\r\n" << text << std::flush;
}

bool is_edit(const Json& message) {
    return message.contains("method") && message["method"] == "textDocument/didChange";
}

/// For work that starts now: whether it has gone on long, and a message that `ends_it` has come.
std::function<bool()> stopper(Inbox& inbox, bool (*ends_it)(const Json&)) {
    return [&inbox, ends_it, start = std::chrono::steady_clock::now()] {
        if (std::chrono::steady_clock::now() - start < patience) return false;
        try {
            inbox.fill(false);
        } catch (...) {
            return true;  // The next read meets the same.
        }
        return std::ranges::any_of(inbox.messages, ends_it);
    };
}

}  // namespace

int serve(std::string library_folder) {
    Server server(std::move(library_folder), send);
    Inbox inbox;
    while (!server.exit_status()) {
        inbox.fill(false);
        if (!inbox.messages.empty()) {
            const Json message = std::move(inbox.messages.front());
            inbox.messages.pop_front();
            server.handle(message, stopper(inbox, is_edit));
        } else if (!server.report_next(
                       stopper(inbox, [](const Json& /*message*/) { return true; }))) {
            if (inbox.has_ended) server.handle({{"method", "exit"}});
            inbox.fill(true);
        }
    }
    return *server.exit_status();
}

}  // namespace gk::tools::lsp
