#include "runtime/device/cpu/command.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <future>
#include <memory>
#include <tuple>

#include "runtime/device/error.hpp"

namespace gk::device {
namespace {

/// Starts the program as the leader of a process group, in which SIGTERM has its usual effect.
pid_t spawn(std::vector<std::string>& command, const std::string& log) {
    const auto check = [&](int error) {
        if (error != 0)
            throw Error(fmt::format("cannot run {}: {}", command[0], std::strerror(error)));
    };
    posix_spawn_file_actions_t actions;
    check(posix_spawn_file_actions_init(&actions));
    const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)>
        owned_actions(&actions, posix_spawn_file_actions_destroy);
    check(posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT,
                                           0600));
    check(posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO));

    posix_spawnattr_t attributes;
    check(posix_spawnattr_init(&attributes));
    const std::unique_ptr<posix_spawnattr_t, int (*)(posix_spawnattr_t*)> owned_attributes(
        &attributes, posix_spawnattr_destroy);
    sigset_t signals;
    sigemptyset(&signals);
    check(posix_spawnattr_setsigmask(&attributes, &signals));
    sigaddset(&signals, SIGTERM);
    check(posix_spawnattr_setsigdefault(&attributes, &signals));
    check(posix_spawnattr_setflags(
        &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));

    std::vector<char*> arguments(command.size() + 1);
    for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
    pid_t child = 0;
    check(posix_spawn(&child, arguments[0], &actions, &attributes, arguments.data(), environ));
    return child;
}

}  // namespace

bool run_command(std::vector<std::string> command, const std::string& log, const StopSignal& stop) {
    const pid_t child = spawn(command, log);
    std::future<bool> succeeded = std::async(std::launch::async, [child] {
        int status = 0;
        while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
        }
        return status == 0;
    });
    if (stop.wait_for(succeeded)) return succeeded.get();
    // This fails only if they have all ended by themselves.
    std::ignore = kill(-child, SIGTERM);
    throw Interrupted{};
}

}  // namespace gk::device
