// What can be known of a script without running it, however much of it is broken.
#pragma once

#include <vector>

#include "compiler/driver/check_script.hpp"
#include "tools/text/mending.hpp"

namespace gk::tools {

class Analysis {
public:
    /// The outline and the inquiry's precedents must outlive this. Throws `Interrupted` if the
    /// inquiry asks to stop.
    Analysis(const Outline& outline, const check::ImportLoader& loader,
             const driver::Inquiry& inquiry);

    /// Each error that does not follow from another, in the order of their causes.
    [[nodiscard]] const std::vector<dsl::Diagnostic>& errors() const { return errors_; }
    /// The place in the script that led to an error, which may lie in an imported file.
    [[nodiscard]] dsl::Span cause_of(const dsl::Diagnostic& error) const;

    [[nodiscard]] const Outline& outline() const { return outline_; }
    /// The checker saw the mended text, so the spans that it gives are that text's.
    [[nodiscard]] const Mending& mending() const { return mending_; }
    /// Checks again what reaches the inquiry's focus, to learn more of it.
    check::Findings inquire(driver::Inquiry inquiry) const;

private:
    void enter(const check::ImportLoader& loader, const StopSignal& stop);
    void report(dsl::Diagnostic error);

    const Outline& outline_;
    Mending mending_;
    check::Module module_;
    const dsl::Script* script_ = nullptr;  ///< null if the text is beyond mending
    driver::Precedents* precedents_;
    std::vector<dsl::Diagnostic> errors_;
    bool lacks_import_ = false;
};

}  // namespace gk::tools
