// gk's C++ API, inline over gk.h, whose comments hold here too. docs/embedding.md is the guide.
//
// Handles are cheap to copy, keep alive what they need, may be destroyed in any order, and may be
// used from any thread. Every failure is a gk::Error.
#pragma once

#include <gk/gk.h>

#include <array>
#include <complex>
#include <cstdint>
#include <exception>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace gk {

enum class DType {
    boolean,
    i8,
    i16,
    i32,
    i64,
    u8,
    u16,
    u32,
    u64,
    f16,
    bf16,
    f32,
    f64,
    f8e4m3,
    f8e5m2,
    c64,
    c128
};

enum class ErrorKind {
    syntax = GK_ERROR_SYNTAX,
    name,
    type,
    rank,
    shape,
    argument,
    context,
    index,
    value,
    assertion,
    file,
    limit,
    memory,
    unavailable = GK_ERROR_UNAVAILABLE,
    device,
    internal,
    interrupted
};

/// `what()` is the whole text, with the place, the marked source and the hint.
class Error : public std::runtime_error {
public:
    Error(ErrorKind kind, const std::string& message, std::string file = {}, std::size_t line = 0,
          std::size_t column = 0)
        : std::runtime_error(message),
          kind_(kind),
          message_(message.substr(message.substr(0, label.size()) == label ? label.size() : 0)),
          file_(std::move(file)),
          line_(line),
          column_(column),
          end_line_(line),
          end_column_(column) {}
    Error(gk_status status, const gk_error* error)
        : std::runtime_error(gk_error_message(error)),
          kind_(static_cast<ErrorKind>(status)),
          message_(gk_error_bare_message(error)),
          hint_(gk_error_hint(error)),
          file_(gk_error_file(error)),
          line_(gk_error_line(error)),
          column_(gk_error_column(error)),
          end_line_(gk_error_end_line(error)),
          end_column_(gk_error_end_column(error)) {}

    ErrorKind kind() const { return kind_; }
    /// The message alone, and the fix, which is empty if none is known.
    const std::string& message() const { return message_; }
    const std::string& hint() const { return hint_; }
    /// Empty, with the line 0, for an error that has no place.
    const std::string& file() const { return file_; }
    std::size_t line() const { return line_; }
    std::size_t column() const { return column_; }
    /// Just past the marked text.
    std::size_t end_line() const { return end_line_; }
    std::size_t end_column() const { return end_column_; }

private:
    static constexpr std::string_view label = "error: ";

    ErrorKind kind_;
    std::string message_, hint_, file_;
    std::size_t line_, column_, end_line_, end_column_;
};

/// Gives the text that an `import` of this name stands for, or nothing to refuse it.
using ImportResolver = std::function<std::optional<std::string>(const std::string& name)>;

/// Whether a script may `load` and `save`, and draw into files.
enum class Files { allowed, refused };

using Shape = std::vector<std::int64_t>;

template <typename T>
constexpr DType dtype_of() {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "gk has no such element type");
    if (std::is_same_v<T, bool>) return DType::boolean;
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::f32 : DType::f64;
    const int wider = sizeof(T) == 8 ? 3 : static_cast<int>(sizeof(T) / 2);
    return static_cast<DType>((std::is_signed_v<T> ? GK_I8 : GK_U8) + wider);
}
template <>
constexpr DType dtype_of<std::complex<float>>() {
    return DType::c64;
}
template <>
constexpr DType dtype_of<std::complex<double>>() {
    return DType::c128;
}

