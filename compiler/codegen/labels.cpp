#include "compiler/codegen/labels.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "compiler/codegen/print.hpp"
#include "compiler/ir/origin.hpp"

namespace gk::codegen {
namespace {

constexpr std::size_t most_name_bytes = 100;

bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::string entry_name(std::string_view definition) {
    std::string name = "gk_";
    for (const char c : definition.substr(0, most_name_bytes))
        name += is_word_character(c) ? std::string{c}
                                     : fmt::format("{:02X}", static_cast<unsigned char>(c));
    return name;
}

/// The path is made absolute here, as NVRTC would make it, so that it is part of the cache's key.
/// PTX takes only ASCII, and NVRTC copies a name into it as it is.
std::string file_name(const dsl::Source& source) {
    std::error_code failure;
    const std::filesystem::path whole = std::filesystem::absolute(source.name(), failure);
    std::string name = failure ? source.name() : whole.lexically_normal().string();
    for (char& c : name) {
        if (!is_word_character(c) && std::string_view("/.-+ ").find(c) == std::string_view::npos)
            c = '_';
    }
    return name;
}

/// A statement of no site, such as a loop's head, counts towards the launch's last line.
std::string print_with_lines(const plan::Launch& launch, const ir::Sites& sites) {
    dsl::Span last;
    for (const ir::SiteId site : launch.sites) {
        if (const dsl::Span span = ir::user_span(sites, site)) last = span;
    }
    if (!last) return print(launch);
    std::map<ir::SiteId, std::string> directives;
    return print(launch.routine, [&](ir::SiteId site) {
        std::string& directive = directives[site];
        if (directive.empty()) {
            const dsl::Span own = ir::user_span(sites, site);
            const dsl::Span& span = own ? own : last;
            directive = fmt::format("#line {} \"{}\"\n", span.line(), file_name(*span.source));
        }
        return directive;
    });
}

}  // namespace

std::string print_labelled(const plan::Launch& launch, const ir::Sites& sites,
                           const plan::DeviceLimits& limits) {
    if (limits.kind == plan::DeviceLimits::Kind::cpu) return print(launch);
    std::string source = limits.wants_line_info ? print_with_lines(launch, sites) : print(launch);
    const std::string definition = ir::called_definition(sites, launch.sites);
    if (definition.empty()) return source;
    return fmt::format("#define gk_kernel {}\n{}", entry_name(definition), source);
}

std::vector<std::string> print_labelled(const plan::Plan& plan, const ir::Sites& sites,
                                        const plan::DeviceLimits& limits, const StopSignal& stop) {
    std::vector<std::string> sources;
    for (const plan::Step& step : plan.steps) {
        stop.throw_if_stopped();
        if (const auto* launch = std::get_if<plan::Launch>(&step))
            sources.push_back(print_labelled(*launch, sites, limits));
    }
    return sources;
}

}  // namespace gk::codegen
