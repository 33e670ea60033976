// Checks a whole script, and runs none of it.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/check/check.hpp"
#include "compiler/driver/precedents.hpp"
#include "compiler/ir/tape.hpp"
#include "dsl/diagnostic.hpp"

namespace gk::driver {

/// A definition that was checked by its annotations, or an expression of the top level.
struct CheckedPart {
    const dsl::Definition* definition = nullptr;
    dsl::Span span;
    const check::Checked& checked;
    /// Absent if only a run would show their sizes. A definition's are `annotated_examples`.
    std::optional<std::vector<ir::InputFacts>> arguments;
};

struct Inquiry {
    ir::MathMode math = ir::MathMode::standard;
    /// These two are as in a `check::Request`.
    std::function<bool()> should_stop;
    dsl::Span watched;
    /// Gets each part that has no error: first the definitions, and then the top level in order.
    std::function<void(const CheckedPart&)> on_checked;
    /// If set, a part is passed over where these show its outcome. It then gives no types, and
    /// `on_checked` does not get it. They must have been made in the same math mode.
    Precedents* precedents = nullptr;
    /// With precedents: each part that reaches into this is checked, and they stay as they are.
    /// Without a focus, they become those of this script.
    dsl::Span focus;
};

/// The errors that show without running the script or reading its data, and that do not follow from
/// each other. With them come the types of its expressions. The script is the module's.
check::Findings analyse(const check::Module& module, const dsl::Script& script,
                        const Inquiry& inquiry = {});

/// Those errors in the order of the text, or else the first that keeps it out of a module.
std::vector<dsl::Diagnostic> check_script(const dsl::SourcePtr& source, ir::MathMode math);

}  // namespace gk::driver
