// The system's C++ compiler, run without a shell.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "runtime/cache/module_cache.hpp"

namespace gk::device {

class HostCompiler final : public cache::Compiler {
public:
    /// Throws `Unavailable` if `wanted`, or else GK_CXX, names a compiler that is not there.
    /// Without a name, it is the system's, which is no part of the identity, so that what is in the
    /// cache runs without it.
    explicit HostCompiler(std::string wanted, std::vector<std::string> more_options = {});

    /// Throws `Unavailable` if there is none.
    [[nodiscard]] std::string path() const;
    [[nodiscard]] const std::string& identity() const override { return identity_; }
    [[nodiscard]] cache::Module compile(const std::string& source,
                                        const StopSignal& stop) const override;

private:
    enum class Family : std::uint8_t { unknown, gcc, other };

    [[nodiscard]] bool is_gcc() const;

    std::string wanted_;
    std::vector<std::string> options_;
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
