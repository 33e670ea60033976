// A top level that lasts from one entry to the next, as under a notebook's cells.
#include <fmt/format.h>

#include <array>
#include <cstring>
#include <deque>

#include "dsl/parser.hpp"
#include "runtime/api/variants.hpp"
#include "runtime/io/formats.hpp"
#include "runtime/session/format.hpp"
#include "runtime/session/standing.hpp"
#include "runtime/session/words.hpp"
#include "support/setting.hpp"

struct gk_session {
    explicit gk_session(std::shared_ptr<gk::api::Engine> given) : engine(std::move(given)) {}

    /// All that follows is under the mutex of its home queue.
    std::shared_ptr<gk::api::Engine> engine;
    gk_session_output output{};  ///< of the entry that is running
    bool is_busy = false;
    std::vector<std::string> imports;
    std::optional<gk::runtime::Session> top;
};

namespace gk::api {
namespace {

using check::Description;
using dsl::ErrorKind;
using runtime::Value;

void tell(gk_text_callback receive, const std::string& text, void* user) {
    const device::HostTurn turn;
    if (receive != nullptr) receive(text.c_str(), user);
}

runtime::SessionOptions options_for(gk_session& session) {
    const gk_session_output& output = session.output;
    return {.math = session.engine->math,
            .print = [&](const std::string& line) { tell(output.print, line, output.user); },
            .draw =
                [&](const io::HostArray& pixels) {
                    std::string png;
                    io::write_png(io::ArrayView::of(pixels),
                                  [&](std::string_view bytes) { png += bytes; });
                    const device::HostTurn turn;
                    if (output.draw != nullptr) output.draw(png.data(), png.size(), output.user);
                }};
}

/// Does the work with the session's top level to itself.
template <typename Work>
gk_status within(gk_session* handle, gk_error** error, Work work) {
    return guarded(error, [&] {
        gk_session& session = given(handle, "the session");
        refuse_in_capture(session.engine->device->stream().capture(), "use a session");
        const std::scoped_lock lock(session.engine->home.mutex);
        if (session.is_busy)
            refuse(ErrorKind::context, "a session cannot be used from one of its own callbacks");
        const Setting busy(session.is_busy, true);
        work(session, *session.top);
    });
}

/// The same, in memory that nothing else shares.
Value copied(runtime::Executor& executor, const Value& value) {
    return value.map_arrays([&](const Value& array) {
        const Description& form = array.description;
        return Value{form, {executor.copy(array.slots[0], form.dtype, form.rank)}};
    });
}

/// A variable as an argument, with all that this points into.
class Exported {
public:
    Exported(gk_session& session, runtime::Executor& executor)
        : session_(session), executor_(executor) {}

    gk_argument of(const Value& value) {
        const Description& form = value.description;
        switch (form.kind) {
            case Description::Kind::none: return {GK_NONE};
            case Description::Kind::string:
                return {.kind = GK_STRING, .as = {.string = kept(form.text)}};
            case Description::Kind::dtype:
                return {.kind = GK_DTYPE, .as = {.dtype = static_cast<gk_dtype>(form.dtype)}};
            case Description::Kind::function:
                refuse(ErrorKind::type, "a host gets no function as a variable");
            case Description::Kind::tuple: return of_items(value);
            case Description::Kind::array: return of_array(copied(executor_, value));
            case Description::Kind::host:
            case Description::Kind::constant: break;
        }
        if (form.rank > 0 || !(form.untyped || form.dtype == ir::DType::boolean))
            return of_array(Value::array(executor_, value.to_host(executor_)));
        const ir::Scalar number = value.numbers()[0];
        if (is_complex(form.dtype)) {
            const auto& parts =
                parts_.emplace_back(std::array{number.as_float(), value.numbers()[1].as_float()});
            return {.kind = GK_COMPLEX, .as = {.reals = parts.data()}};
        }
        if (is_float(number.dtype)) return {.kind = GK_FLOAT, .as = {.real = number.as_float()}};
        return {.kind = number.dtype == ir::DType::boolean ? GK_BOOLEAN
                        : number.dtype == ir::DType::u64   ? GK_UNSIGNED
                                                           : GK_INTEGER,
                .as = {.unsigned_integer = number.bits}};
    }

private:
    const char* kept(const std::string& text) { return texts_.emplace_back(text).c_str(); }

