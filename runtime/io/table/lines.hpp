// A table's bytes, some whole lines at a time, each ended by LF.
//
// No encoding is guessed, for none is needed: separators and numbers are the same bytes in UTF-8
// and in the 8-bit code pages. Only UTF-16, which announces itself by its byte-order mark, is
// converted.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "runtime/io/formats.hpp"

namespace gk::io {

/// Turns text of a named encoding into UTF-8.
class Decoder {
public:
    explicit Decoder(const char* encoding);

    /// Takes from `bytes` all that is valid and whole.
    [[nodiscard]] std::string decode(std::string_view& bytes) const;

private:
    std::unique_ptr<void, int (*)(void*)> converter_;
};

class Lines {
public:
    explicit Lines(const Reader& reader) : reader_(&reader) {}

    [[nodiscard]] std::string_view held() const { return {text_.data(), held_bytes_}; }
    /// Whether nothing follows what is held.
    [[nodiscard]] bool is_at_end() const { return is_at_end_; }

    /// Drops the first bytes of what is held, and reads at least as much again as it keeps.
    void advance(std::size_t used);

private:
    void read_block();
    void append(std::string_view text);

    const Reader* reader_;
    std::string text_;  ///< the lines that are held, and the start of the next
    std::size_t held_bytes_ = 0;
    std::string undecoded_;
    std::optional<Decoder> utf16_;
    std::size_t carriage_returns_ = 0;  ///< that ended the bytes so far
    bool is_at_start_ = true;
    bool is_at_end_ = false;
};

}  // namespace gk::io