namespace detail {

template <typename Function, typename... Arguments>
void check(Function function, Arguments... arguments) {
    gk_error* error = nullptr;
    const gk_status status = function(arguments..., &error);
    if (status == GK_OK) return;
    const std::unique_ptr<gk_error, void (*)(gk_error*)> owner(error, gk_error_release);
    throw Error(status, error);
}

/// Calls a function whose last parameter but the error receives a handle.
template <typename T, typename Function, typename... Arguments>
T* make(Function function, Arguments... arguments) {
    T* made = nullptr;
    check(function, arguments..., &made);
    return made;
}

template <typename T, T* (*Retain)(T*), void (*Release)(T*)>
class Handle {
public:
    Handle() = default;
    /// Takes over one reference.
    explicit Handle(T* handle) : handle_(handle) {}
    Handle(const Handle& other) : handle_(Retain(other.handle_)) {}
    Handle(Handle&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
    Handle& operator=(Handle other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Handle() { Release(handle_); }

    T* handle() const { return handle_; }

protected:
    /// For the C functions that give no status.
    T* filled() const {
        if (handle_ == nullptr) throw Error(ErrorKind::argument, "error: the handle is empty");
        return handle_;
    }

private:
    T* handle_ = nullptr;
};

/// C would see only the text before a NUL.
inline const char* c_string(const std::string& text) {
    if (text.find('\0') != std::string::npos)
        throw Error(ErrorKind::argument, "error: the text holds a NUL character");
    return text.c_str();
}

inline std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
    std::vector<const char*> pointers;
    pointers.reserve(texts.size());
    for (const std::string& text : texts) pointers.push_back(c_string(text));
    return pointers;
}

/// What `get` gives for 0, 1 and so on, until it gives null.
template <typename T>
std::vector<std::string> all_of(const char* (*get)(const T*, std::size_t), const T* handle) {
    std::vector<std::string> texts;
    while (const char* text = get(handle, texts.size())) texts.emplace_back(text);
    return texts;
}

/// A function as a gk_text_callback. Once it has thrown, it is called no more.
struct Receiver {
    std::function<void(const std::string&)> receive;
    std::exception_ptr failure;

    static void forward(const char* text, void* user) {
        Receiver& own = *static_cast<Receiver*>(user);
        try {
            if (!own.failure) own.receive(text);
        } catch (...) {
            own.failure = std::current_exception();
        }
    }
    void finish() const {
        if (failure) std::rethrow_exception(failure);
    }
};

/// As `make`, for a function that also takes a resolver. What the resolver throws is passed on.
template <typename T, typename Function, typename... Arguments>
T* make_resolving(const ImportResolver& resolver, Function function, Arguments... arguments) {
    std::optional<std::string> text;
    struct State {
        Receiver asker;
        std::optional<std::string>& text;
    } state{{[&](const std::string& name) {
                 std::optional<std::string> given = resolver(name);
                 if (given) text = c_string(*given);
             },
             nullptr},
            text};
    const gk_import_resolver forward = [](const char* name, void* user) -> const char* {
        State& own = *static_cast<State*>(user);
        own.text.reset();
        Receiver::forward(name, &own.asker);
        return own.text ? own.text->c_str() : nullptr;
    };
    try {
        return make<T>(function, arguments..., resolver ? forward : nullptr, &state);
    } catch (const Error&) {
        state.asker.finish();
        throw;
    }
}

}  // namespace detail

/// A braced list or a vector, for the length of one call.
template <typename T>
class List {
public:
    List() = default;
    List(const std::initializer_list<T>& items) : List(items.begin(), items.size()) {}
    List(const std::vector<T>& items) : List(items.data(), items.size()) {}
    List(const T* data, std::size_t size) : data_(data), size_(size) {}

    const T* data() const { return data_; }
    std::size_t size() const { return size_; }

private:
    const T* data_ = nullptr;
    std::size_t size_ = 0;
};

/// A CUDA stream of the host's, or by default the context's own.
class Stream {
public:
    Stream() = default;
    explicit Stream(void* cuda_stream)
        : handle_(cuda_stream != nullptr ? cuda_stream : GK_STREAM_LEGACY) {}
    void* handle() const { return handle_; }

private:
    void* handle_ = nullptr;
};

class Array : public detail::Handle<gk_array, gk_array_retain, gk_array_release> {
public:
    using Handle::Handle;

    DType dtype() const { return static_cast<DType>(layout().dtype); }
    int rank() const { return layout().rank; }
    Shape shape() const { return {layout().shape, layout().shape + rank()}; }
    Shape strides() const { return {layout().strides, layout().strides + rank()}; }
    std::int64_t size() const {
        std::int64_t elements = 1;
        for (int axis = 0; axis < rank(); ++axis) elements *= layout().shape[axis];
        return elements;
    }
    /// On the device.
    void* data() const { return gk_array_data(filled()); }

