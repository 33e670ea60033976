#include "tools/analysis/analysis.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "dsl/parser.hpp"

namespace gk::tools {
namespace {

/// Each error that shows only in the whole script, as a name that is defined twice does, costs
/// another parse.
constexpr int most_parses = 50;

/// Its size or its encoding, for which no statement is to blame.
bool is_about_the_file(const dsl::ScriptError& error) {
    const dsl::Span& span = error.diagnostic().span;
    return span.begin == span.end && span.end < span.source->text().size() &&
           dynamic_cast<const dsl::UnfinishedInput*>(&error) == nullptr;
}

}  // namespace

Analysis::Analysis(const Outline& outline, const check::ImportLoader& loader,
                   const driver::Inquiry& inquiry)
    : outline_(outline), mending_(outline), precedents_(inquiry.precedents) {
    enter(loader, StopSignal(inquiry.should_stop));
    const check::Findings findings = inquire(inquiry);
    for (const dsl::Diagnostic& error : findings.errors()) {
        // The import may have been meant to bring that name.
        if (!lacks_import_ || error.kind != dsl::ErrorKind::name) report(error);
    }
    std::ranges::stable_sort(errors_, {},
                             [&](const dsl::Diagnostic& error) { return cause_of(error).begin; });
}

/// Mends the script until a module takes it.
void Analysis::enter(const check::ImportLoader& loader, const StopSignal& stop) {
    // The module keeps the loader.
    const auto last_import = std::make_shared<dsl::Span>();
    const check::ImportLoader noting = [loader, last_import,
                                        name = outline_.source->name()](const dsl::Import& import) {
        if (import.span.source->name() == name) *last_import = import.span;
        return loader(import);
    };
    for (int parses = 0; parses < most_parses; ++parses) {
        bool has_parsed = false;
        try {
            dsl::Script script = dsl::parse(mending_.mended(), stop);
            has_parsed = true;
            module_ = check::Module(noting);
            script_ = &module_.add(std::move(script));
            break;
        } catch (const dsl::ScriptError& thrown) {
            dsl::Diagnostic error = thrown.diagnostic();
            if (!has_parsed && parses == 0) {
                if (is_about_the_file(thrown)) return report(error);
                errors_ = mending_.mend_syntax();
                continue;
            }
            const bool is_imported = error.span.source != mending_.mended();
            if (is_imported) error.notes.push_back({*last_import, "imported here"});
            const dsl::Span place = mending_.to_original(is_imported ? *last_import : error.span);
            report(error);
            if (!place || !mending_.replace_statement_at(place.begin)) return;
        }
    }
    const auto written = std::ranges::count_if(
        outline_.tokens, [](const Token& token) { return token.is("import"); });
    lacks_import_ = script_ != nullptr && std::ssize(script_->imports) < written;
}

void Analysis::report(dsl::Diagnostic error) {
    const bool has_place = static_cast<bool>(error.span);
    error.span = mending_.to_original(error.span);
    if (has_place && !error.span) return;
    for (dsl::Note& note : error.notes) note.span = mending_.to_original(note.span);
    std::erase_if(error.notes, [](const dsl::Note& note) { return !note.span; });
    errors_.push_back(std::move(error));
}

dsl::Span Analysis::cause_of(const dsl::Diagnostic& error) const {
    if (error.span.source == outline_.source) return error.span;
    for (const dsl::Note& note : error.notes) {
        if (note.span.source == outline_.source) return note.span;
    }
    const auto import = std::ranges::find_if(outline_.tokens,
                                             [](const Token& token) { return token.is("import"); });
    return import != outline_.tokens.end() ? outline_.span(*import) : dsl::Span{outline_.source};
}

check::Findings Analysis::inquire(driver::Inquiry inquiry) const {
    inquiry.precedents = precedents_;
    return script_ != nullptr ? driver::analyse(module_, *script_, inquiry) : check::Findings();
}

}  // namespace gk::tools
