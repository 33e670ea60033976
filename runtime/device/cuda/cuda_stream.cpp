#include "runtime/device/cuda/cuda_stream.hpp"

#include <optional>
#include <tuple>

#include "runtime/device/cuda/graph.hpp"
#include "runtime/device/cuda/spare_blocks.hpp"
#include "runtime/device/cuda/thread_end.hpp"
#include "runtime/device/guest.hpp"

namespace gk::device::cuda {
namespace {

class Event final : public Mark {
public:
    Event(const Context& context, Handle stream, unsigned flags = event_without_timing)
        : context_(context),
          handle_(context.own("make an event", context.driver.event_destroy,
                              context.driver.event_create, flags)) {
        context.call("record an event", context.driver.event_record, handle(), stream);
    }

    [[nodiscard]] bool is_reached() const override {
        const Status status = context_.attempt(context_.driver.event_query, handle());
        if (status != not_ready) context_.driver.check(status, "query an event");
        return status == 0;
    }

    [[nodiscard]] Handle handle() const { return handle_.get(); }

private:
    const Context& context_;
    Owned handle_;
};

/// Where a stream's memory comes from.
enum class Supply : std::uint8_t {
    plain,   ///< the driver, where each free waits for the whole device
    pool,    ///< the pool, in the stream's order
    spares,  ///< its spare blocks, and else the pool
};

class CudaStream final : public Stream {
public:
    CudaStream(const Context& context, Pools pools, Handle stream, Supply supply, Memory counters)
        : context_(context),
          driver_(context.driver),
          pools_(pools),
          handle_(stream),
          supply_(supply),
          uses_pool_(supply != Supply::plain && pools.exist()),
          counters_(std::move(counters)) {}

    ~CudaStream() override {
        if (spare_.all().empty()) return;
        context_.wait_for_all();
        for (const auto& block : spare_.all()) context_.attempt(driver_.free, block.first);
    }
    CudaStream(const CudaStream&) = delete;
    CudaStream& operator=(const CudaStream&) = delete;

    std::byte* allocate(std::size_t bytes) override {
        if (bytes == 0) return nullptr;
        Address memory = keeps(bytes) ? spare_.take(bytes) : nullptr;
        if (memory != nullptr) return memory;
        if (uses_pool_ && is_per_thread(handle_)) wait_as_thread_ends(context_);
        const auto attempt = [&] {
            return uses_pool_ ? context_.attempt(driver_.allocate_from_pool, &memory, bytes,
                                                 pools_.for_size(bytes), handle_)
                              : context_.attempt(driver_.allocate, &memory, bytes);
        };
        Status status = attempt();
        if (status == out_of_memory && pools_.exist()) {
            if (uses_pool_)
                synchronize();
            else
                driver_.check(context_.wait_for_all(), "finish its work");
            for (Handle pool : {pools_.small, pools_.large})
                context_.call("trim the memory pool", driver_.pool_trim, pool, 0);
            status = attempt();
        }
        if (status == out_of_memory) throw OutOfMemory(bytes);
        if (status != 0 && memory != nullptr) release(memory);
        driver_.check(status, "allocate memory");
        return memory;
    }

    void free(std::byte* memory, std::size_t bytes) noexcept override {
        if (keeps(bytes)) memory = spare_.put(memory, bytes);
        if (memory != nullptr) release(memory);
    }

    void clear(std::byte* memory, std::size_t bytes) override {
        if (bytes > 0) context_.call("clear memory", driver_.set_bytes, memory, 0, bytes, handle_);
    }

    /// The value travels in the call itself, so a graph can replay it.
    void set(std::byte* element, std::uint64_t bits, std::size_t bytes) override {
        const std::size_t step = bytes < 4 ? 1 : 4;
        for (std::size_t done = 0; done < bytes; done += step, bits >>= 8 * step) {
            if (step == 1) {
                context_.call("set an element", driver_.set_bytes, element + done, bits, 1,
                              handle_);
            } else {
                context_.call("set an element", driver_.set_words, element + done, bits, 1,
                              handle_);
            }
        }
    }

    void upload(std::byte* to, const void* host, std::size_t bytes) override {
        if (bytes == 0) return;
        context_.call("copy to the GPU", driver_.upload, to, host, bytes, handle_);
        // The driver has staged pageable memory by now. Memory that it knows, it reads only later.
        if (context_.describe(host).memory_type != 0) synchronize();
    }

    void download(void* host, const std::byte* from, std::size_t bytes) override {
        if (bytes > 0) wait("copy from the GPU", driver_.download, host, from, bytes, handle_);
        synchronize();
    }

    void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
        if (bytes > 0) context_.call("copy on the GPU", driver_.copy, to, from, bytes, handle_);
    }

    void launch(const Kernel& kernel, LaunchSize size, std::span<const std::byte> arguments,
                const StopSignal& /*stop*/) override {
        const auto& own = static_cast<const CudaKernel&>(kernel);
        own.opt_in(context_, size.shared_bytes);
        void* parameter = const_cast<std::byte*>(arguments.data());
        driver_.check(
            context_.attempt_directly(driver_.launch, own.function, size.blocks, 1, 1, size.threads,
                                      1, 1, size.shared_bytes, handle_, &parameter, nullptr),
            "launch a kernel");
    }

