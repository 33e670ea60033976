// Streams, events, captures and the replay of graphs.
#include "tests/simulator/driver/calls.hpp"

namespace gk::simulator {
namespace {

struct Event {
    std::shared_ptr<bool> is_reached = std::make_shared<bool>(true);
    std::shared_ptr<Stream> stream;
    std::shared_ptr<Capture> capture;  ///< in which it was recorded
    std::int64_t queries = 0;
};

using UserObject = std::shared_ptr<void>;

}  // namespace

EXPORT cuStreamCreate(std::uintptr_t* handle, unsigned flags) {
    return call(Kind::needs_context, [&](Machine& m) {
        *handle = m.create_stream(flags != non_blocking_stream);
        ++m.census.handles;
    });
}

/// Its work goes on.
EXPORT cuStreamDestroy_v2(Handle handle) {
    return on_stream(
        handle,
        [&](Machine& m, Stream&) {
            m.streams.erase(reinterpret_cast<std::uintptr_t>(handle));
            --m.census.handles;
            return 0;
        },
        Kind::release);
}

EXPORT cuStreamGetId(Handle handle, std::uint64_t* id) {
    return on_stream(handle, [&](Machine&, Stream& stream) {
        *id = stream.id;
        return spoils_own_capture(stream) ? not_in_capture : 0;
    });
}

EXPORT cuStreamSynchronize(Handle handle) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        note_pool_use(handle, false);
        return is_forbidden(m) ? not_in_capture : wait_for(m, stream);
    });
}

EXPORT cuEventCreate(Event** event, unsigned /*flags*/) { return make(event); }
EXPORT cuEventDestroy_v2(Event* event) { return destroy(event); }

EXPORT cuEventRecord(Event* event, Handle handle) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        *event = {std::make_shared<bool>(false), m.stream(reinterpret_cast<std::uintptr_t>(handle)),
                  stream.capture};
        m.enqueue(stream, [is_reached = event->is_reached] { *is_reached = true; });
        return 0;
    });
}

EXPORT cuEventQuery(Event* event) {
    return call(Kind::needs_context, [&](Machine& m) {
        if (event->capture) event->capture->is_spoiled = true;
        if (event->capture || is_forbidden(m)) return not_in_capture;
        if (*event->is_reached) return 0;
        return ++event->queries < m.settings.queries_before_progress ? not_ready
                                                                     : wait_for(m, *event->stream);
    });
}

EXPORT cuEventElapsedTime(float* milliseconds, Event* /*start*/, Event* /*end*/) {
    return call(Kind::needs_context, [&](Machine&) { *milliseconds = 1; });
}

/// The real call also draws a stream into the capture that recorded the event.
EXPORT cuStreamWaitEvent(Handle handle, Event* event, unsigned /*flags*/) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        if (stream.capture != event->capture) {
            spoils_own_capture(stream);
            return crosses_capture;
        }
        m.enqueue(stream, [&m, then = *event] { m.drain(*then.stream, *then.is_reached); });
        return 0;
    });
}

EXPORT cuThreadExchangeStreamCaptureMode(CaptureMode* mode) {
    std::swap(*mode, capture_mode);
    return 0;
}

EXPORT cuStreamGetCaptureInfo_v2(Handle handle, int* status, std::uint64_t* id, Graph** graph,
                                 void* /*dependencies*/, void* /*count*/) {
    return on_stream(handle, [&](Machine&, Stream& stream) {
        *status = !stream.capture ? 0 : stream.capture->is_spoiled ? 2 : capture_active;
        if (*status == capture_active && id != nullptr) *id = stream.capture->id;
        if (*status == capture_active && graph != nullptr) *graph = stream.capture->graph.get();
        return 0;
    });
}

EXPORT cuStreamBeginCapture_v2(Handle handle, CaptureMode mode) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        stream.capture = std::make_shared<Capture>(Capture{m.next_id++, mode, thread_number()});
        return 0;
    });
}

EXPORT cuStreamEndCapture(Handle handle, Graph** graph) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        const std::shared_ptr<Capture> capture = std::move(stream.capture);
        if (capture->is_spoiled) return spoiled_capture;
        *graph = capture->graph.release();
        ++m.census.handles;
        return 0;
    });
}

EXPORT cuUserObjectCreate(UserObject** object, void* pointer, void (*destroy)(void*),
                          unsigned /*references*/, unsigned /*flags*/) {
    return call(Kind::needs_context, [&](Machine&) { *object = new UserObject(pointer, destroy); });
}

EXPORT cuUserObjectRelease(UserObject* object, unsigned /*references*/) {
    return call(Kind::release, [&](Machine&) { delete object; });
}

/// The one reference moves to the graph.
EXPORT cuGraphRetainUserObject(Graph* graph, UserObject* object, unsigned /*references*/,
                               unsigned /*flags*/) {
    return call(Kind::needs_context, [&](Machine&) {
        graph->kept.push_back(*object);
        delete object;
    });
}

EXPORT cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, unsigned long long /*flags*/) {
    const Status status = graph->unordered.empty() ? make(executable) : invalid_value;
    if (status == 0) **executable = *graph;
    return status;
}

EXPORT cuGraphLaunch(Graph* graph, Handle handle) {
    return on_stream(handle, [&](Machine& m, Stream& stream) {
        ++m.census.graph_launches;
        for (const Work& work : graph->nodes) m.enqueue(stream, work);
        m.enqueue(stream, [kept = graph->kept] {});
        return 0;
    });
}

EXPORT cuGraphDestroy(Graph* graph) { return destroy(graph); }
EXPORT cuGraphExecDestroy(Graph* graph) { return destroy(graph); }

}  // namespace gk::simulator
