#include "tests/simulator/machine.hpp"

#include <dlfcn.h>

namespace gk::simulator {
namespace {

constexpr std::size_t longest_queue = 256;

}  // namespace

Machine& machine() {
    static auto* const only = new Machine;
    return *only;
}

std::shared_ptr<Stream> Machine::stream(const void* handle) {
    if (reinterpret_cast<std::uintptr_t>(handle) <= 2) return legacy;
    const auto found = streams.find(handle);
    return found == streams.end() ? nullptr : found->second;
}

void Machine::enqueue(Stream& stream, Work work) {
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
