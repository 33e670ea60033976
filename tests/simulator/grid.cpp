#include "tests/simulator/grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstring>
#include <functional>
#include <list>
#include <memory>
#include <numeric>
#include <random>

namespace gk::simulator {
namespace {

using boost::context::fiber;

constexpr unsigned warp_size = 32;
constexpr std::size_t resident_clusters = 3;
constexpr std::size_t shared_limit = 48 * 1024;
constexpr std::size_t most_alignment = 1024;
constexpr std::size_t stack_bytes = 256 * 1024 + 320;  // off a power of two, to spread over caches
/// So many yields in a row, with no thread ending, are taken for an endless wait.
constexpr std::uint64_t patience = 50'000'000;

struct Block;

/// Work that runs beside a thread, in batches of which the last is still open.
using Batches = std::vector<std::vector<std::function<void()>>>;

struct Thread {
    Block* block = nullptr;
    unsigned index = 0;
    unsigned cluster_arrivals = 0;
    fiber paused;
    std::array<Batches, 2> queues{Batches(1), Batches(1)};
};

/// Where a number of threads wait for each other.
struct Meeting {
    std::vector<Thread*> waiting;
    unsigned arrived = 0;
    unsigned round = 0;
};

struct Warp {
    Meeting meeting;
    using Given = std::array<std::byte, warp_size * SimulatorHooks::shared_bytes_a_lane>;
    alignas(16) std::array<Given, 2> given{};  ///< by the parity of the round
};

struct SharedArray {
    std::byte* memory;
    std::size_t bytes;
    unsigned address;  ///< as the matrix instructions name it
};

struct Cluster;

struct Block {
    Cluster* cluster = nullptr;
    unsigned index = 0;
    unsigned running = 0;
    std::vector<Thread> threads;
    std::vector<Thread*> ready;
    std::vector<Warp> warps;
    Meeting barrier;
    int barrier_line = 0;
    std::array<bool, 2> votes{};
    std::map<const void*, SharedArray> shared;
};

struct Cluster {
    std::vector<Block> blocks;
    Meeting barrier;
};

class Grid {
public:
    Grid(const Launch& launch, Arena& arena, std::uint64_t seed)
        : entry_(*launch.entry.lock()),
          parameter_(launch.parameter.data()),
          threads_(launch.threads),
          asked_shared_bytes_(launch.shared_bytes),
          arena_(arena),
          random_(seed),
          waiting_(launch.blocks / entry_.cluster) {
        std::iota(waiting_.begin(), waiting_.end(), 0);
        std::ranges::shuffle(waiting_, random_);
        arena.describe(hooks_);
        hooks_.violation = [](const char* what) { running->violate(what); };
        hooks_.yield = [] { running->yield(); };
        hooks_.barrier = [](int line, bool vote) { return running->barrier(line, vote); };
        hooks_.share = [](const void* own, unsigned long bytes) {
            return running->share(own, bytes);
        };
        hooks_.defer = [](SimulatorHooks::Queue queue, void (*work)(const void*), const void* state,
                          unsigned long bytes) {
            const auto* const first = static_cast<const std::byte*>(state);
            running->current_->queues.at(queue).back().emplace_back(
                [work, copy = std::vector(first, first + bytes)] { work(copy.data()); });
        };
        hooks_.close = [](SimulatorHooks::Queue queue) {
            running->current_->queues.at(queue).emplace_back();
        };
        hooks_.await = [](SimulatorHooks::Queue queue, unsigned pending) {
            await(running->current_->queues.at(queue), pending);
        };
        hooks_.shared_address = [](const void* place) {
            return running->shared_address(static_cast<const std::byte*>(place));
        };
        hooks_.shared_place = [](unsigned address) { return running->shared_place(address); };
        hooks_.shared = [](const void* name, unsigned long bytes) -> void* {
            return running->shared(*running->current_->block, name, bytes);
        };
        hooks_.in_block = [](void* place, unsigned rank) -> void* {
            return running->in_block(static_cast<std::byte*>(place), rank);
        };
        hooks_.cluster_arrive = [] { running->cluster_arrive(); };
        hooks_.cluster_wait = [] { running->cluster_wait(); };
    }

