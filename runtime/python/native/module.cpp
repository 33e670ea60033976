// gk._native: the public API's handles, for the package beside it. _native.pyi describes them.
#include <dlpack/dlpack.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arguments.hpp"
#include "session.hpp"
#include "shortcut.hpp"
#include "xla.hpp"

namespace gk::python {
namespace {

using Unlocked = nb::call_guard<nb::gil_scoped_release>;
using Texts = std::vector<std::string>;

void raise_as_python(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error& error) {
        // The signal's handler has raised already.
        if (error.kind() == ErrorKind::interrupted && PyErr_Occurred() != nullptr) return;
        const nb::object type = nb::module_::import_("gk._error").attr("Error");
        const auto text = [](const std::string& bytes) {
            return nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "replace");
        };
        const nb::object raised =
            type(text(error.what()), gk_status_name(static_cast<gk_status>(error.kind())),
                 text(error.file()), error.line(), error.column());
        raised.attr("message") = text(error.message());
        raised.attr("hint") = text(error.hint());
        raised.attr("end_line") = error.end_line();
        raised.attr("end_column") = error.end_column();
        PyErr_SetObject(type.ptr(), raised.ptr());
    }
}

nb::object to_capsule(const Array& array, std::uintptr_t stream) {
    const auto unless_consumed = [](PyObject* capsule) {
        if (PyCapsule_IsValid(capsule, "dltensor") == 0) return;
        auto* const tensor =
            static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
        tensor->deleter(tensor);
    };
    return nb::steal(PyCapsule_New(
        array.to_dlpack(stream == 0 ? Stream() : Stream(reinterpret_cast<void*>(stream))),
        "dltensor", unless_consumed));
}

nb::bytearray read(const Array& array, DType type) {
    nb::bytearray bytes;
    bytes.resize(array.size() * gk_dtype_size(static_cast<gk_dtype>(type)));
    void* const place = bytes.data();
    {
        const nb::gil_scoped_release unlocked;
        detail::check(gk_array_read, array.handle(), static_cast<gk_dtype>(type), place,
                      array.size());
    }
    return bytes;
}

/// Runs Python's signal handlers, which only the main thread may do.
int signal_has_raised(void* main_thread) {
    if (PyThread_get_thread_ident() != reinterpret_cast<std::uintptr_t>(main_thread)) return 0;
    const nb::gil_scoped_acquire locked;
    return PyErr_CheckSignals();
}

Context open(const std::optional<std::string>& device, const std::string& nvrtc_dirs,
             std::uintptr_t main_thread, std::uint64_t memory_limit) {
    const gk_context_options options{.size = sizeof options,
                                     .device = device ? device->c_str() : nullptr,
                                     .nvrtc_dirs = nvrtc_dirs.c_str(),
                                     .should_stop = signal_has_raised,
                                     .should_stop_user = reinterpret_cast<void*>(main_thread),
                                     .memory_limit = memory_limit};
    return Context(detail::make<gk_context>(gk_context_create, &options));
}

Module compile_sources(const Context& context, const Texts& sources, const Texts& names) {
    return Module(detail::make<gk_module>(
        gk_module_compile_sources, context.handle(), std::min(sources.size(), names.size()),
        detail::c_strings(sources).data(), detail::c_strings(names).data()));
}

/// Of a function or None, which must outlive it. It is called without the GIL.
ImportResolver resolver_of(nb::handle function) {
    if (function.is_none()) return {};
    return [function](const std::string& name) {
        const nb::gil_scoped_acquire locked;
        return nb::cast<std::optional<std::string>>(function(name));
    };
}

/// The fields of a gk_reach.
nb::tuple reach(const Queue& queue, const Kernel& kernel, const nb::tuple& positional,
                const nb::dict& named, std::vector<int> axes, std::int64_t least,
                std::optional<std::int64_t> most, bool may_reduce, std::size_t result) {
    const Arguments arguments(queue, kernel, positional, named);
    axes.resize(arguments.all.size(), -1);
    const gk_split split{sizeof split, axes.data(), least, most.value_or(-1), may_reduce ? 1 : 0};
    gk_reach found{.size = sizeof found};
    {
        const nb::gil_scoped_release unlocked;
        detail::check(gk_kernel_reach, kernel.handle(), arguments.all.size(),
                      reinterpret_cast<const gk_argument*>(arguments.all.data()), &split, result,
                      &found);
    }
    return nb::make_tuple(found.axis, found.is_reduced != 0, found.growth, found.front, found.back,
                          Shape(found.shape, found.shape + found.rank));
}

