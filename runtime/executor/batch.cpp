#include "runtime/executor/batch.hpp"

#include <algorithm>

namespace gk::runtime {
namespace {

using device::Commands;

/// A graph takes the host about as long to launch as so many kernels do.
constexpr std::size_t least_replayed = 4;
constexpr std::size_t most_known = 16;
/// Making a graph takes as long as launching its kernels twice, so a batch gets one only if it
/// comes again within so many others. Derived: three pools take turns, and a call ends with a short
/// one.
constexpr int longest_period = 4;
/// Where sizes keep changing, no more than this is kept of blocks that fit no request.
constexpr std::size_t most_idle_bytes = 64 << 20;

}  // namespace

device::Replay* Replays::find(const Commands& commands, std::size_t turn, const Kernels& kernels,
                              device::Stream& stream) {
    std::vector<std::uintptr_t> pattern{turn};
    pattern.reserve(1 + 2 * commands.list.size());
    for (const auto& command : commands.list) {
        const auto* launch = std::get_if<Commands::Launch>(&command);
        pattern.push_back(launch != nullptr ? reinterpret_cast<std::uintptr_t>(launch->kernel) : 0);
        pattern.push_back(launch != nullptr ? launch->size.threads
                                            : std::get<Commands::Clear>(command).bytes);
    }
    const auto found = std::ranges::find(known_, pattern, &Known::pattern);
    if (found == known_.end()) {
        if (known_.size() == most_known) known_.pop_back();
        known_.insert(known_.begin(), {std::move(pattern), kernels});
        return nullptr;
    }
    const bool is_regular = found - known_.begin() < longest_period;
    std::rotate(known_.begin(), found, found + 1);
    if (!known_[0].replay && is_regular) known_[0].replay = stream.prepare(commands);
    return known_[0].replay.get();
}

Batch::Batch(device::Stream& stream, Usage& usage, Replays& replays, std::span<Datum> slots)
    : stream_(stream), usage_(usage), replays_(replays) {
    for (const Datum& slot : slots) {
        const Allocation* const memory = slot.memory.get();
        if (memory == nullptr || pools_[0].owns(memory)) continue;
        const auto has_it = [&](const Datum& other) { return other.memory.get() == memory; };
        if (slot.memory.use_count() > std::ranges::count_if(slots, has_it)) {
            others_.push_back(slot.memory);
            continue;
        }
        const std::shared_ptr<Allocation> lent = pools_[0].add(slot.memory);
        for (Datum& other : slots) {
            if (has_it(other)) other.memory = lent;
        }
    }
}

std::shared_ptr<Allocation> Batch::allocate(std::size_t bytes) {
    BlockPool& pool = pools_[turn_];
    if (std::shared_ptr<Allocation> block = pool.lend(bytes, bytes)) return block;
    if (pool.idle_bytes() > most_idle_bytes) {
        submit();
        pool.drop_idle();
    }
    return pool.add(std::make_shared<Allocation>(stream_, bytes, usage_));
}

void Batch::launch(const std::shared_ptr<const device::Kernel>& kernel, device::LaunchSize size,
                   std::span<const std::uint64_t> arguments) {
    commands_.list.emplace_back(
        Commands::Launch{kernel.get(), size, commands_.arguments.size(), arguments.size()});
    commands_.arguments.insert(commands_.arguments.end(), arguments.begin(), arguments.end());
    if (std::ranges::find(kernels_, kernel) == kernels_.end()) kernels_.push_back(kernel);
}

void Batch::clear(std::byte* memory, std::size_t bytes) {
    if (bytes > 0) commands_.list.emplace_back(Commands::Clear{memory, bytes});
}

void Batch::submit() {
    device::Replay* const replay =
        size() >= least_replayed ? replays_.find(commands_, turn_, kernels_, stream_) : nullptr;
    if (replay != nullptr) {
        replay->run(commands_);
    } else {
        for (const auto& command : commands_.list) {
            if (const auto* launch = std::get_if<Commands::Launch>(&command)) {
                stream_.launch_early(*launch->kernel, launch->size,
                                     std::as_bytes(commands_.arguments_of(*launch)));
            } else {
                const auto& [memory, bytes] = std::get<Commands::Clear>(command);
                stream_.clear(memory, bytes);
            }
        }
    }
    commands_.list.clear();
    commands_.arguments.clear();
    kernels_.clear();
}

}  // namespace gk::runtime