    /// These two wait, and cast each element as the language does.
    template <typename T>
    std::vector<T> to_vector() const {
        std::vector<std::conditional_t<std::is_same_v<T, bool>, char, T>> elements(size());
        detail::check(gk_array_read, handle(), static_cast<gk_dtype>(dtype_of<T>()),
                      elements.data(), elements.size());
        if constexpr (std::is_same_v<T, bool>) {
            return {elements.begin(), elements.end()};
        } else {
            return elements;
        }
    }
    template <typename T>
    T item() const {
        T element{};
        detail::check(gk_array_read, handle(), static_cast<gk_dtype>(dtype_of<T>()), &element, 1);
        return element;
    }

    DLManagedTensor* to_dlpack(Stream consumer = {}) const {
        return detail::make<DLManagedTensor>(gk_array_to_dlpack, handle(), consumer.handle());
    }

private:
    const gk_layout& layout() const { return *gk_array_layout(filled()); }
};

/// One array, which it converts to, or a tuple or record of them.
class Result {
public:
    explicit Result(gk_results* results)
        : results_(results, gk_results_release),
          form_(gk_results_form(results)),
          size_(gk_results_count(results)) {}

    /// A record is a tuple too.
    bool is_tuple() const { return form_->kind != GK_ARRAY; }
    bool is_record() const { return form_->kind == GK_RECORD; }
    /// Of a record's items, in order.
    std::vector<std::string> names() const {
        std::vector<std::string> all;
        for (std::size_t i = 0; is_record() && i < form_->count; ++i)
            all.emplace_back(form_->as.items[i].name);
        return all;
    }
    /// A record's item, which may be a record itself.
    Result operator[](std::string_view name) const {
        Result item = *this;
        for (std::size_t i = 0; is_record() && i < form_->count; ++i) {
            item.form_ = &form_->as.items[i];
            item.size_ = count_arrays(*item.form_);
            if (name == item.form_->name) return item;
            item.first_ += item.size_;
        }
        throw Error(ErrorKind::name, "the result has no item '" + std::string(name) + "'");
    }
    const gk_argument& form() const { return *form_; }

    /// These count arrays, with those of nested tuples in order among them.
    std::size_t size() const { return size_; }
    Array operator[](std::size_t index) const {
        if (index >= size())
            throw Error(ErrorKind::index, "there are " + std::to_string(size()) + " results");
        return Array(gk_array_retain(gk_results_get(results_.get(), first_ + index)));
    }
    template <std::size_t Count>
    std::array<Array, Count> unpack() const {
        if (Count != size())
            throw Error(ErrorKind::type, std::to_string(Count) + " names cannot unpack " +
                                             std::to_string(size()) + " results");
        std::array<Array, Count> arrays;
        for (std::size_t i = 0; i < Count; ++i) arrays[i] = (*this)[i];
        return arrays;
    }

    operator Array() const { return unpack<1>()[0]; }
    template <typename T>
    std::vector<T> to_vector() const {
        return unpack<1>()[0].to_vector<T>();
    }
    template <typename T>
    T item() const {
        return unpack<1>()[0].item<T>();
    }

private:
    static std::size_t count_arrays(const gk_argument& form) {
        std::size_t count = form.kind == GK_ARRAY ? 1 : 0;
        for (std::size_t i = 0; i < form.count; ++i) count += count_arrays(form.as.items[i]);
        return count;
    }

    std::shared_ptr<gk_results> results_;
    const gk_argument* form_;
    std::size_t first_ = 0;
    std::size_t size_;
};

/// A number as an argument that keeps its element type, where a plain number is untyped.
template <typename T>
class Typed {
public:
    explicit Typed(T value) : value_(value) {}
    Typed(const Typed&) = delete;
    Typed& operator=(const Typed&) = delete;

