// Edits and requests, through the language server. The input is a script, and after its last NUL
// the bytes that choose what to do to it.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>

#include "tools/lsp/requests.hpp"
#include "tools/lsp/server.hpp"

namespace {

using namespace gk::tools::lsp;

constexpr std::array typed{"",
                           "\n",
                           "\r\n",
                           " ",
                           "(",
                           ")",
                           "[",
                           "]",
                           "{",
                           "}",
                           "\"",
                           "f\"{",
                           "#",
                           ",",
                           ";",
                           ".",
                           ":",
                           "=",
                           "+",
                           "-1",
                           "x",
                           "é🙂",
                           "if ",
                           " else ",
                           "kernel ",
                           "fn f(",
                           "return ",
                           "for i in ",
                           "sum(x, axis=",
                           "@math(",
                           "x: f32[n]",
                           "\xEF\xBB\xBF"};

/// The server catches what is thrown within it, and says so. Only a rename may be refused.
void refuse_failures(const Json& message) {
    const bool has_failed = message.contains("error")
                                ? message["id"] != "textDocument/rename" &&
                                      message["id"] != "textDocument/prepareRename"
                                : message.value("method", "") == "window/logMessage";
    if (!has_failed) return;
    std::cerr << message.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
    std::abort();
}

Json position(std::size_t line, std::size_t character) {
    return {{"line", line}, {"character", character}};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    constexpr std::size_t step_bytes = 4;
    constexpr std::size_t most_steps = 16;
    const std::string_view input(data, size);
    const std::string_view text = input.substr(0, input.rfind('\0'));
    if (text.find("import") != std::string::npos) return -1;
    // A plain script is a seed too, and then chooses by its own bytes.
    std::string_view choices =
        input.substr(text.size() < size ? text.size() + 1 : 0, most_steps * step_bytes);

    // Some scripts reach the limit on unrolling, which takes seconds under the sanitizers. One
    // check that does not end is still a timeout.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    Server server(std::filesystem::temp_directory_path() / "gk-fuzz-library", refuse_failures);
    const Json document{{"uri", "untitled:fuzz"}, {"text", text}};
    server.handle({{"id", 0}, {"method", "initialize"}});
    server.handle({{"method", "textDocument/didOpen"}, {"params", {{"textDocument", document}}}});
    const std::size_t lines = std::ranges::count(text, '\n') + 2;
    for (; choices.size() >= step_bytes && std::chrono::steady_clock::now() < deadline;
         choices.remove_prefix(step_bytes)) {
        const auto byte = [&](std::size_t i) -> std::size_t {
            return static_cast<unsigned char>(choices[i]);
        };
        const Json place = position(byte(0) % lines, byte(1) % 64);
        const Json range{
            {"start", place},
            {"end", position(byte(0) % lines + byte(2) / 240, byte(1) % 64 + byte(2) / 32)}};
        const Json change{{"range", range}, {"text", typed[byte(2) % typed.size()]}};
        if (byte(3) % 2 == 0) {
            server.handle(
                {{"method", "textDocument/didChange"},
                 {"params",
                  {{"textDocument", document}, {"contentChanges", Json::array({change})}}}});
            server.report_next();
        }
        const std::string_view method = methods()[byte(3) / 2 % methods().size()].name;
        server.handle({{"id", method},
                       {"method", method},
                       {"params",
                        {{"textDocument", document},
                         {"position", place},
                         {"newName", "other"},
                         {"range", {{"start", position(0, 0)}, {"end", position(lines, 0)}}}}}});
    }
    return 0;
}
