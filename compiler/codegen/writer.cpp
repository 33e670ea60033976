#include "compiler/codegen/writer.hpp"

namespace gk::codegen {

void Writer::close(std::string_view suffix) {
    --depth_;
    line("}}{}", suffix);
}

void Writer::append(std::string_view line) {
    if (!line.empty()) text_.append(4 * depth_, ' ').append(line);
    text_ += '\n';
}

void Writer::open_block(std::string_view head) {
    line("{}{}{{", head, head.empty() ? "" : " ");
    ++depth_;
}

}  // namespace gk::codegen
