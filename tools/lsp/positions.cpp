#include "tools/lsp/positions.hpp"

#include <fmt/core.h>

#include <cctype>
#include <charconv>
#include <filesystem>

#include "dsl/utf8.hpp"

namespace gk::tools::lsp {
namespace {

constexpr std::string_view file_scheme = "file://";

/// Those of the character that the byte starts. One of four bytes takes two.
std::size_t utf16_units(char byte) {
    if (!dsl::starts_character(byte)) return 0;
    return static_cast<unsigned char>(byte) >= 0xF0 ? 2 : 1;
}

}  // namespace

std::size_t utf16_length(std::string_view text) {
    std::size_t units = 0;
    for (const char byte : text) units += utf16_units(byte);
    return units;
}

Position position_of(const dsl::Source& source, std::size_t offset) {
    const std::size_t line = source.position(offset).line;
    return {line - 1, utf16_length({source.line(line).data(), source.text().data() + offset})};
}

std::uint32_t offset_of(const dsl::Source& source, Position position) {
    const std::string& text = source.text();
    if (position.line >= source.position(text.size()).line) return text.size();
    const std::string_view line = source.line(position.line + 1);
    std::size_t bytes = 0;
    for (std::size_t units = 0; bytes < line.size(); ++bytes) {
        units += utf16_units(line[bytes]);
        if (units > position.character) break;
    }
    return line.data() - text.data() + bytes;
}

std::string path_of(std::string_view uri) {
    if (!uri.starts_with(file_scheme)) return std::string(uri);
    std::string path;
    for (std::size_t i = uri.find('/', file_scheme.size()); i < uri.size(); ++i) {
        unsigned char byte = uri[i];
        const std::string_view digits = uri.substr(i + 1, 2);
        if (unsigned char coded = 0;
            byte == '%' &&
            std::from_chars(digits.begin(), digits.end(), coded, 16).ptr - digits.begin() == 2) {
            byte = coded;
            i += 2;
        }
        path += static_cast<char>(byte);
    }
    return std::filesystem::path(path).lexically_normal();
}

std::string uri_of(std::string_view path) {
    std::string uri(file_scheme);
    for (const unsigned char byte : path) {
        const bool is_plain =
            std::isalnum(byte) != 0 ||
            std::string_view("/-._~").find(static_cast<char>(byte)) != std::string_view::npos;
        uri += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
    }
    return uri;
}

}  // namespace gk::tools::lsp
