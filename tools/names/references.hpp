// All the places where a symbol is named, across files.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "tools/names/sight.hpp"

namespace gk::tools {

/// Its definition or first binding is among them, unless that is in the library.
std::vector<dsl::Span> references(const Workspace& workspace, const Symbol& symbol);

/// The message says why, to the user.
class CannotRename : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Throws `CannotRename` if the symbol is not the user's.
void require_renamable(const std::optional<Symbol>& symbol);

/// The places to write the new name at. Throws `CannotRename` if it is no name, or if with it any
/// name could stand for something else than now.
std::vector<dsl::Span> places_to_rename(const Workspace& workspace, const Symbol& symbol,
                                        const std::string& name);

}  // namespace gk::tools
