#include <fmt/format.h>

#include <algorithm>

#include "dsl/parser.hpp"
#include "runtime/api/handles.hpp"
#include "runtime/session/names_read.hpp"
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

const char* ask(gk_import_resolver resolver, const std::string& name, void* user) {
    if (name.find('\0') != std::string::npos) return nullptr;
    const device::HostTurn turn;
    return resolver(name.c_str(), user);
}

/// The module's imports are what the resolver gives now. It is not asked after this returns.
Reference<gk_module> resolved_module(gk_context* context, dsl::Script script,
                                     gk_import_resolver resolver, void* user) {
    struct Imports {
        gk_import_resolver resolver;
        std::map<std::string, dsl::SourcePtr> known;
    };
    const auto imports = std::make_shared<Imports>(Imports{resolver, {}});
    const auto loader = [imports, user](const dsl::Import& import) {
        const std::string name = runtime::imported_name(import);
        if (const auto found = imports->known.find(name); found != imports->known.end())
            return found->second;
        if (imports->resolver == nullptr)
            dsl::fail(ErrorKind::file, import.span, "nothing can be imported here");
        const char* const source = ask(imports->resolver, name, user);
        if (source == nullptr)
            dsl::fail(ErrorKind::file, import.span,
                      fmt::format("there is no '{}' to import", import.path));
        return imports->known[name] = dsl::make_source(name, source);
    };
    Reference<gk_module> made = new_module(context, std::move(script), loader);
    imports->resolver = nullptr;
    return made;
}

dsl::Script parsed(gk_context* context, const dsl::SourcePtr& source) {
    const Engine& engine = *given(context, "the context").engine;
    return dsl::parse(source, StopSignal(engine.home.executor.should_stop));
}

dsl::Script parsed(gk_context* context, const char* source, const char* name) {
    return parsed(
        context, dsl::make_source(name != nullptr ? name : "<source>", text(source, "the source")));
}

void run(gk_module& module, std::span<const char* const> params, gk_text_callback print, void* user,
         bool allows_files) {
    Engine& engine = *module.engine;
    runtime::RunOptions options;
    for (const char* const param : params)
        options.params.insert(runtime::split_assignment(text(param, "a param")));
    const auto forward = [&](const std::string& line) {
        const device::HostTurn turn;
        if (print != nullptr) print(line.c_str(), user);
    };
    refuse_in_capture(engine.device->stream().capture(), "run a script");
    const std::scoped_lock lock(engine.home.mutex);
    runtime::Session session(engine.home.executor, {.math = engine.math,
                                                    .print = forward,
                                                    .loader = module.loader,
                                                    .allows_files = allows_files});
    module.rehearsal =
        std::move(session).run_again(module.sources[0], options, std::move(module.rehearsal));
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

Reference<gk_kernel> kept_formula(gk_context& context, const std::string& key) {
    const std::scoped_lock lock(context.mutex);
    auto& formulas = context.formulas;
    const auto found = std::ranges::find(
        formulas, key, [](const auto& entry) -> const std::string& { return entry.first; });
    if (found == formulas.end()) return nullptr;
    formulas.splice(formulas.begin(), formulas, found);
    return Reference<gk_kernel>(retain(found->second.get()));
}

void keep_formula(gk_context& context, std::string key, gk_kernel& formula) {
    const std::scoped_lock lock(context.mutex);
    context.formulas.emplace_front(std::move(key), retain(&formula));
    if (context.formulas.size() > max_formulas) context.formulas.pop_back();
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
    return guarded(error,
                   [&] { hand_over(new_module(context, parsed(context, source, name)), module); });
}

gk_status gk_module_compile_with_resolver(gk_context* context, const char* source, const char* name,
                                          gk_import_resolver resolver, void* user,
                                          gk_module** module, gk_error** error) {
    return guarded(error, [&] {
        hand_over(resolved_module(context, parsed(context, source, name), resolver, user), module);
    });
}

gk_status gk_module_compile_file(gk_context* context, const char* path, gk_module** module,
                                 gk_error** error) {
    return guarded(error, [&] {
        hand_over(
            new_module(context, parsed(context, runtime::read_source(text(path, "the path")))),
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
        hand_over(new_module(context, parsed(context, all.at(names[0])), loader), module);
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
    return guarded(error,
                   [&] { run(given(module, "the module"), {params, count}, print, user, true); });
}

gk_status gk_module_run_without_files(gk_module* module, size_t count, const char* const* params,
                                      gk_text_callback print, void* user, gk_error** error) {
    return guarded(error,
                   [&] { run(given(module, "the module"), {params, count}, print, user, false); });
}

gk_status gk_module_kernel(gk_module* module, const char* name, gk_kernel** kernel,
                           gk_error** error) {
    return guarded(error, [&] {
        hand_over(new_kernel(given(module, "the module"), text(name, "the name")), kernel);
    });
}

gk_status gk_context_formula(gk_context* context, const char* source, size_t count,
                             const char* const* names, gk_kernel** kernel, gk_error** error) {
    return gk_context_formula_with_resolver(context, source, count, names, nullptr, nullptr, kernel,
                                            error);
}

gk_status gk_context_formula_with_resolver(gk_context* context, const char* source, size_t count,
                                           const char* const* names, gk_import_resolver resolver,
                                           void* user, gk_kernel** kernel, gk_error** error) {
    return guarded(error, [&] {
        std::string key = text(source, "the source");
        std::vector<std::string> parameters;
        for (const char* const name : std::span(names, count))
            key += '\0' + parameters.emplace_back(text(name, "a name"));
        Reference<gk_kernel> formula = kept_formula(given(context, "the context"), key);
        if (!formula) {
            dsl::Script script = parsed(context, source, "<eval>");
            // Another call may have another resolver, or none.
            const bool can_be_kept = script.imports.empty();
            const std::string name = runtime::make_formula(script, parameters);
            const auto module = resolved_module(context, std::move(script), resolver, user);
            module->module.forbid_printing();
            formula = new_kernel(*module, name);
            if (can_be_kept) keep_formula(*context, std::move(key), *formula);
        }
        hand_over(std::move(formula), kernel);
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

gk_status gk_kernel_names_read(gk_kernel* kernel, gk_text_callback receive, void* user,
                               gk_error** error) {
    return guarded(error, [&] {
        gk_module& module = *given(kernel, "the kernel").module;
        if (receive == nullptr) refuse(ErrorKind::argument, "the callback is null");
        std::unique_lock lock(module.mutex);
        const std::vector<std::string> names =
            runtime::names_read(module.module, *kernel->definition);
        lock.unlock();
        const device::HostTurn turn;
        for (const std::string& name : names) receive(name.c_str(), user);
    });
}
