#include "compiler/check/findings.hpp"

#include <algorithm>
#include <utility>

namespace gk::check {

const std::string* Findings::type_at(const dsl::SourcePtr& source, std::uint32_t offset) const {
    const std::string* innermost = nullptr;
    std::uint32_t shortest = UINT32_MAX;
    for (const auto& [place, type] : types_) {
        const auto& [file, begin, end] = place;
        if (file != source || offset < begin || offset >= end || end - begin >= shortest) continue;
        innermost = &type;
        shortest = end - begin;
    }
    return innermost;
}

void Findings::note_error(const dsl::Diagnostic& error) {
    if (std::ranges::count(errors_, error.span, &dsl::Diagnostic::span) == 0)
        errors_.push_back(error);
}

void Findings::note_type(const dsl::Span& expression, std::string type) {
    types_[{expression.source, expression.begin, expression.end}] = std::move(type);
}

void Findings::add(const Findings& later) {
    for (const dsl::Diagnostic& error : later.errors_) note_error(error);
    for (const auto& [place, type] : later.types_) types_[place] = type;
}

}  // namespace gk::check