    const gk_typed* raw() const { return &raw_; }

private:
    T value_;
    gk_typed raw_{static_cast<gk_dtype>(dtype_of<T>()), &value_};
};

/// An array, a number, a bool, a string, an element type, a list of numbers, a tuple, a record or
/// `std::nullopt` for None, with a name or without. It refers to arrays, results, text, lists,
/// items and `Typed` numbers, and does not keep them.
class Argument {
public:
    Argument(const Array& array) : Argument(GK_ARRAY, 0) { raw_.as.array = array.handle(); }
    Argument(const Result& result)
        : raw_(result.size() == 1 && !result.is_record() ? Argument(result[0]).raw_
                                                         : result.form()) {
        raw_.name = nullptr;
    }
    /// It is not copied. To pass a `std::complex<float>`, make it `Typed`.
    Argument(const std::complex<double>& number) : Argument(GK_COMPLEX, 0) {
        raw_.as.reals = reinterpret_cast<const double*>(&number);
    }
    template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
    Argument(T number)
        : Argument(std::is_same_v<T, bool> ? GK_BOOLEAN
                   : std::is_integral_v<T> ? GK_INTEGER
                                           : GK_FLOAT,
                   0) {
        if constexpr (std::is_integral_v<T>) {
            raw_.as.integer = static_cast<std::int64_t>(number);
            if (std::is_unsigned_v<T> && raw_.as.integer < 0) {
                raw_.kind = GK_UNSIGNED;
                raw_.as.unsigned_integer = number;
            }
        } else {
            raw_.as.real = number;
        }
    }
    template <typename T>
    Argument(const Typed<T>& number) : Argument(GK_TYPED, 0) {
        raw_.as.typed = number.raw();
    }
    Argument(const char* text) : Argument(GK_STRING, 0) { raw_.as.string = text; }
    Argument(const std::string& text) : Argument(detail::c_string(text)) {}
    Argument(DType type) : Argument(GK_DTYPE, 0) { raw_.as.dtype = static_cast<gk_dtype>(type); }
    Argument(const Shape& list) : Argument(GK_INTEGERS, list.size()) {
        raw_.as.integers = list.data();
    }
    Argument(const std::vector<double>& list) : Argument(GK_FLOATS, list.size()) {
        raw_.as.reals = list.data();
    }
    Argument(std::nullopt_t /*none*/) : Argument(GK_NONE, 0) {}
    explicit Argument(const gk_argument& raw) : raw_(raw) {}
    Argument(const char* name, const Argument& value) : raw_(value.raw_) { raw_.name = name; }

    static Argument tuple(List<Argument> items) { return holding(GK_TUPLE, items); }
    /// Each item has a name, as in `record({{"w", weights}, {"b", 0.5}})`.
    static Argument record(List<Argument> items) { return holding(GK_RECORD, items); }

    const gk_argument* raw() const { return &raw_; }

private:
    static Argument holding(gk_argument_kind kind, List<Argument> items) {
        Argument whole(kind, items.size());
        whole.raw_.as.items = reinterpret_cast<const gk_argument*>(items.data());
        return whole;
    }

    Argument(gk_argument_kind kind, std::size_t count)
        : raw_{kind, nullptr, {}, count, 0, nullptr} {}

    gk_argument raw_;
};

struct ResultType {
    DType dtype;
    int rank;
    std::optional<Shape> shape;  ///< unless it depends on a branch or on elements
};

class Kernel : public detail::Handle<gk_kernel, gk_kernel_retain, gk_kernel_release> {
public:
    using Handle::Handle;

    template <typename... Arguments>
    Result operator()(const Arguments&... arguments) const {
        return call(std::initializer_list<Argument>{Argument(arguments)...});
    }
    Result call(List<Argument> arguments) const {
        return Result(
            detail::make<gk_results>(gk_kernel_call, handle(), arguments.size(), raw(arguments)));
    }
    void launch(List<Argument> arguments, List<Array> outputs, Stream stream = {}) const {
        detail::check(gk_kernel_launch, handle(), arguments.size(), raw(arguments), outputs.size(),
                      raw(outputs), stream.handle());
    }
    void prepare(List<Argument> arguments, List<Array> outputs, Stream stream = {}) const {
        detail::check(gk_kernel_prepare, handle(), arguments.size(), raw(arguments), outputs.size(),
                      raw(outputs), stream.handle());
    }

    std::vector<ResultType> result_types(List<Argument> arguments) const {
        std::vector<gk_layout> layouts;
        gk_result_layouts found{sizeof found, 0, nullptr, 1, 0, 0};
        while (found.count > found.capacity) {
            layouts.resize(found.capacity = found.count);
            found.layouts = layouts.data();
            detail::check(gk_kernel_result_layouts, handle(), arguments.size(), raw(arguments),
                          nullptr, &found);
        }
        std::vector<ResultType> types;
        for (std::size_t i = 0; i < found.count; ++i) {
            const gk_layout& layout = layouts[i];
            types.push_back({static_cast<DType>(layout.dtype), layout.rank, {}});
            if (found.has_shapes != 0)
                types.back().shape.emplace(layout.shape, layout.shape + layout.rank);
        }
        return types;
    }
    std::string plan(List<Argument> arguments) const { return emit(arguments, "plan"); }
    std::string cuda(List<Argument> arguments) const { return emit(arguments, "cuda"); }

