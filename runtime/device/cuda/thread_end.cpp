#include "runtime/device/cuda/thread_end.hpp"

#include <map>

namespace gk::device::cuda {
namespace {

/// The host's own destructors may still call gk after `waits` has gone.
constinit thread_local bool has_ended = false;

/// It has a context of its own, since the thread may outlive gk's.
class LastWait {
public:
    explicit LastWait(const Context& like) : driver_(like.driver), context_(driver_, like.gpu) {}
    ~LastWait() {
        has_ended = true;
        context_.attempt(driver_.stream_synchronize, reinterpret_cast<Handle>(per_thread_stream));
    }
    LastWait(const LastWait&) = delete;
    LastWait& operator=(const LastWait&) = delete;

private:
    Driver driver_;
    Context context_;
};

}  // namespace

void wait_as_thread_ends(const Context& context) {
    if (has_ended) return;
    thread_local std::map<int, LastWait> waits;
    waits.try_emplace(context.gpu, context);
}

}  // namespace gk::device::cuda
