#include "compiler/check/findings.hpp"

#include <algorithm>
#include <utility>

namespace gk::check {

std::optional<Typed> Findings::type_at(const dsl::SourcePtr& source, std::uint32_t offset) const {
    std::optional<Typed> innermost;
    std::uint32_t shortest = UINT32_MAX;
    for (const auto& [place, type] : types_) {
        const auto& [file, begin, end] = place;
        if (file != source || offset < begin || offset >= end || end - begin >= shortest) continue;
        innermost = {{source, begin, end}, type};
        shortest = end - begin;
    }
    return innermost;
}

void Findings::note_error(const dsl::Diagnostic& error) {
    // An unknown function is found both by its name and by its call.
    const auto is_same = [&](const dsl::Diagnostic& known) {
        return known.span.source == error.span.source && known.span.begin == error.span.begin &&
               (known.span.end == error.span.end ||
                (known.kind == dsl::ErrorKind::name && error.kind == known.kind));
    };
    if (std::ranges::none_of(errors_, is_same)) errors_.push_back(error);
}

void Findings::note_type(const dsl::Span& expression, std::string type) {
    types_[{expression.source, expression.begin, expression.end}] = std::move(type);
}

void Findings::add(const Findings& later) {
    for (const dsl::Diagnostic& error : later.errors_) note_error(error);
    for (const auto& [place, type] : later.types_) types_[place] = type;
}

}  // namespace gk::check
