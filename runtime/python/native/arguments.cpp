#include "arguments.hpp"

#include <nanobind/ndarray.h>

#include <stdexcept>

namespace gk::python {
namespace {

using Refusal = std::invalid_argument;
using Tensor = nb::ndarray<nb::ro>;

constexpr std::size_t large_bytes = 1 << 20;

/// Keeps the caller's array for as long as gk needs it.
class Loan {
public:
    Loan(Tensor tensor, const std::shared_ptr<Ledger>& ledger)
        : tensor_(std::move(tensor)), ledger_(tensor_.nbytes() >= large_bytes ? ledger : nullptr) {
        if (ledger_) ledger_->add(tensor_.data(), tensor_.nbytes());
    }
    ~Loan() {
        if (ledger_) ledger_->remove(tensor_.data(), tensor_.nbytes());
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

private:
    Tensor tensor_;
    std::shared_ptr<Ledger> ledger_;
};

gk_dtype element_type(nb::dlpack::dtype type) {
    using Code = nb::dlpack::dtype_code;
    const auto code = static_cast<Code>(type.code);
    const int first = code == Code::Int ? GK_I8 : code == Code::UInt ? GK_U8 : GK_F16;
    if (type.lanes == 1 && code == Code::Bool) return GK_BOOL;
    if (type.lanes == 1 && code == Code::Bfloat) return GK_BF16;
    if (type.lanes == 1 && (code == Code::Int || code == Code::UInt || code == Code::Float)) {
        for (int own = first; own < first + 4; ++own) {
            if (8 * gk_dtype_size(static_cast<gk_dtype>(own)) == type.bits)
                return static_cast<gk_dtype>(own);
        }
    }
    throw Refusal("its element type is none of gk's: bool, the integers, f16, bf16, f32 and f64");
}

std::string device_of(const Tensor& tensor) {
    const int kind = tensor.device_type();
    if (kind == nb::device::cpu::value || kind == nb::device::cuda_host::value) return "cpu";
    if (kind != nb::device::cuda::value && kind != nb::device::cuda_managed::value)
        return "another kind of device";
    return "cuda:" + std::to_string(tensor.device_id());
}

std::int64_t integer(nb::handle value) {
    std::int64_t number = 0;
    if (!nb::try_cast(value, number)) throw Refusal("an integer must fit in i64");
    return number;
}

bool is_list(nb::handle value) {
    return nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value);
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
    if (value.is_none()) return std::nullopt;
    if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
    if (nb::isinstance<nb::int_>(value)) return integer(value);
    if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
    if (is_list(value)) return list(value);
    if (!may_convert)
        return nb::isinstance<DType>(value) ? Argument(nb::cast<DType>(value))
                                            : Argument(arrays_.emplace_back(array(value, false)));
    if (nb::isinstance<nb::str>(value)) return nb::cast<const char*>(value);
    return argument(queue_.convert(value, false), false);
}

void Arguments::gather(nb::handle value, std::size_t depth, Numbers& numbers) const {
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
    const auto is_number = [](nb::handle x) {
        return nb::isinstance<nb::int_>(x) || nb::isinstance<nb::float_>(x);
    };
    const nb::object number = is_number(value) ? nb::borrow(value) : queue_.convert(value, false);
    if (!is_number(number))
        throw Refusal("a list may hold only numbers; pass each array by itself");
    const bool is_float = nb::isinstance<nb::float_>(number);
    numbers.integers.push_back(is_float ? 0 : integer(nb::int_(number)));
    numbers.reals.push_back(nb::cast<double>(number));
    numbers.has_floats = numbers.has_floats || is_float;
    numbers.has_integers = numbers.has_integers || !nb::isinstance<nb::bool_>(number);
}

Argument Arguments::list(nb::handle value) {
    Numbers& numbers = lists_.emplace_back();
    gather(value, 0, numbers);
    gk_argument raw =
        *(numbers.has_floats ? Argument(numbers.reals) : Argument(numbers.integers)).raw();
    if (!numbers.has_integers && !numbers.integers.empty()) raw.kind = GK_BOOLEANS;
    raw.rank = static_cast<int>(numbers.shape.size());
    raw.shape = numbers.shape.data();
    return Argument(raw);
}

Array Arguments::array(nb::handle value, bool is_output) {
    if (nb::isinstance<Array>(value)) return nb::cast<Array>(value);
    Tensor tensor;
    if (nb::ndarray<> writable; is_output && nb::try_cast(value, writable, false))
        tensor = Tensor(writable);
    if (is_output && !tensor.is_valid()) throw Refusal("it is no array that can be written");
    if (!is_output && !nb::try_cast(value, tensor, false))
        throw Refusal(
            "DLPack cannot describe it; an array needs a numeric type in this machine's byte "
            "order");
    if (const std::string device = device_of(tensor); device != queue_.device)
        throw Refusal("it is on " + device + ", and the call runs on " + queue_.device);
    bytes += tensor.nbytes();
    const gk_dtype type = element_type(tensor.dtype());
    try {
        return Array(detail::make<gk_array>(
            gk_array_wrap, queue_.context.handle(), const_cast<void*>(tensor.data()), type,
            static_cast<int>(tensor.ndim()), tensor.shape_ptr(), tensor.stride_ptr(),
            +[](void* loan) { delete static_cast<Loan*>(loan); }, new Loan(tensor, queue_.ledger)));
    } catch (const Error& error) {
        throw Refusal(error.what());
    }
}

}  // namespace gk::python