    std::string signature() const { return gk_kernel_signature(filled()); }
    std::string help() const { return gk_kernel_help(filled()); }
    std::vector<std::string> parameters() const {
        return detail::all_of(gk_kernel_parameter, filled());
    }
    /// The parameters that it reads, and the names that it reads and nothing defines.
    std::vector<std::string> names_read() const {
        std::vector<std::string> names;
        detail::Receiver list{[&](const std::string& name) { names.push_back(name); }, nullptr};
        detail::check(gk_kernel_names_read, handle(), detail::Receiver::forward, &list);
        list.finish();
        return names;
    }

private:
    static_assert(sizeof(Argument) == sizeof(gk_argument) && sizeof(Array) == sizeof(gk_array*));
    static const gk_argument* raw(List<Argument> arguments) {
        return reinterpret_cast<const gk_argument*>(arguments.data());
    }
    static gk_array* const* raw(List<Array> arrays) {
        return reinterpret_cast<gk_array* const*>(arrays.data());
    }

    std::string emit(List<Argument> arguments, const char* stage) const {
        std::string all;
        const gk_text_callback append = [](const char* text, void* to) {
            *static_cast<std::string*>(to) += text;
        };
        detail::check(gk_kernel_emit, handle(), arguments.size(), raw(arguments), stage, append,
                      &all);
        return all;
    }
};

class Module : public detail::Handle<gk_module, gk_module_retain, gk_module_release> {
public:
    using Handle::Handle;

    Kernel kernel(const std::string& name) const {
        return Kernel(detail::make<gk_kernel>(gk_module_kernel, handle(), name.c_str()));
    }
    std::vector<std::string> definitions() const {
        return detail::all_of(gk_module_definition, filled());
    }

    /// Runs the top level. Each of `params` is "name=value". If `print` throws, it is called no
    /// more, and its exception is thrown when the script has ended.
    void run(const std::function<void(const std::string& line)>& print,
             const std::vector<std::string>& params = {}, Files files = Files::allowed) const {
        detail::Receiver printer{print, nullptr};
        detail::check(files == Files::allowed ? gk_module_run : gk_module_run_without_files,
                      handle(), params.size(), detail::c_strings(params).data(),
                      detail::Receiver::forward, &printer);
        printer.finish();
    }
};

/// What is left unset comes from the environment, as for the program.
struct ContextOptions {
    std::optional<std::string> device = {};
    std::optional<std::string> math = {};
    /// The module cache, a folder from `gk build`, or "" for neither.
    std::optional<std::string> cache_dir = {};
    Stream stream = {};  ///< to adopt; it must outlive all handles
    int (*should_stop)(void* user) = nullptr;
    void* should_stop_user = nullptr;
    std::uint64_t memory_limit = 0;  ///< in bytes
};

struct Stats {
    std::uint64_t compiles;
    double compile_ms;
    std::uint64_t disk_hits, launches, peak_bytes;
    std::uint64_t memory_limit = 0;  ///< 0 for none
};

inline void hand_over_errors() { gk_hand_over_errors(); }

class Context : public detail::Handle<gk_context, gk_context_retain, gk_context_release> {
public:
    Context() : Context(ContextOptions{}) {}
    explicit Context(const ContextOptions& options) : Handle(create(options)) {}
    /// Takes over one reference.
    explicit Context(gk_context* context) : Handle(context) {}

