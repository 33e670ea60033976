#include "session.hpp"

#include <span>

#include "arguments.hpp"

namespace gk::python {
namespace {

/// Runs Python's part of the callbacks of one call. Once that has thrown, it runs no more.
class Callbacks {
public:
    template <typename Work>
    void run(Work work) noexcept {
        const nb::gil_scoped_acquire locked;
        try {
            if (!failure_) work();
        } catch (...) {
            failure_ = std::current_exception();
        }
    }

    /// Calls a function of gk.h without the GIL, and passes on what the callbacks threw.
    template <typename Function, typename... Parameters>
    void around(Function function, Parameters... parameters) {
        {
            const nb::gil_scoped_release unlocked;
            detail::check(function, parameters...);
        }
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    std::exception_ptr failure_;
};

nb::object object_of(const gk_argument& value) {
    switch (value.kind) {
        case GK_ARRAY: return nb::cast(Array(gk_array_retain(value.as.array)));
        case GK_INTEGER: return nb::int_(value.as.integer);
        case GK_UNSIGNED: return nb::int_(value.as.unsigned_integer);
        case GK_FLOAT: return nb::float_(value.as.real);
        case GK_COMPLEX:
            return nb::steal(PyComplex_FromDoubles(value.as.reals[0], value.as.reals[1]));
        case GK_BOOLEAN: return nb::bool_(value.as.integer != 0);
        case GK_STRING: return nb::str(value.as.string);
        case GK_DTYPE: return nb::cast(static_cast<DType>(value.as.dtype));
        case GK_TUPLE: {
            nb::list items;
            for (const gk_argument& item : std::span(value.as.items, value.count))
                items.append(object_of(item));
            return nb::tuple(items);
        }
        case GK_RECORD: {
            nb::dict items;
            for (const gk_argument& item : std::span(value.as.items, value.count))
                items[item.name] = object_of(item);
            return items;
        }
        default: return nb::none();
    }
}

}  // namespace

Session::Session(const Context& context)
    : handle_(detail::make<gk_session>(gk_session_create, context.handle()), gk_session_release) {}

nb::tuple Session::run(const std::string& source, const std::string& name,
                       const std::vector<std::string>& params, const nb::callable& print,
                       const nb::callable& draw) {
    struct Screen : Callbacks {
        nb::handle print, draw;
        nb::object shown = nb::none();
        nb::list defined;
    } screen{{}, print, draw};
    const gk_session_output output{.size = sizeof output,
                                   .print =
                                       [](const char* line, void* user) {
                                           Screen& own = *static_cast<Screen*>(user);
                                           own.run([&] { own.print(line); });
                                       },
                                   .show =
                                       [](const char* text, void* user) {
                                           Screen& own = *static_cast<Screen*>(user);
                                           own.run([&] { own.shown = nb::str(text); });
                                       },
                                   .draw =
                                       [](const void* png, std::size_t size, void* user) {
                                           Screen& own = *static_cast<Screen*>(user);
                                           own.run([&] { own.draw(nb::bytes(png, size)); });
                                       },
                                   .define =
                                       [](const char* defined, void* user) {
                                           Screen& own = *static_cast<Screen*>(user);
                                           own.run([&] { own.defined.append(defined); });
                                       },
                                   .user = &screen};
    screen.around(gk_session_run, handle_.get(), detail::c_string(source), detail::c_string(name),
                  params.size(), detail::c_strings(params).data(), &output);
    return nb::make_tuple(screen.shown, screen.defined);
}

void Session::set(const Queue& queue, const nb::dict& variables) {
    const Arguments arguments(queue, Kernel(), nb::tuple(), variables);
    const nb::gil_scoped_release unlocked;
    for (const Argument& variable : arguments.all)
        detail::check(gk_session_set, handle_.get(), variable.raw());
}

nb::object Session::get(const std::string& name) const {
    struct Taker : Callbacks {
        nb::object value;
    } taker;
    const auto take = [](const gk_argument* value, void* user) {
        Taker& own = *static_cast<Taker*>(user);
        own.run([&] { own.value = object_of(*value); });
    };
    taker.around(gk_session_get, handle_.get(), detail::c_string(name), +take, &taker);
    return taker.value;
}

std::string Session::definitions() const {
    const nb::gil_scoped_release unlocked;
    std::string source;
    detail::Receiver receiver{[&](const std::string& text) { source = text; }, nullptr};
    detail::check(gk_session_definitions, handle_.get(), detail::Receiver::forward, &receiver);
    receiver.finish();
    return source;
}

}  // namespace gk::python