    ~Grid() {
        for (const auto& cluster : resident_) release(*cluster);
    }
    Grid(const Grid&) = delete;
    Grid& operator=(const Grid&) = delete;

    [[nodiscard]] bool is_done() const { return waiting_.empty() && resident_.empty(); }
    [[nodiscard]] const std::string& violation() const { return violation_; }

    void take_turn() {
        running = this;
        hooks_.asked_shared_bytes = asked_shared_bytes_;
        for (; !waiting_.empty() && resident_.size() < resident_clusters; waiting_.pop_back())
            start(waiting_.back());
        run_some();
        std::erase_if(resident_, [&](const auto& cluster) {
            const bool is_over = std::ranges::all_of(
                cluster->blocks, [](const Block& block) { return block.running == 0; });
            if (is_over) release(*cluster);
            return is_over;
        });
    }

private:
    /// The hooks are plain functions, and one grid has its turn at a time.
    static inline Grid* running = nullptr;
    static inline SimulatorHooks hooks_{};

    void start(unsigned number) {
        Cluster& cluster = *resident_.emplace_back(std::make_unique<Cluster>());
        cluster.blocks.resize(entry_.cluster);
        unsigned index = number * entry_.cluster;
        for (Block& block : cluster.blocks) {
            block = {&cluster, index++, threads_};
            block.threads.resize(threads_);
            block.warps.resize((threads_ + warp_size - 1) / warp_size);
            for (unsigned i = 0; i < threads_; ++i)
                block.ready.push_back(&(block.threads[i] = {&block, i}));
        }
    }

    void release(Cluster& cluster) {
        for (const Block& block : cluster.blocks) {
            for (const auto& array : block.shared) arena_.free(array.second.memory);
        }
    }

    /// Gives one block a turn of any length, so that blocks get far ahead of each other.
    void run_some() {
        std::vector<Block*> runnable;
        for (const auto& cluster : resident_) {
            for (Block& block : cluster->blocks) {
                if (!block.ready.empty()) runnable.push_back(&block);
            }
        }
        if (runnable.empty()) violation_ = "a barrier or a shuffle that not all threads reach";
        if (idle_turns_ > patience) violation_ = "a wait that never ends";
        if (!violation_.empty()) return;
        std::vector<Thread*>& ready = runnable[random_() % runnable.size()]->ready;
        for (auto turns = 1 + random_() % (8 * threads_);
             turns > 0 && !ready.empty() && violation_.empty(); --turns) {
            std::swap(ready[random_() % ready.size()], ready.back());
            current_ = ready.back();
            ready.pop_back();
            resume(*current_);
        }
    }

    void resume(Thread& thread) {
        hooks_.thread.x = thread.index;
        hooks_.block.x = thread.block->index;
        ++idle_turns_;
        if (!thread.paused) {
            thread.paused = fiber(std::allocator_arg, stacks(), [this, &thread](fiber&& scheduler) {
                scheduler_ = std::move(scheduler);
                entry_.enter(parameter_, &hooks_);
                --thread.block->running;
                idle_turns_ = 0;
                return std::move(scheduler_);
            });
        }
        thread.paused = std::move(thread.paused).resume();
    }

    static boost::context::pooled_fixedsize_stack& stacks() {
        static auto* const pool = new boost::context::pooled_fixedsize_stack(stack_bytes);
        return *pool;
    }

    void pause() { scheduler_ = std::move(scheduler_).resume(); }

    void yield() {
        current_->block->ready.push_back(current_);
        pause();
    }

    void violate(std::string_view what) {
        violation_ = fmt::format("{}, by thread {} of block {}", what, current_->index,
                                 current_->block->index);
        pause();
    }

    static void arrive(Meeting& meeting, unsigned expected) {
        if (++meeting.arrived < expected) return;
        for (Thread* thread : meeting.waiting) thread->block->ready.push_back(thread);
        meeting.waiting.clear();
        meeting.arrived = 0;
        ++meeting.round;
    }

    /// Returns the parity of the round.
    unsigned meet(Meeting& meeting, unsigned expected) {
        const unsigned round = meeting.round;
        meeting.waiting.push_back(current_);
        arrive(meeting, expected);
        pause();
        return round % 2;
    }

