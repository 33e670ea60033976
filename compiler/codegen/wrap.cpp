#include "compiler/codegen/wrap.hpp"

#include <algorithm>

namespace gk::codegen {

/// Defined by gk_embed.
std::span<const std::pair<std::string_view, std::string_view>> embedded_headers();

namespace {

void paste(std::string_view name, Headers& pasted, std::string& text) {
    constexpr std::string_view directive = "#include \"";
    if (!pasted.insert(name).second) return;
    const auto all = embedded_headers();
    std::string_view rest =
        std::ranges::find(all, name, [](const auto& header) { return header.first; })->second;
    while (!rest.empty()) {
        const std::string_view line = rest.substr(0, rest.find('\n') + 1);
        rest.remove_prefix(line.size());
        if (line.starts_with(directive)) {
            paste(line.substr(directive.size(), line.rfind('"') - directive.size()), pasted, text);
        } else {
            text += line;
        }
    }
}

std::string type_of(const plan::Argument& argument) {
    using enum plan::Argument::Kind;
    switch (argument.kind) {
        case scalar: return std::string(name_of(argument.dtype));
        case buffer:
            return fmt::format("{}{}*", argument.written ? "" : "const ", name_of(argument.dtype));
        case counters: return "u32*";
        case fault_record: return "u64*";
        default: return "u64";
    }
}

}  // namespace

std::string wrap(const plan::Launch& launch, const ValuePrinter& body, std::string_view signature,
                 bool by_pointer) {
    std::string text = "namespace gk {\n\n";
    Headers pasted;
    for (const std::string_view header : body.headers) paste(header, pasted, text);

    const Names names = argument_names(launch.arguments);
    std::string locals;
    text += "\nstruct Args {\n";
    for (std::size_t i = 0; i < names.size(); ++i) {
        text += fmt::format("    alignas(8) {} {};\n", type_of(launch.arguments[i]), names[i]);
        locals +=
            fmt::format("    const auto {0} = args{1}{0};\n", names[i], by_pointer ? "->" : ".");
    }
    return fmt::format("{}}};\n\nextern \"C\" {} {{\n{}{}}}\n\n}}  // namespace gk\n", text,
                       signature, locals, body.out.text());
}

}  // namespace gk::codegen
