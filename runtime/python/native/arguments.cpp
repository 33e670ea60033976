#include "arguments.hpp"

#include <cstring>
#include <utility>

namespace gk::python {
namespace {

std::int64_t integer(nb::handle value) {
    std::int64_t number = 0;
    if (!nb::try_cast(value, number))
        throw Refusal("an integer must fit in i64, or outside a list in u64");
    return number;
}

const char* text(nb::handle value) {
    Py_ssize_t size = 0;
    const char* const bytes = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
    if (bytes == nullptr) throw nb::python_error();
    if (std::cmp_not_equal(std::strlen(bytes), size)) throw Refusal("it holds a NUL character");
    return bytes;
}

bool is_list(nb::handle value) {
    return nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value);
}

/// Of tuples and dicts within each other, so that one which holds itself is refused.
constexpr int max_nesting = 64;

bool is_number(nb::handle value) {
    return nb::isinstance<nb::int_>(value) || nb::isinstance<nb::float_>(value) ||
           is_numpy_scalar(value);
}

/// Whether a list or a tuple is a tuple to gk too. One of numbers alone is a list, and so is a list
/// of arrays, which gk would have to stack.
bool is_tuple(nb::handle value, int depth = 0) {
    if (depth == GK_MAX_RANK) return false;
    for (const nb::handle item : value) {
        if (is_list(item) ? is_tuple(item, depth + 1)
                          : nb::isinstance<nb::dict>(item) ||
                                (nb::isinstance<nb::tuple>(value) && !is_number(item)))
            return true;
    }
    return false;
}

/// Does the work, and says in an error what it was about.
template <typename Subject, typename Work>
void about(Subject subject, Work work) {
    try {
        work();
    } catch (const Refusal& refusal) {
        throw Error(ErrorKind::argument, "error: cannot take " + subject() + ": " + refusal.what());
    } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_Exception)) throw;
        throw Error(ErrorKind::argument,
                    "error: cannot take " + subject() + ": " + nb::str(error.value()).c_str());
    }
}

}  // namespace

Arguments::Arguments(const Queue& queue, const Kernel& kernel, const nb::tuple& positional,
                     const nb::dict& named, const nb::tuple& given_outputs)
    : queue_(queue) {
    all.reserve(positional.size() + named.size());
    arrays_.reserve(all.capacity());
    const auto by_position = [&] {
        const char* const name = gk_kernel_parameter(kernel.handle(), all.size());
        return "the argument " +
               (name != nullptr ? "'" + std::string(name) + "'" : std::to_string(all.size()));
    };
    for (const nb::handle value : positional)
        about(by_position, [&] { all.push_back(argument(value)); });
    for (const auto& entry : named) {
        const char* const name = nb::cast<const char*>(entry.first);
        about([&] { return "the argument '" + std::string(name) + "'"; },
              [&] { all.emplace_back(name, argument(entry.second)); });
    }
    for (const nb::handle value : given_outputs)
        about([&] { return "out[" + std::to_string(outputs.size()) + "]"; },
              [&] { outputs.push_back(array(queue.convert(value, true), true)); });
}

Argument Arguments::argument(nb::handle value, bool may_convert) {
    if (std::optional<Tensor> plain = plain_tensor(queue_.torch, value))
        return arrays_.emplace_back(held(std::move(*plain)));
    if (value.is_none()) return std::nullopt;
    if (nb::isinstance<nb::str>(value)) return text(value);
    if (is_numpy_scalar(value)) return typed_.number(typed_number(value));
    if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
    if (nb::isinstance<nb::int_>(value)) {
        if (std::uint64_t number = 0; nb::try_cast(value, number)) return number;
        return integer(value);
    }
    if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
    if (PyComplex_Check(value.ptr()))
        return typed_.number(
            std::complex(PyComplex_RealAsDouble(value.ptr()), PyComplex_ImagAsDouble(value.ptr())));
    if (is_list(value)) return is_tuple(value) ? with_items(value) : list(value);
    if (nb::isinstance<nb::dict>(value)) return with_items(value);
    if (!may_convert)
        return nb::isinstance<DType>(value) ? Argument(nb::cast<DType>(value))
                                            : Argument(arrays_.emplace_back(array(value, false)));
    return argument(queue_.convert(value, false), false);
}

Argument Arguments::with_items(nb::handle value) {
    if (++depth_ > max_nesting) throw Refusal("its tuples and dicts nest too deep");
    const bool is_record = nb::isinstance<nb::dict>(value);
    const nb::tuple entries(is_record ? value.attr("items")() : nb::borrow(value));
    kept_.push_back(entries);
    if (is_record && entries.empty()) throw Refusal("a record has at least one item");
    std::vector<Argument>& items = items_.emplace_back();
    for (const nb::handle entry : entries) {
        if (!is_record) {
            items.push_back(argument(entry));
            continue;
        }
        const nb::object name = entry[0];
        if (!nb::isinstance<nb::str>(name)) throw Refusal("a dict's keys must be strings");
        items.emplace_back(text(name), argument(nb::object(entry[1])));
    }
    --depth_;
    return is_record ? Argument::record(items) : Argument::tuple(items);
}

void Arguments::gather(nb::handle value, std::size_t depth, Numbers& numbers) {
    const bool has_all_axes = !numbers.reals.empty();
    if (is_list(value)) {
        const auto size = static_cast<std::int64_t>(nb::len(value));
        if (depth == GK_MAX_RANK) throw Refusal("its lists are nested more than 8 deep");
        if (depth == numbers.shape.size() && !has_all_axes) numbers.shape.push_back(size);
        if (depth == numbers.shape.size() || numbers.shape[depth] != size)
            throw Refusal("its items differ in shape");
        for (const nb::handle item : value) gather(item, depth + 1, numbers);
        return;
    }
    if (depth != numbers.shape.size()) throw Refusal("its items differ in shape");
    if (is_numpy_scalar(value)) {
        typed_number(value);
        numbers.has_types = true;
        numbers.reals.push_back(0);
        return;
    }
    const bool is_float = nb::isinstance<nb::float_>(value);
    if (!is_float && !nb::isinstance<nb::int_>(value))
        throw Refusal(
            "a list may hold only real numbers; pass arrays by themselves, or in a tuple");
    numbers.integers.push_back(is_float ? 0 : integer(nb::int_(value)));
    numbers.reals.push_back(nb::cast<double>(value));
    numbers.has_floats = numbers.has_floats || is_float;
    numbers.has_integers = numbers.has_integers || !nb::isinstance<nb::bool_>(value);
}

Argument Arguments::list(nb::handle value) {
    Numbers& numbers = lists_.emplace_back();
    gather(value, 0, numbers);
    // NumPy says which type its scalars, and Python's among them, have together.
    if (numbers.has_types) return typed_.list(nb::module_::import_("numpy").attr("array")(value));
    gk_argument raw =
        *(numbers.has_floats ? Argument(numbers.reals) : Argument(numbers.integers)).raw();
    if (!numbers.has_integers && !numbers.integers.empty()) raw.kind = GK_BOOLEANS;
    raw.rank = static_cast<int>(numbers.shape.size());
    raw.shape = numbers.shape.data();
    return Argument(raw);
}

Array Arguments::array(nb::handle value, bool is_output) {
    return nb::isinstance<Array>(value) ? nb::cast<Array>(value)
                                        : held(tensor_of(value, is_output));
}

Array Arguments::held(Tensor tensor) {
    bytes += tensor.bytes();
    if (!queue_.ledger) borrowed_.push_back(tensor.owner);
    return to_array(queue_.context, std::move(tensor), queue_.ledger);
}

}  // namespace gk::python
