// Runs numbered tasks on all the cores that the process may use.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "runtime/device/guest.hpp"
#include "support/stop_signal.hpp"

namespace gk::device {

int usable_cores();

class Workers {
public:
    Workers();
    ~Workers();

    /// Returns when all are done. The caller takes part, and threads start at the first need, in a
    /// forked child too. It is a fork point. No task starts once `stop` is raised.
    void run(std::int64_t tasks, const std::function<void(std::int64_t)>& task,
             const StopSignal& stop);

private:
    class Crew;
    void abandon_parents_crew();

    LongMutex one_job_;
    std::unique_ptr<Crew> crew_;
};

}  // namespace gk::device
