// Tests that need processes of their own.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <functional>

namespace gk::test {

/// Starts a process that runs `work`, and exits with 0 if that returns true.
inline pid_t start_child(const std::function<bool()>& work) {
    const pid_t child = fork();
    if (child != 0) return child;
    try {
        _exit(work() ? 0 : 1);
    } catch (...) {
        _exit(2);
    }
}

/// As waitpid gives it: 0 for success.
inline int status_of(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

}  // namespace gk::test
