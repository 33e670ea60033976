#include "compiler/codegen/writer.hpp"

#include <fmt/format.h>

namespace gk::codegen {

void Writer::close(std::string_view suffix) {
    --depth_;
    line("}}{}", suffix);
}

void Writer::append(fmt::string_view format, fmt::format_args args) {
    fmt::memory_buffer line;
    fmt::vformat_to(fmt::appender(line), format, args);
    text_.append(directive).append(4 * depth_, ' ').append(line.data(), line.size());
    text_ += '\n';
}

void Writer::open_block(std::string_view head) {
    line("{} {{", head);
    ++depth_;
}

}  // namespace gk::codegen
