#include "compiler/check/text.hpp"

#include "compiler/check/expressions.hpp"

namespace gk::check {

std::string formatted(Context& cx, const dsl::FormatString& format) {
    if (!cx.at_top_level()) {
        cx.fail(ErrorKind::context, "an f-string is for the top level only",
                "return the value, and format it there");
    }
    // Where nothing runs, this is the only look that the fields get.
    for (const dsl::FormatPart& part : format.parts) {
        if (part.value && cx.findings != nullptr) evaluate(cx, *part.value);
    }
    std::string text;
    for (const dsl::FormatPart& part : format.parts) {
        text +=
            part.value
                ? cx.ahead_of_statement(*part.value).text_now(*part.value, formatted(cx, part.spec))
                : part.text;
    }
    return text;
}

std::string joined_strings(Context& cx, const Value& a, const Value& b) {
    const auto* first = a.as<std::string>();
    const auto* second = b.as<std::string>();
    if (first == nullptr || second == nullptr) {
        cx.fail(ErrorKind::type,
                fmt::format("'+' cannot join {} and {}", to_string(a), to_string(b)),
                "an f-string makes text of any value, as in f\"run_{n}.csv\"");
    }
    const bool is_in_definition = !cx.at_top_level() && cx.frame->kind != Frame::Kind::constant;
    if (is_in_definition && !cx.frame->scope->is_library) {
        cx.fail(ErrorKind::context, "strings are joined at the top level only",
                "pass the whole string as an argument");
    }
    return *first + *second;
}

}  // namespace gk::check
