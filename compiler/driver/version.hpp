#pragma once

namespace gk::driver {

/// The release and a digest of the compiler's sources, as in "0.2.0+5f1c09a2b7d3e846". Two builds
/// of gk with the same version generate the same code.
const char* version();

}  // namespace gk::driver
