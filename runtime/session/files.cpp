#include "runtime/session/files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>

#include "runtime/io/io.hpp"

namespace gk::runtime {
namespace {

using check::Description;
using dsl::ErrorKind;

/// Whether files can be read into the device's arrays, and written from them, with no copy between.
bool is_on_host(const Executor& executor) {
    return executor.device().limits().kind == plan::DeviceLimits::Kind::cpu;
}

std::size_t bytes_of(const Value& value) { return value.size() * size_of(value.description.dtype); }

/// Makes the device's arrays as a load asks for them.
class ArrayMaker {
public:
    explicit ArrayMaker(Executor& executor) : executor_(executor) {}

    io::Destination destination() {
        return {[this](ir::DType type, auto shape) { return allocate(type, shape); },
                [this](ir::DType type, auto shape) { return stream(type, shape); }};
    }

    std::vector<Value> finish() && {
        upload_staged();
        return std::move(arrays_);
    }

private:
    std::byte* add(ir::DType type, std::span<const std::int64_t> shape) {
        upload_staged();
        return arrays_.emplace_back(Value::uninitialised(executor_, type, shape)).slots[0].data();
    }

    std::byte* allocate(ir::DType type, std::span<const std::int64_t> shape) {
        std::byte* const data = add(type, shape);
        if (is_on_host(executor_)) return data;
        staged_ = std::make_unique_for_overwrite<std::byte[]>(bytes_of(arrays_.back()));
        return staged_.get();
    }

    io::Writer stream(ir::DType type, std::span<const std::int64_t> shape) {
        return [this, next = add(type, shape)](std::string_view bytes) mutable {
            if (!bytes.empty()) executor_.stream().upload(next, bytes.data(), bytes.size());
            next += bytes.size();
        };
    }

    void upload_staged() {
        if (!staged_) return;
        const Value& array = arrays_.back();
        executor_.stream().upload(array.slots[0].data(), staged_.get(), bytes_of(array));
        staged_.reset();
    }

    Executor& executor_;
    std::vector<Value> arrays_;
    /// The last array, on its way to a GPU. Its pages stay untouched until they are filled.
    std::unique_ptr<std::byte[]> staged_;
};

Value text_column(const Value& codes, std::vector<std::string> strings) {
    const Value names{{.kind = Description::Kind::tuple,
                       .strings = std::make_shared<std::vector<std::string>>(std::move(strings))}};
    Value column = Value::tuple({codes, names}, {"codes", "names"});
    // They are positions, which nobody typed.
    column.description.items[0].origin = check::Origin::plain;
    return column;
}

/// Of a tuple of strings and nothing else.
std::optional<std::vector<std::string>> strings_in(const Value& value) {
    if (value.description.strings) return *value.description.strings;
    if (!value.is_tuple() || value.is_record()) return std::nullopt;
    std::vector<std::string> strings;
    for (const Description& item : value.description.items) {
        if (item.kind != Description::Kind::string) return std::nullopt;
        strings.push_back(item.text);
    }
    return strings;
}

/// Values as the arrays of a file, in the host's memory.
class Contents {
public:
    Contents(Executor& executor, const dsl::Span& blame) : executor_(executor), blame_(blame) {}

    std::vector<io::NamedArray> arrays;

    void add(const std::string& name, const Value& value, bool is_item = false) {
        if (value.is_numeric()) {
            arrays.push_back({.name = name, .array = view_of(value), .spells_bools = is_item});
        } else if (!value.is_tuple() || (name.empty() && !value.is_record())) {
            refuse(name, value);
        } else if (name.empty() || !add_as_text(name, value)) {
            const std::vector<Value> items = value.items();
            for (std::size_t i = 0; i < items.size(); ++i) {
                const std::string own =
                    value.is_record() ? value.description.names[i] : std::to_string(i);
                add(name.empty() ? own : fmt::format("{}.{}", name, own), items[i], true);
            }
        }
    }

private:
    /// A column of text is a tuple of strings, or a record of `codes` and such `names`.
    bool add_as_text(const std::string& name, const Value& value) {
        if (auto strings = strings_in(value)) {
            const std::int64_t count = std::ssize(*strings);
            io::HostArray& codes = copies_.emplace_back();
            std::byte* next = io::into(codes)(ir::DType::i64, {&count, 1});
            for (std::int64_t code = 0; code < count; ++code, next += sizeof code)
                std::memcpy(next, &code, sizeof code);
            arrays.push_back({name, io::ArrayView::of(codes), std::move(strings)});
            return true;
        }
        const std::array<std::string, 2> parts{"codes", "names"};
        if (!std::ranges::is_permutation(value.description.names, parts)) return false;
        std::vector<Value> items = value.items();
        if (value.description.names[0] != parts[0]) std::swap(items[0], items[1]);
        auto strings = strings_in(items[1]);
        if (!strings || !items[0].is_numeric()) return false;
        arrays.push_back({name, view_of(items[0]), std::move(strings)});
        return true;
    }

    io::ArrayView view_of(const Value& value) {
        if (value.description.kind != Description::Kind::array || !is_on_host(executor_))
            return io::ArrayView::of(copies_.emplace_back(value.to_host(executor_)));
        return {value.description.dtype, value.shape(), {value.slots[0].data(), bytes_of(value)}};
    }

    [[noreturn]] void refuse(const std::string& name, const Value& value) const {
        dsl::fail(ErrorKind::type, blame_,
                  fmt::format("only numbers, arrays and records of them can be saved, {} {:.200}",
                              name.empty() ? "not" : fmt::format("and '{}' is", name),
                              to_string(value.description)),
                  name.empty() ? "save several by name, as in save(\"both.npz\", a=x, b=y)" : "");
    }

    Executor& executor_;
    const dsl::Span& blame_;
    std::deque<io::HostArray> copies_;
};

}  // namespace

Value load_value(Executor& executor, const std::string& path, const check::FilePart& part,
                 const dsl::Span& blame) try {
    io::LoadOptions options{part.name, part.dtype, part.header};
    if (part.keeps_empty_rows)
        options.empty_rows = *part.keeps_empty_rows ? io::EmptyRows::nan : io::EmptyRows::skip;
    options.by_columns = part.by_columns;
    ArrayMaker maker(executor);
    io::Items items = io::load(path, options, maker.destination());
    std::vector<Value> values = std::move(maker).finish();
    if (!items) return values[0];
    std::vector<std::string> names;
    for (auto& [name, strings] : *items) {
        Value& value = values[names.size()];
        if (strings) value = text_column(value, std::move(*strings));
        names.push_back(std::move(name));
    }
    return Value::tuple(values, std::move(names));
} catch (const io::Error& error) {
    dsl::fail(ErrorKind::file, blame, error.what());
} catch (const device::OutOfMemory& error) {
    dsl::fail(ErrorKind::memory, blame, error.what());
}

void save_values(Executor& executor, const std::string& path, const NamedValues& values,
                 const dsl::Span& blame) try {
    Contents contents(executor, blame);
    for (const auto& [name, value] : values) contents.add(name, value);
    io::save(path, contents.arrays);
} catch (const io::Error& error) {
    dsl::fail(ErrorKind::file, blame, error.what());
}

}  // namespace gk::runtime
