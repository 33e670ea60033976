// Text to syntax tree, in time linear in the text.
#pragma once

#include <cstddef>

#include "dsl/ast.hpp"
#include "dsl/diagnostic.hpp"
#include "support/stop_signal.hpp"

namespace gk::dsl {

inline constexpr std::size_t max_source_bytes = std::size_t{4} << 20;

/// How deep brackets, blocks, indexing, `if … else` expressions, `**` and prefix operators may
/// nest, all counted together. Runs of other operators, and of `else if`, may have any length.
inline constexpr int max_nesting = 256;

/// The text ended inside brackets, a block or a statement, so that more lines could complete it.
/// The REPL catches this and reads on; to everyone else it is a syntax error like any other.
class UnfinishedInput : public ScriptError {
public:
    using ScriptError::ScriptError;
};

/// Throws a `ScriptError` for the first mistake.
Script parse(const SourcePtr& source, const StopSignal& stop = {});
/// The same for some whole statements of a source.
Script parse_part(const Span& part, const StopSignal& stop = {});

}  // namespace gk::dsl
