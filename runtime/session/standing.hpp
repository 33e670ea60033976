// What a session's entries have defined, as one source that can be compiled elsewhere.
#pragma once

#include "runtime/session/session.hpp"

namespace gk::runtime {

/// These imports, and each constant and definition that stands now. It has no other statement.
std::string standing_source(Session& session, std::span<const std::string> imports);

}  // namespace gk::runtime
