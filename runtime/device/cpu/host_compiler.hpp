// The system's C++ compiler, run without a shell.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "runtime/cache/module_cache.hpp"

namespace gk::device {

class HostCompiler final : public cache::Compiler {
public:
    /// `wanted` may be empty. Throws `Unavailable` if there is no such compiler.
    explicit HostCompiler(std::string wanted, std::vector<std::string> more_options = {});

    [[nodiscard]] const std::string& path() const { return command_[0]; }
    [[nodiscard]] const std::string& identity() const override { return identity_; }
    [[nodiscard]] cache::Module compile(const std::string& source,
                                        const StopSignal& stop) const override;

private:
    enum class Family : std::uint8_t { unknown, gcc, other };

    [[nodiscard]] bool is_gcc() const;

    std::vector<std::string> command_;
    std::vector<std::string> libraries_{"-lm", "-lgcc"};
    std::string identity_;
    /// Found at the first compile, so that a warm cache starts no process.
    mutable std::atomic<Family> family_ = Family::unknown;
};

/// A loaded shared object.
class SharedObject {
public:
    explicit SharedObject(const std::string& image);
    ~SharedObject();
    SharedObject(const SharedObject&) = delete;
    SharedObject& operator=(const SharedObject&) = delete;

    [[nodiscard]] void* symbol(const char* name) const;

private:
    void* handle_;
};

/// A line of /proc/cpuinfo, without its label.
std::string cpu_fact(std::string_view label);

}  // namespace gk::device
