// NVRTC as a compiler for the module cache. It is found at once, but loaded only to compile.
#pragma once

#include <mutex>

#include "runtime/cache/module_cache.hpp"
#include "runtime/device/device.hpp"

namespace gk::device::cuda {

class Nvrtc final : public cache::Compiler {
public:
    /// Chooses the newest that knows the architecture, but none of a later major version than
    /// `driver_version`, unless that is 0. Throws `Unavailable` if there is none.
    Nvrtc(int architecture, const Options& options, int driver_version);
    ~Nvrtc() override;

    [[nodiscard]] const std::string& path() const { return path_; }
    /// Loads it, to learn whether it is new enough and knows the architecture.
    [[nodiscard]] bool works() const;
    /// As in "13.0".
    [[nodiscard]] std::string version() const;
    [[nodiscard]] const std::string& identity() const override { return identity_; }
    [[nodiscard]] cache::Module compile(const std::string& source,
                                        const StopSignal& stop) const override;

private:
    struct Functions;
    const Functions& functions() const;

    int architecture_;
    std::string path_;
    std::string identity_;
    mutable std::mutex loading_;
    mutable std::unique_ptr<Functions> functions_;
};

}  // namespace gk::device::cuda
