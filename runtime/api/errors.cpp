#include "runtime/api/handles.hpp"
#include "runtime/device/error.hpp"
#include "runtime/io/io.hpp"

struct gk_error {
    std::string text;  ///< all of it, rendered
    gk::dsl::Diagnostic diagnostic;
};

namespace gk::api {

static_assert(GK_ERROR_SYNTAX + static_cast<int>(dsl::ErrorKind::memory) == GK_ERROR_MEMORY);

void refuse(dsl::ErrorKind kind, std::string message) { dsl::fail(kind, {}, std::move(message)); }

gk_status report(gk_error** error) noexcept {
    const auto failure = [&](int status, const std::exception& cause,
                             const dsl::Diagnostic* diagnostic = nullptr) {
        try {
            if (error != nullptr)
                *error = new gk_error{cause.what(), diagnostic != nullptr
                                                        ? *diagnostic
                                                        : dsl::Diagnostic{.message = cause.what()}};
        } catch (const std::bad_alloc&) {
            *error = nullptr;
        }
        return static_cast<gk_status>(status);
    };
    try {
        throw;
    } catch (const dsl::ScriptError& cause) {
        return failure(GK_ERROR_SYNTAX + static_cast<int>(cause.kind()), cause,
                       &cause.diagnostic());
    } catch (const Interrupted&) {
        return failure(GK_ERROR_INTERRUPTED, std::runtime_error("the host stopped this work"));
    } catch (const device::OutOfMemory& cause) {
        return failure(GK_ERROR_MEMORY, cause);
    } catch (const std::bad_alloc& cause) {
        return failure(GK_ERROR_MEMORY, cause);
    } catch (const device::Unavailable& cause) {
        return failure(GK_ERROR_UNAVAILABLE, cause);
    } catch (const device::Error& cause) {
        return failure(GK_ERROR_DEVICE, cause);
    } catch (const io::Error& cause) {
        return failure(GK_ERROR_FILE, cause);
    } catch (const std::invalid_argument& cause) {
        return failure(GK_ERROR_ARGUMENT, cause);
    } catch (const std::exception& cause) {
        return failure(GK_ERROR_INTERNAL, cause);
    } catch (...) {
        return failure(GK_ERROR_INTERNAL, std::exception());
    }
}

}  // namespace gk::api

namespace {

/// A null error is one that there was no room for.
constexpr const char* no_room = "the host is out of memory";

gk::dsl::Span place_of(const gk_error* error) {
    return error != nullptr ? error->diagnostic.span : gk::dsl::Span{};
}

gk::dsl::Span end_of(const gk_error* error) {
    gk::dsl::Span place = place_of(error);
    place.begin = place.end;
    return place;
}

}  // namespace

const char* gk_error_message(const gk_error* error) {
    return error != nullptr ? error->text.c_str() : no_room;
}
const char* gk_error_bare_message(const gk_error* error) {
    return error != nullptr ? error->diagnostic.message.c_str() : no_room;
}
const char* gk_error_hint(const gk_error* error) {
    return error != nullptr ? error->diagnostic.hint.c_str() : "";
}
const char* gk_error_file(const gk_error* error) {
    return place_of(error) ? error->diagnostic.span.source->name().c_str() : "";
}
size_t gk_error_line(const gk_error* error) { return place_of(error).line(); }
size_t gk_error_column(const gk_error* error) { return place_of(error).column(); }
size_t gk_error_end_line(const gk_error* error) { return end_of(error).line(); }
size_t gk_error_end_column(const gk_error* error) { return end_of(error).column(); }
void gk_error_release(gk_error* error) { delete error; }

const char* gk_status_name(gk_status status) {
    if (status >= GK_ERROR_SYNTAX && status <= GK_ERROR_MEMORY)
        return name(static_cast<gk::dsl::ErrorKind>(status - GK_ERROR_SYNTAX)).data();
    switch (status) {
        case GK_OK: return "ok";
        case GK_ERROR_UNAVAILABLE: return "unavailable";
        case GK_ERROR_DEVICE: return "device";
        case GK_ERROR_INTERRUPTED: return "interrupted";
        default: return "internal";
    }
}