    Module compile(const std::string& source, const std::string& name = "<source>") const {
        return Module(detail::make<gk_module>(gk_module_compile, handle(), detail::c_string(source),
                                              name.c_str()));
    }
    /// Reads no file. With an empty resolver, an import is an error.
    Module compile(const std::string& source, const std::string& name,
                   const ImportResolver& resolver) const {
        return Module(detail::make_resolving<gk_module>(resolver, gk_module_compile_with_resolver,
                                                        handle(), detail::c_string(source),
                                                        name.c_str()));
    }
    Module compile_file(const std::string& path) const {
        return Module(
            detail::make<gk_module>(gk_module_compile_file, handle(), detail::c_string(path)));
    }
    /// Statements that end in an expression, as a kernel with these parameters. It imports only
    /// what the resolver gives.
    Kernel formula(const std::string& source, const std::vector<std::string>& parameters,
                   const ImportResolver& resolver = {}) const {
        return Kernel(detail::make_resolving<gk_kernel>(
            resolver, gk_context_formula_with_resolver, handle(), detail::c_string(source),
            parameters.size(), detail::c_strings(parameters).data()));
    }
    /// Each variable has a name.
    Result eval(const std::string& source, List<Argument> variables = {}) const {
        std::vector<std::string> names;
        for (std::size_t i = 0; i < variables.size(); ++i) {
            const char* const name = variables.data()[i].raw()->name;
            if (name == nullptr)
                throw Error(ErrorKind::argument, "each variable of eval needs a name");
            names.emplace_back(name);
        }
        return formula(source, names).call(variables);
    }

    /// Copies a contiguous range.
    template <typename Range>
    Array array(const Range& elements) const {
        return array(elements, {static_cast<std::int64_t>(std::size(elements))});
    }
    template <typename Range>
    Array array(const Range& elements, const Shape& shape) const {
        using Element = std::remove_cv_t<std::remove_pointer_t<decltype(std::data(elements))>>;
        double count = 1;
        for (const std::int64_t size : shape) count *= static_cast<double>(size);
        if (count != static_cast<double>(std::size(elements)))
            throw Error(ErrorKind::shape,
                        std::to_string(std::size(elements)) + " elements do not fill the shape");
        return create(dtype_of<Element>(), shape, std::data(elements));
    }
    /// With any contents.
    Array empty(DType type, const Shape& shape) const { return create(type, shape, nullptr); }
    /// The host's own device memory, which it must keep until the work on it is done.
    Array wrap(const void* data, DType type, const Shape& shape, const Shape& strides = {}) const {
        if (!strides.empty() && strides.size() != shape.size())
            throw Error(ErrorKind::rank, "an array has a stride for each axis");
        return Array(detail::make<gk_array>(
            gk_array_wrap, handle(), const_cast<void*>(data), static_cast<gk_dtype>(type),
            static_cast<int>(shape.size()), shape.data(),
            strides.empty() ? nullptr : strides.data(), nullptr, nullptr));
    }
    Array from_dlpack(DLManagedTensor* tensor) const {
        return Array(detail::make<gk_array>(gk_array_from_dlpack, handle(), tensor));
    }

    void synchronize(Stream stream = {}) const {
        detail::check(gk_context_synchronize, handle(), stream.handle());
    }
    void synchronize_all() const { detail::check(gk_context_synchronize_all, handle()); }
    /// Leaves late errors for a later `synchronize`.
    void wait(Stream stream = {}) const {
        detail::check(gk_context_wait, handle(), stream.handle());
    }
    std::string device() const { return gk_context_device(filled()); }
    /// The CUstream that calls are queued on.
    void* stream() const { return gk_context_stream(filled()); }
    Stats stats() const {
        gk_stats all{};
        all.size = sizeof all;
        gk_context_stats(filled(), &all);
        return {all.compiles, all.compile_ms, all.disk_hits,
                all.launches, all.peak_bytes, all.memory_limit};
    }

private:
    static gk_context* create(const ContextOptions& options) {
        const auto text = [](const std::optional<std::string>& option) {
            return option ? option->c_str() : nullptr;
        };
        const gk_context_options raw{sizeof raw,
                                     text(options.device),
                                     text(options.math),
                                     text(options.cache_dir),
                                     options.stream.handle(),
                                     nullptr,
                                     options.should_stop,
                                     options.should_stop_user,
                                     options.memory_limit};
        return detail::make<gk_context>(gk_context_create, &raw);
    }

    Array create(DType type, const Shape& shape, const void* host) const {
        return Array(detail::make<gk_array>(gk_array_create, handle(), static_cast<gk_dtype>(type),
                                            static_cast<int>(shape.size()), shape.data(), host));
    }
};

}  // namespace gk
