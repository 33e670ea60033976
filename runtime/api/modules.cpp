#include <fmt/format.h>

#include <algorithm>

#include "dsl/parser.hpp"
#include "runtime/api/handles.hpp"
#include "runtime/session/words.hpp"

namespace gk::api {
namespace {

using dsl::ErrorKind;

constexpr std::size_t max_formulas = 256;

std::string text(const char* pointer, const char* what) { return &given(pointer, what); }

Reference<gk_module> new_module(gk_context* context, dsl::Script script,
                                const check::ImportLoader& loader = {}) {
    Reference<gk_module> made(
        new gk_module{.engine = given(context, "the context").engine,
                      .loader = loader,
                      .module = loader ? check::Module(loader) : runtime::make_module()});
    made->script = &made->module.add(std::move(script));
    made->sources = made->module.sources();
    std::ranges::reverse(made->sources);
    return made;
}

Reference<gk_kernel> new_kernel(gk_module& module, const std::string& name) {
    const std::scoped_lock lock(module.mutex);
    const dsl::Definition* const definition = module.module.find(name);
    if (definition == nullptr) {
        std::vector<std::string> known = module.module.names();
        std::erase_if(
            known, [&](const std::string& other) { return module.module.find(other) == nullptr; });
        const auto near = dsl::nearest_name(name, known);
        dsl::fail(ErrorKind::name, {}, fmt::format("there is no definition '{}'", name),
                  near ? fmt::format("did you mean '{}'?", *near) : "");
    }
    return Reference<gk_kernel>(new gk_kernel{.module = Reference<gk_module>(retain(&module)),
                                              .name = name,
                                              .help = *module.module.help(name),
                                              .definition = definition});
}

template <typename T>
void hand_over(Reference<T> made, T** place) {
    T*& target = given(place, "the place for the handle");
    target = made.release();
}

}  // namespace
}  // namespace gk::api

using namespace gk;
using namespace gk::api;

gk_status gk_module_compile(gk_context* context, const char* source, const char* name,
                            gk_module** module, gk_error** error) {
    return guarded(error, [&] {
        hand_over(
            new_module(context, dsl::parse(dsl::make_source(name != nullptr ? name : "<source>",
                                                            text(source, "the source")))),
            module);
    });
}

gk_status gk_module_compile_file(gk_context* context, const char* path, gk_module** module,
                                 gk_error** error) {
    return guarded(error, [&] {
        hand_over(new_module(context, dsl::parse(runtime::read_source(text(path, "the path")))),
                  module);
    });
}

gk_status gk_module_compile_sources(gk_context* context, size_t count, const char* const* sources,
                                    const char* const* names, gk_module** module,
                                    gk_error** error) {
    return guarded(error, [&] {
        if (count == 0 || sources == nullptr || names == nullptr)
            refuse(ErrorKind::argument, "a module needs a source");
        std::map<std::string, dsl::SourcePtr> all;
        for (std::size_t i = 0; i < count; ++i)
            all.emplace(text(names[i], "a name"),
                        dsl::make_source(text(names[i], "a name"), text(sources[i], "a source")));
        const auto loader = [all](const dsl::Import& import) {
            const auto found = all.find(runtime::imported_name(import));
            if (found == all.end())
                dsl::fail(ErrorKind::file, import.span,
                          fmt::format("'{}' is not among the sources", import.path));
            return found->second;
        };
        hand_over(new_module(context, dsl::parse(all.at(names[0])), loader), module);
    });
}

gk_module* gk_module_retain(gk_module* module) { return retain(module); }
void gk_module_release(gk_module* module) { release(module); }

const char* gk_module_definition(const gk_module* module, size_t index) {
    const std::vector<dsl::Definition>& all = module->script->definitions;
    return index < all.size() ? all[index].name.text.c_str() : nullptr;
}

const char* gk_module_source(const gk_module* module, size_t index) {
    return index < module->sources.size() ? module->sources[index]->text().c_str() : nullptr;
}
const char* gk_module_source_name(const gk_module* module, size_t index) {
    return index < module->sources.size() ? module->sources[index]->name().c_str() : nullptr;
}

gk_status gk_module_run(gk_module* module, size_t count, const char* const* params,
                        gk_text_callback print, void* user, gk_error** error) {
    return guarded(error, [&] {
        Engine& engine = *given(module, "the module").engine;
        runtime::RunOptions options;
        for (const char* const param : std::span(params, count))
            options.params.insert(runtime::split_assignment(text(param, "a param")));
        const auto forward = [&](const std::string& line) {
            if (print != nullptr) print(line.c_str(), user);
        };
        // The script shares the stream's record of faults, so it has the stream to itself.
        const std::scoped_lock lock(engine.home.mutex);
        engine.home.executor.report_faults();
        runtime::Session(engine.home.executor,
                         {.math = engine.math, .print = forward, .loader = module->loader})
            .run(module->sources[0], options);
    });
}

gk_status gk_module_kernel(gk_module* module, const char* name, gk_kernel** kernel,
                           gk_error** error) {
    return guarded(error, [&] {
        hand_over(new_kernel(given(module, "the module"), text(name, "the name")), kernel);
    });
}

gk_status gk_context_formula(gk_context* context, const char* source, size_t count,
                             const char* const* names, gk_kernel** kernel, gk_error** error) {
    return guarded(error, [&] {
        std::string key = text(source, "the source");
        std::vector<std::string> parameters;
        for (const char* const name : std::span(names, count))
            key += '\0' + parameters.emplace_back(text(name, "a name"));
        const std::scoped_lock lock(given(context, "the context").mutex);
        auto& formulas = context->formulas;
        if (const auto found = std::ranges::find(
                formulas, key, [](const auto& entry) -> const std::string& { return entry.first; });
            found != formulas.end()) {
            formulas.splice(formulas.begin(), formulas, found);
        } else {
            dsl::Script script = dsl::parse(dsl::make_source("<eval>", source));
            const std::string name = runtime::make_formula(script, parameters);
            formulas.emplace_front(key, new_kernel(*new_module(context, std::move(script)), name));
            if (formulas.size() > max_formulas) formulas.pop_back();
        }
        hand_over(Reference<gk_kernel>(retain(formulas.front().second.get())), kernel);
    });
}

gk_kernel* gk_kernel_retain(gk_kernel* kernel) { return retain(kernel); }
void gk_kernel_release(gk_kernel* kernel) { release(kernel); }
const char* gk_kernel_signature(const gk_kernel* kernel) { return kernel->help.signature.c_str(); }
const char* gk_kernel_help(const gk_kernel* kernel) { return kernel->help.text.c_str(); }

const char* gk_kernel_parameter(const gk_kernel* kernel, size_t index) {
    const std::vector<dsl::Parameter>& all = kernel->definition->parameters;
    return index < all.size() ? all[index].name.text.c_str() : nullptr;
}
