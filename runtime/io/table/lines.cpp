#include "runtime/io/table/lines.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <cstring>
#include <utility>

namespace gk::io {
namespace {

iconv_t open_converter(const char* encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == reinterpret_cast<iconv_t>(-1))
        throw Error(
            fmt::format("the C library cannot read {}: {}", encoding, std::strerror(errno)));
    return converter;
}

}  // namespace

Decoder::Decoder(const char* encoding) : converter_(open_converter(encoding), iconv_close) {}

std::string Decoder::decode(std::string_view& bytes) const {
    constexpr std::size_t most_growth = 3;
    std::string text(most_growth * bytes.size(), '\0');
    char* in = const_cast<char*>(bytes.data());
    char* out = text.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text.size();
    if (in_left > 0) iconv(converter_.get(), &in, &in_left, &out, &out_left);
    bytes = {in, in_left};
    text.resize(text.size() - out_left);
    return text;
}

void Lines::advance(std::size_t used) {
    text_.erase(0, used);
    held_bytes_ -= used;
    const std::size_t wanted = 2 * held_bytes_ + 1;
    while (!is_at_end_ && held_bytes_ < wanted) read_block();
}

void Lines::read_block() {
    const std::size_t left_over = undecoded_.size();
    undecoded_.resize(left_over + block_bytes);
    const std::size_t got = reader_->read_some(&undecoded_[left_over], block_bytes);
    is_at_end_ = got < block_bytes;
    std::string_view bytes(undecoded_.data(), left_over + got);
    if (std::exchange(is_at_start_, false)) {
        if (bytes.starts_with("PK\3\4"))
            throw Error("it is a zip archive, such as .xlsx; save it as CSV");
        if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
        if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
            utf16_.emplace("UTF-16");
    }
    const std::size_t before = text_.size();
    if (utf16_) {
        append(utf16_->decode(bytes));
    } else {
        append(std::exchange(bytes, {}));
    }
    constexpr std::size_t most_of_a_character = 3;
    if (bytes.size() > (is_at_end_ ? 0 : most_of_a_character)) throw Error("its UTF-16 is damaged");
    undecoded_.assign(std::string(bytes));

    if (is_at_end_) {
        // Some Windows programs end a file with Ctrl-Z.
        if (text_.ends_with('\x1A')) text_.pop_back();
        if (!text_.empty() && !text_.ends_with('\n')) text_ += '\n';
        held_bytes_ = text_.size();
    } else if (const std::size_t last = std::string_view(text_).substr(before).rfind('\n');
               last != std::string_view::npos) {
        held_bytes_ = before + last + 1;
    }
}

/// A line ends in LF, CR or CRLF, or in the CRCRLF that Python's csv module can write on Windows.
void Lines::append(std::string_view text) {
    if (text.find('\0') != std::string_view::npos)
        throw Error(
            "it holds zero bytes, so it is not text, or it is UTF-16 without a byte-order mark");
    while (!text.empty()) {
        if (text[0] == '\r') {
            ++carriage_returns_;
            text.remove_prefix(1);
            continue;
        }
        if (text[0] != '\n') text_.append(carriage_returns_, '\n');
        carriage_returns_ = 0;
        const std::string_view run = text.substr(0, text.find('\r'));
        text_ += run;
        text.remove_prefix(run.size());
    }
}

}  // namespace gk::io
