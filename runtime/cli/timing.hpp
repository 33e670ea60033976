// Where time goes, in words: for `gk bench`, `:time` and `--profile`.
#pragma once

#include <map>
#include <string>

#include "runtime/executor/executor.hpp"

namespace gk::cli {

/// Adds up launches by the last of the source lines that each holds.
class Profile {
public:
    void add(const runtime::TimedLaunch& timed);
    /// The slowest line first.
    [[nodiscard]] std::string table() const;
    [[nodiscard]] std::uint64_t bytes() const;

private:
    struct Line {
        dsl::Span span;
        double seconds = 0;
        std::uint64_t launches = 0;
        std::uint64_t bytes = 0;
    };

    std::map<std::pair<std::string, std::size_t>, Line> lines_;
};

/// Makes the call many times, and reports its first time, its warm time, its launches and its share
/// of `copy_rate`.
std::string time_call(runtime::Executor& executor, const std::function<void()>& call,
                      double copy_rate);

}  // namespace gk::cli
