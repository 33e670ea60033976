// Mistakes in a script or its data, as data, and how they are shown.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "dsl/source.hpp"

namespace gk::dsl {

enum class ErrorKind : std::uint8_t {
    syntax,     ///< the text is not gk
    name,       ///< a name is unknown, unassigned or defined twice
    type,       ///< an element type or a kind of value does not fit
    rank,       ///< a number of axes does not fit
    shape,      ///< sizes disagree
    argument,   ///< a call's arguments don't match its parameters
    context,    ///< a construct stands where it is not allowed, as `print` in a kernel
    index,      ///< a position is out of range
    value,      ///< a value is outside what an operation takes
    assertion,  ///< one of the script's own assertions failed
    file,       ///< a file can't be read, understood or written
    limit,      ///< past one of gk's stated limits
    memory,     ///< the device has no room
};

std::string_view name(ErrorKind kind);

/// A second place that explains an error: a call that led to it, or where a value arose.
struct Note {
    Span span;
    std::string message;
};

struct Diagnostic {
    ErrorKind kind = ErrorKind::syntax;
    Span span;            ///< may be nowhere, as for a file named on the command line
    std::string message;  ///< what was found and what was expected; lower case, no full stop
    std::string hint;     ///< the fix, if one is known
    std::vector<Note> notes;
};

/// "FILE:LINE:COL: error: message", the marked line, the hint and the notes; no last newline.
std::string render(const Diagnostic& diagnostic, bool colour = false);

/// `what()` is the diagnostic rendered without colour.
class ScriptError : public std::runtime_error {
public:
    explicit ScriptError(Diagnostic diagnostic);

    [[nodiscard]] const Diagnostic& diagnostic() const { return diagnostic_; }
    [[nodiscard]] ErrorKind kind() const { return diagnostic_.kind; }

private:
    Diagnostic diagnostic_;
};

/// Throws a `ScriptError` that has no notes.
[[noreturn]] void fail(ErrorKind kind, Span span, std::string message, std::string hint = {});

/// The candidate that `name` is most likely a slip for, if any is close. The first of equals wins.
std::optional<std::string> nearest_name(std::string_view name,
                                        std::span<const std::string> candidates);

}  // namespace gk::dsl