    void launch_early(const Kernel& kernel, LaunchSize size,
                      std::span<const std::byte> arguments) override {
        const auto& own = static_cast<const CudaKernel&>(kernel);
        if (!own.awaits_earlier) {
            launch(kernel, size, arguments, {});
            return;
        }
        own.opt_in(context_, size.shared_bytes);
        const EarlyStart early;
        const LaunchConfig config{.blocks = {static_cast<unsigned>(size.blocks), 1, 1},
                                  .threads = {static_cast<unsigned>(size.threads), 1, 1},
                                  .shared_bytes = static_cast<unsigned>(size.shared_bytes),
                                  .stream = handle_,
                                  .attributes = &early};
        void* parameter = const_cast<std::byte*>(arguments.data());
        driver_.check(context_.attempt_directly(driver_.launch_with, &config, own.function,
                                                &parameter, nullptr),
                      "launch a kernel");
    }

    std::unique_ptr<Replay> prepare(const Commands& commands) override {
        return make_graph(context_, handle_, commands);
    }

    void synchronize() override { wait("finish its work", driver_.stream_synchronize, handle_); }

    double time(const std::function<void()>& work) override {
        const Event start(context_, handle_, 0);
        work();
        const Event end(context_, handle_, 0);
        synchronize();
        float milliseconds = 0;
        context_.call("time its work", driver_.event_elapsed, &milliseconds, start.handle(),
                      end.handle());
        return milliseconds / 1e3;
    }

    std::unique_ptr<Mark> mark() override { return std::make_unique<Event>(context_, handle_); }

    void precede(void* other) override {
        if (other == handle_) return;
        // A graph cannot depend on work outside it, so that work is finished first.
        if (context_.capture_of(other) != 0 && capture() == 0) {
            synchronize();
            return;
        }
        context_.call("order two streams", driver_.stream_wait, other,
                      Event(context_, handle_).handle(), 0);
    }

    [[nodiscard]] std::uint64_t capture() const override { return context_.capture_of(handle_); }

    std::weak_ptr<void> watch_graph() override {
        using Life = std::shared_ptr<void>;
        Handle graph = nullptr;
        std::ignore = context_.capture_of(handle_, &graph);
        auto life = std::make_unique<Life>(std::make_shared<char>());
        const std::weak_ptr<void> watcher = *life;
        Handle object = nullptr;
        // The driver ends it in a thread of its own, which may not call CUDA.
        context_.call(
            "follow a graph", driver_.user_object_create, &object, life.get(),
            +[](void* ended) { delete static_cast<Life*>(ended); }, 1, without_destructor_wait);
        std::ignore = life.release();
        const Status status =
            context_.attempt(driver_.graph_retain, graph, object, 1, move_references);
        if (status != 0) context_.attempt(driver_.user_object_release, object, 1);
        driver_.check(status, "follow a graph");
        return watcher;
    }

    [[nodiscard]] void* handle() const override { return handle_; }
    [[nodiscard]] std::byte* counters() const override { return counters_.data(); }

private:
    [[nodiscard]] bool keeps(std::size_t bytes) const {
        return supply_ == Supply::spares && bytes <= SpareBlocks::max_bytes;
    }

    /// The side stream's waits are short, and are made under any lock.
    template <typename... Arguments>
    void wait(const char* purpose, Arguments... arguments) const {
        std::optional<ForkPoint> waiting;
        if (supply_ != Supply::plain) waiting.emplace();
        context_.call(purpose, arguments...);
    }

    void release(std::byte* memory) noexcept {
        if (uses_pool_) {
            int status = 0;
            if (context_.attempt_directly(driver_.stream_capture, handle_, &status, nullptr,
                                          nullptr, nullptr, nullptr) == 0 &&
                status == 0) {
                context_.attempt(driver_.free_in_order, memory, handle_);
                return;
            }
            // A graph cannot free it, and a plain free of a pool's memory does not wait.
            context_.wait_for_all();
        }
        context_.attempt(driver_.free, memory);
    }

    const Context& context_;
    const Driver& driver_;
    Pools pools_;
    Handle handle_;
    Supply supply_;
    bool uses_pool_;
    Memory counters_;
    SpareBlocks spare_;
};

}  // namespace

std::unique_ptr<Stream> make_side_stream(const Context& context, Pools pools, Handle stream) {
    return std::make_unique<CudaStream>(context, pools, stream, Supply::plain, Memory());
}

std::unique_ptr<Stream> make_stream(const Context& context, Pools pools, Handle stream,
                                    Stream& side, bool keeps_spare_blocks) {
    return std::make_unique<CudaStream>(context, pools, stream,
                                        keeps_spare_blocks ? Supply::spares : Supply::pool,
                                        zeros(side, counter_bytes));
}

}  // namespace gk::device::cuda