std::string outline(const Queue& queue, const Kernel& kernel, const nb::tuple& positional,
                    const nb::dict& named, std::vector<int> symbols) {
    const Arguments arguments(queue, kernel, positional, named);
    symbols.resize(arguments.all.size() * GK_MAX_RANK, -1);
    const nb::gil_scoped_release unlocked;
    std::string found;
    detail::Receiver receiver{[&](const std::string& text) { found = text; }, nullptr};
    detail::check(gk_kernel_outline, kernel.handle(), arguments.all.size(),
                  reinterpret_cast<const gk_argument*>(arguments.all.data()), symbols.data(),
                  detail::Receiver::forward, &receiver);
    receiver.finish();
    return found;
}

using Stage = std::tuple<std::string, std::optional<Kernel>, std::optional<Kernel>>;

/// `chunks` has as many numbers as gk.h wants.
std::vector<Stage> stages(const Queue& queue, const Kernel& kernel, const nb::tuple& positional,
                          const nb::dict& named, const std::vector<std::int64_t>& chunks) {
    const Arguments arguments(queue, kernel, positional, named);
    const nb::gil_scoped_release unlocked;
    std::vector<Stage> found;
    const gk_stage_callback keep = [](const char* text, gk_kernel* work, gk_kernel* combine,
                                      void* user) {
        const auto kept = [](gk_kernel* handle) {
            return handle != nullptr ? std::optional(Kernel(gk_kernel_retain(handle)))
                                     : std::nullopt;
        };
        static_cast<std::vector<Stage>*>(user)->emplace_back(text, kept(work), kept(combine));
    };
    detail::check(gk_kernel_stages, kernel.handle(), arguments.all.size(),
                  reinterpret_cast<const gk_argument*>(arguments.all.data()), chunks.data(), keep,
                  &found);
    return found;
}

/// An array of that type and shape, whose elements all lie at one place and are not to be read.
Array stand_in(const Context& context, DType type, const Shape& shape) {
    const Array element = context.empty(type, {});
    const Shape strides(shape.size());
    return Array(detail::make<gk_array>(
        gk_array_wrap, context.handle(), element.data(), static_cast<gk_dtype>(type),
        static_cast<int>(shape.size()), shape.data(), strides.data(),
        [](void* owner) { gk_array_release(static_cast<gk_array*>(owner)); },
        gk_array_retain(element.handle())));
}

Array from_bytes(const Context& context, DType type, const Shape& shape, const nb::bytes& bytes) {
    const auto dtype = static_cast<gk_dtype>(type);
    auto needed = static_cast<double>(gk_dtype_size(dtype));
    for (const std::int64_t size : shape) needed *= static_cast<double>(size);
    if (needed != static_cast<double>(bytes.size()))
        throw Error(ErrorKind::shape, "error: the bytes do not fill the array's shape");
    const void* const elements = bytes.data();
    const nb::gil_scoped_release unlocked;
    return Array(detail::make<gk_array>(gk_array_create, context.handle(), dtype,
                                        static_cast<int>(shape.size()), shape.data(), elements));
}

nb::tuple parameter_form(const Kernel& kernel, std::size_t index) {
    const gk_parameter_form form = gk_kernel_parameter_form(kernel.handle(), index);
    return nb::make_tuple(nb::str(form.annotation, form.annotation_length),
                          nb::str(form.default_value, form.default_length), form.is_name_only != 0);
}

void run(const Module& module, const nb::callable& print, const Texts& params, bool allows_files) {
    const nb::gil_scoped_release unlocked;
    module.run(
        [&](const std::string& line) {
            const nb::gil_scoped_acquire locked;
            print(line);
        },
        params, allows_files ? Files::allowed : Files::refused);
}