    gk_argument of_array(const Value& array) {
        const Description& form = array.description;
        arrays_.emplace_back(new_array(session_.engine, array.slots[0], form.dtype, form.rank));
        return {.kind = GK_ARRAY, .as = {.array = arrays_.back().get()}};
    }

    gk_argument of_items(const Value& tuple) {
        std::vector<gk_argument> items;
        for (const Value& item : tuple.items()) {
            items.push_back(of(item));
            if (tuple.is_record())
                items.back().name = kept(tuple.description.names[items.size() - 1]);
        }
        const std::vector<gk_argument>& stored = items_.emplace_back(std::move(items));
        return {.kind = tuple.is_record() ? GK_RECORD : GK_TUPLE,
                .as = {.items = stored.data()},
                .count = stored.size()};
    }

    gk_session& session_;
    runtime::Executor& executor_;
    std::deque<std::string> texts_;
    std::deque<std::array<double, 2>> parts_;
    std::vector<Reference<gk_array>> arrays_;
    std::deque<std::vector<gk_argument>> items_;
};

}  // namespace
}  // namespace gk::api

using namespace gk;
using namespace gk::api;

gk_status gk_session_create(gk_context* context, gk_session** session, gk_error** error) {
    return guarded(error, [&] {
        gk_session*& place = given(session, "the place for the session");
        auto made = std::make_unique<gk_session>(given(context, "the context").engine);
        made->top.emplace(made->engine->home.executor, options_for(*made));
        place = made.release();
    });
}

void gk_session_release(gk_session* session) {
    const device::Visit visit;
    delete session;
}

gk_status gk_session_run(gk_session* session, const char* source, const char* name, size_t count,
                         const char* const* params, const gk_session_output* output,
                         gk_error** error) {
    return within(session, error, [&](gk_session& own, runtime::Session& top) {
        gk_session_output known{};
        if (output != nullptr) std::memcpy(&known, output, std::min(output->size, sizeof known));
        const Setting showing(own.output, known);
        runtime::RunOptions options{.shown = check::Shown::last};
        for (const char* const param : std::span(params, count))
            options.params.insert(runtime::split_assignment(&given(param, "a param")));
        options.on_value = [&](const Value& value, bool is_last) {
            if (is_last && value.description.kind != Description::Kind::none)
                tell(known.show, format_value(top.executor(), value), known.user);
        };
        const dsl::SourcePtr entry =
            dsl::make_source(name != nullptr ? name : "<entry>", &given(source, "the source"));
        top.run_or_undo(entry, options);
        const dsl::Script script = dsl::parse(entry);
        for (const dsl::Import& import : script.imports) {
            std::erase(own.imports, import.span.text());
            own.imports.emplace_back(import.span.text());
        }
        for (const dsl::Definition& definition : script.definitions)
            tell(known.define, definition.name.text, known.user);
    });
}

gk_status gk_session_set(gk_session* session, const gk_argument* variable, gk_error** error) {
    return within(session, error, [&](gk_session& own, runtime::Session& top) {
        const std::string name = &given(given(variable, "the variable").name, "its name");
        top.set(name, copied(top.executor(), variable_value(*variable, *own.engine)));
        // The host may then change or free its array.
        top.executor().stream().synchronize();
    });
}

gk_status gk_session_get(gk_session* session, const char* name,
                         void (*receive)(const gk_argument* value, void* user), void* user,
                         gk_error** error) {
    return within(session, error, [&](gk_session& own, runtime::Session& top) {
        if (receive == nullptr) refuse(ErrorKind::argument, "the callback is null");
        const auto found = top.variables().find(std::string_view(&given(name, "the name")));
        if (found == top.variables().end())
            refuse(ErrorKind::name, fmt::format("there is no variable '{}'", name));
        Exported exported(own, top.executor());
        const gk_argument value = exported.of(found->second);
        const device::HostTurn turn;
        receive(&value, user);
    });
}

gk_status gk_session_definitions(gk_session* session, gk_text_callback receive, void* user,
                                 gk_error** error) {
    return within(session, error, [&](gk_session& own, runtime::Session& top) {
        tell(receive, runtime::standing_source(top, own.imports), user);
    });
}
