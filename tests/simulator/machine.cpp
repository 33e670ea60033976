#include "tests/simulator/machine.hpp"

#include <dlfcn.h>
#include <cstdlib>

namespace gk::simulator {
namespace {

constexpr std::size_t longest_queue = 256;

}  // namespace

Machine& machine() {
    static auto* const only = [] {
        auto* const made = new Machine;
        // A program that only loads this library cannot configure it, and `gk build` plans for real
        // GPUs.
        if (std::getenv("GK_TEST_FULL_BLOCKS") != nullptr)
            made->settings = {.threads_per_block = 1024, .threads_per_processor = 2048};
        return made;
    }();
    return *only;
}

std::shared_ptr<Stream> Machine::stream(const void* handle) {
    if (reinterpret_cast<std::uintptr_t>(handle) <= 2) return legacy;
    const auto found = streams.find(handle);
    return found == streams.end() ? nullptr : found->second;
}

void Machine::enqueue(Stream& stream, Work work) const {
    if (stream.capture) {
        stream.capture->push_back(std::move(work));
        return;
    }
    stream.queue.push_back(std::move(work));
    if (stream.queue.size() > longest_queue || !violation.empty()) drain(stream);
}

void Machine::drain(Stream& stream, const bool& enough) {
    while (!enough && !stream.queue.empty()) {
        const Work work = std::move(stream.queue.front());
        stream.queue.pop_front();
        work();
    }
}

void Machine::drain_all() {
    drain(*legacy);
    for (const auto& entry : streams) drain(*entry.second);
}

void configure(const Settings& settings) {
    machine().drain_all();
    machine().settings = settings;
    machine().violation.clear();
    machine().census.failed_a_release = false;
}

Settings& settings() { return machine().settings; }

Census census() { return machine().census; }

std::string library() {
    Dl_info found{};
    dladdr(reinterpret_cast<void*>(&machine), &found);
    return found.dli_fname;
}

}  // namespace gk::simulator