void define_handles(nb::module_& m) {
    nb::class_<Array>(m, "Array")
        .def_prop_ro("dtype", &Array::dtype)
        .def_prop_ro("shape", &Array::shape)
        .def_prop_ro("device", [](const Array& array) { return gk_array_device(array.handle()); })
        .def_prop_ro(
            "address",
            [](const Array& array) { return reinterpret_cast<std::uintptr_t>(array.data()); })
        .def("to_capsule", to_capsule)
        .def("read", read);
    nb::class_<Kernel>(m, "Kernel")
        .def_prop_ro("signature", &Kernel::signature)
        .def_prop_ro("help", &Kernel::help)
        .def_prop_ro("parameters", &Kernel::parameters)
        .def("parameter_form", parameter_form)
        .def("names_read", &Kernel::names_read, Unlocked());
    nb::class_<Module>(m, "Module")
        .def_prop_ro("definitions", &Module::definitions)
        .def_prop_ro(
            "sources",
            [](const Module& module) { return detail::all_of(gk_module_source, module.handle()); })
        .def_prop_ro("names",
                     [](const Module& module) {
                         return detail::all_of(gk_module_source_name, module.handle());
                     })
        .def("kernel", &Module::kernel, Unlocked())
        .def("run", run);
    nb::class_<Context>(m, "Context")
        .def_static("open", open, nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), Unlocked())
        .def_prop_ro("device", &Context::device)
        .def_prop_ro("stream",
                     [](const Context& context) {
                         return reinterpret_cast<std::uintptr_t>(context.stream());
                     })
        .def("stats",
             [](const Context& context) {
                 const Stats all = context.stats();
                 return nb::make_tuple(all.compiles, all.compile_ms, all.disk_hits, all.launches,
                                       all.peak_bytes);
             })
        .def(
            "compile",
            [](const Context& context, const std::string& source, const std::string& name) {
                return context.compile(source, name);
            },
            Unlocked())
        .def(
            "compile_with_resolver",
            [](const Context& context, const std::string& source, const std::string& name,
               nb::handle resolver) {
                return context.compile(source, name, resolver_of(resolver));
            },
            Unlocked())
        .def("stand_in", stand_in)
        .def("from_bytes", from_bytes)
        .def("compile_file", &Context::compile_file, Unlocked())
        .def("compile_sources", compile_sources, Unlocked())
        .def(
            "formula",
            [](const Context& context, const std::string& source, const Texts& parameters,
               nb::handle resolver) {
                return context.formula(source, parameters, resolver_of(resolver));
            },
            nb::arg(), nb::arg(), nb::arg().none(), Unlocked());
}

}  // namespace
}  // namespace gk::python

NB_MODULE(_native, m) {
    using namespace gk::python;
    // Contexts last as long as the process.
    nb::set_leak_warnings(false);
    nb::register_exception_translator(raise_as_python);
    m.attr("version") = gk_version();
    nb::enum_<gk::DType> types(m, "DType", "An element type.");
    for (int type = GK_BOOL; type <= GK_C128; ++type)
        types.value(gk_dtype_name(static_cast<gk_dtype>(type)), static_cast<gk::DType>(type));
    define_handles(m);
    nb::class_<Queue>(m, "Queue")
        .def(nb::init<gk::Context, std::uintptr_t, nb::object, nb::object, nb::object, bool>(),
             nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg())
        .def("call", &Queue::call)
        .def("launch", &Queue::launch)
        .def("result_types", &Queue::result_types)
        .def("result_places", &Queue::result_places)
        .def("emit", &Queue::emit)
        .def("reach", reach, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg(), nb::arg())
        .def("outline", outline)
        .def("stages", stages)
        .def("synchronize", &Queue::synchronize);
    nb::class_<Session>(m, "Session")
        .def(nb::init<const gk::Context&>())
        .def("run", &Session::run)
        .def("set", &Session::set)
        .def("get", &Session::get)
        .def("definitions", &Session::definitions);
    nb::class_<Shortcut>(m, "Shortcut")
        .def(nb::init<const Queue&, gk::Kernel, nb::object>(), nb::keep_alive<1, 2>())
        .def("call", &Shortcut::call);
    m.def("register_xla_call", register_xla_call);
    m.def("xla_handler", xla_handler);
}
