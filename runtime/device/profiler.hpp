// NVTX ranges, for a profiler such as Nsight Systems that has asked for them.
#pragma once

#include <string>

namespace gk::device {

/// Whether NVTX_INJECTION64_PATH names a profiler's library that takes ranges.
bool is_profiled();

/// A range on this thread, for as long as it lives. Without a profiler it does nothing.
class ProfilerRange {
public:
    /// `name` gives a string, and is called only for a profiler.
    template <typename Name>
    explicit ProfilerRange(const Name& name) {
        if (is_profiled()) push(name());
    }
    ~ProfilerRange();
    ProfilerRange(const ProfilerRange&) = delete;
    ProfilerRange& operator=(const ProfilerRange&) = delete;

private:
    /// An empty name makes no range.
    void push(const std::string& name);

    bool is_open_ = false;
};

}  // namespace gk::device