    bool barrier(int line, bool vote) {
        Block& block = *current_->block;
        bool& votes = block.votes[block.barrier.round % 2];
        if (block.barrier.arrived == 0)
            std::tie(block.barrier_line, votes) = std::pair(line, false);
        if (block.barrier_line != line) violate("a barrier other than the one where the rest wait");
        votes = votes || vote;
        return block.votes[meet(block.barrier, threads_)];
    }

    const void* share(const void* own, std::size_t bytes) {
        Warp& warp = current_->block->warps[current_->index / warp_size];
        const std::size_t place = current_->index % warp_size * SimulatorHooks::shared_bytes_a_lane;
        std::memcpy(&warp.given[warp.meeting.round % 2][place], own, bytes);
        return warp.given[meet(warp.meeting, warp_size)].data();
    }

    static void await(Batches& batches, std::size_t pending) {
        for (; batches.size() > pending + 1; batches.erase(batches.begin())) {
            for (const auto& work : batches.front()) work();
        }
    }

    unsigned shared_address(const std::byte* place) {
        for (const auto& [name, array] : current_->block->shared) {
            if (place >= array.memory && place < array.memory + array.bytes)
                return array.address + (place - array.memory);
        }
        violate("the address in shared memory of a place outside it");
        return 0;
    }

    const void* shared_place(unsigned address) {
        for (const auto& [name, array] : current_->block->shared) {
            if (address - array.address < array.bytes)
                return array.memory + address - array.address;
        }
        violate("an address outside shared memory");
        return nullptr;
    }

    std::byte* shared(Block& block, const void* name, std::size_t bytes) {
        if (const auto known = block.shared.find(name); known != block.shared.end())
            return known->second.memory;
        std::size_t total = bytes;
        unsigned address = 0;
        for (const auto& array : block.shared) {
            total += array.second.bytes;
            address += (array.second.bytes / most_alignment + 1) * most_alignment;
        }
        if (total > std::max<std::size_t>(shared_limit, asked_shared_bytes_))
            violate("more shared memory than a block has");
        return (block.shared[name] = {arena_.allocate(bytes), bytes, address}).memory;
    }

    std::byte* in_block(const std::byte* place, unsigned rank) {
        Cluster& cluster = *current_->block->cluster;
        if (rank >= cluster.blocks.size() || cluster.barrier.round == 0 ||
            cluster.blocks[rank].running == 0)
            violate("a write to a block that may not be running");
        for (const auto& [name, array] : current_->block->shared) {
            if (place >= array.memory && place < array.memory + array.bytes)
                return shared(cluster.blocks[rank], name, array.bytes) + (place - array.memory);
        }
        violate("a write to another block outside shared memory");
        return nullptr;
    }

    void cluster_arrive() {
        Meeting& barrier = current_->block->cluster->barrier;
        if (current_->cluster_arrivals++ != barrier.round)
            violate("a second arrival at a cluster's barrier");
        arrive(barrier, threads_ * entry_.cluster);
    }

    void cluster_wait() {
        Meeting& barrier = current_->block->cluster->barrier;
        if (barrier.round >= current_->cluster_arrivals) return;
        barrier.waiting.push_back(current_);
        pause();
    }

    const Entry& entry_;
    const void* parameter_;
    unsigned threads_;
    unsigned asked_shared_bytes_;
    Arena& arena_;
    std::minstd_rand random_;
    std::vector<unsigned> waiting_;  ///< the clusters that have not started
    fiber scheduler_;
    std::vector<std::unique_ptr<Cluster>> resident_;
    Thread* current_ = nullptr;
    std::uint64_t idle_turns_ = 0;
    std::string violation_;
};

}  // namespace

std::string run_grids(std::span<const Launch> launches, Arena& arena, std::uint64_t seed) {
    std::list<Grid> grids;
    for (const Launch& launch : launches) {
        if (launch.entry.expired()) return "a launch of a module that was unloaded";
        grids.emplace_back(launch, arena, seed++);
    }
    for (; !grids.empty(); grids.remove_if(std::mem_fn(&Grid::is_done))) {
        for (Grid& grid : grids) {
            grid.take_turn();
            if (!grid.violation().empty()) return grid.violation();
        }
    }
    return {};
}

}  // namespace gk::simulator
