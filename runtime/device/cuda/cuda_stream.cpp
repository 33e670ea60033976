#include "runtime/device/cuda/cuda_stream.hpp"

#include "compiler/plan/plan.hpp"
#include "runtime/device/cuda/spare_blocks.hpp"

namespace gk::device::cuda {
namespace {

/// While any stream is captured, calls that allocate or wait need this thread's leave.
class RelaxedCapture {
public:
    explicit RelaxedCapture(const Context& context) : context_(context) {
        context.call("allow work beside a capture", context.driver.exchange_capture_mode, &mode_);
    }
    ~RelaxedCapture() { context_.attempt(context_.driver.exchange_capture_mode, &mode_); }
    RelaxedCapture(const RelaxedCapture&) = delete;
    RelaxedCapture& operator=(const RelaxedCapture&) = delete;

private:
    const Context& context_;
    int mode_ = relaxed_capture;
};

class Event final : public Mark {
public:
    Event(const Context& context, Handle stream, unsigned flags = event_without_timing)
        : context_(context),
          handle_(context.own("make an event", context.driver.event_destroy,
                              context.driver.event_create, flags)) {
        context.call("record an event", context.driver.event_record, handle(), stream);
    }

    [[nodiscard]] bool is_reached() const override {
        const RelaxedCapture relaxed(context_);
        const Status status = context_.attempt(context_.driver.event_query, handle());
        if (status != not_ready) context_.driver.check(status, "query an event");
        return status == 0;
    }

    [[nodiscard]] Handle handle() const { return handle_.get(); }

private:
    const Context& context_;
    Owned handle_;
};

class CudaStream final : public Stream {
public:
    CudaStream(const Context& context, Handle pool, Handle stream, bool keeps_spare_blocks)
        : context_(context),
          driver_(context.driver),
          pool_(pool),
          handle_(stream),
          keeps_spare_blocks_(keeps_spare_blocks) {}

    ~CudaStream() override {
        if (spare_.all().empty()) return;
        // The host may have destroyed its stream, with work still in it.
        if (handle_ != home_->handle_) context_.attempt(driver_.context_synchronize);
        for (const auto& block : spare_.all()) home_->free(block.first, block.second);
    }
    CudaStream(const CudaStream&) = delete;
    CudaStream& operator=(const CudaStream&) = delete;

    void make_state(Handle home) {
        const RelaxedCapture relaxed(context_);
        home_ = std::make_unique<CudaStream>(context_, pool_, home, false);
        state_ = Memory(*home_, fault_bytes + sizeof(std::uint32_t) * plan::stream_counters);
        home_->clear(state_.data(), state_.bytes());
        home_->synchronize();
    }

    std::byte* allocate(std::size_t bytes) override {
        if (bytes == 0) return nullptr;
        const bool is_captured = keeps(bytes) && is_capturing();
        Address memory = keeps(bytes) && !is_captured ? spare_.take(bytes) : nullptr;
        if (memory != nullptr) return memory;
        const auto attempt = [&] {
            return pool_ != nullptr ? context_.attempt(driver_.allocate_from_pool, &memory, bytes,
                                                       pool_, handle_)
                                    : context_.attempt(driver_.allocate, &memory, bytes);
        };
        Status status = attempt();
        if (status == out_of_memory && pool_ != nullptr) {
            synchronize();
            context_.call("trim the memory pool", driver_.pool_trim, pool_, 0);
            status = attempt();
        }
        if (status == out_of_memory) throw OutOfMemory(bytes);
        if (status != 0 && memory != nullptr) release(memory);
        if (status == 0 && is_captured) spare_.exclude(memory);
        driver_.check(status, "allocate memory");
        return memory;
    }

    void free(std::byte* memory, std::size_t bytes) noexcept override {
        if (keeps(bytes)) {
            int capture = 0;
            memory =
                spare_.put(memory, bytes,
                           context_.attempt(driver_.stream_is_capturing, handle_, &capture) == 0 &&
                               capture == 0);
        }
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
        if (bytes > 0) context_.call("copy to the GPU", driver_.upload, to, host, bytes, handle_);
    }

    void download(void* host, const std::byte* from, std::size_t bytes) override {
        if (bytes > 0)
            context_.call("copy from the GPU", driver_.download, host, from, bytes, handle_);
        synchronize();
    }

    void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
        if (bytes > 0) context_.call("copy on the GPU", driver_.copy, to, from, bytes, handle_);
    }

    void launch(const Kernel& kernel, std::int64_t blocks, int threads,
                std::span<const std::byte> arguments) override {
        void* parameter = const_cast<std::byte*>(arguments.data());
        context_.call("launch a kernel", driver_.launch,
                      static_cast<const CudaKernel&>(kernel).function, blocks, 1, 1, threads, 1, 1,
                      0, handle_, &parameter, nullptr);
    }

    void synchronize() override {
        context_.call("finish its work", driver_.stream_synchronize, handle_);
    }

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
        if (other != handle_)
            context_.call("order two streams", driver_.stream_wait, other,
                          Event(context_, handle_).handle(), 0);
    }

    [[nodiscard]] bool is_capturing() const override {
        int status = 0;
        context_.call("ask about a capture", driver_.stream_is_capturing, handle_, &status);
        return status != 0;
    }

    [[nodiscard]] void* handle() const override { return handle_; }
    [[nodiscard]] std::byte* counters() const override { return state_.data() + fault_bytes; }
    [[nodiscard]] std::byte* fault_record() const override { return state_.data(); }

    plan::FaultRecord take_fault() override {
        plan::FaultRecord fault;
        download(&fault, fault_record(), sizeof fault);
        if (fault.tag != 0) clear(fault_record(), sizeof fault);
        return fault;
    }

private:
    static constexpr std::size_t fault_bytes = 128;

    [[nodiscard]] bool keeps(std::size_t bytes) const {
        return keeps_spare_blocks_ && bytes <= SpareBlocks::max_bytes;
    }

    void release(std::byte* memory) noexcept {
        if (pool_ != nullptr) {
            context_.attempt(driver_.free_in_order, memory, handle_);
        } else {
            context_.attempt(driver_.free, memory);
        }
    }

    const Context& context_;
    const Driver& driver_;
    Handle pool_;
    Handle handle_;
    bool keeps_spare_blocks_;
    std::unique_ptr<CudaStream> home_;
    Memory state_;
    SpareBlocks spare_;
};

}  // namespace

std::unique_ptr<Stream> make_stream(const Context& context, Handle pool, Handle stream, Handle home,
                                    bool keeps_spare_blocks) {
    auto made = std::make_unique<CudaStream>(context, pool, stream, keeps_spare_blocks);
    made->make_state(home);
    return made;
}

}  // namespace gk::device::cuda
