#include "shortcut.hpp"

#include <bit>

#include "plain_values.hpp"

namespace gk::python {

struct Shortcut::PlainArguments {
    std::vector<Argument> all;
    std::vector<Array> arrays;
    std::vector<std::int64_t> signature;  ///< all that the results' layouts can depend on
    std::size_t bytes = 0;
    TypedArguments typed;
};

bool Shortcut::take(nb::handle value, PlainArguments& arguments) const {
    std::vector<std::int64_t>& signature = arguments.signature;
    if (PyFloat_CheckExact(value.ptr())) {
        const auto number = nb::cast<double>(value);
        signature.insert(signature.end(), {GK_FLOAT, std::bit_cast<std::int64_t>(number)});
        arguments.all.emplace_back(number);
        return true;
    }
    if (std::int64_t number = 0; PyLong_CheckExact(value.ptr()) && nb::try_cast(value, number)) {
        signature.insert(signature.end(), {GK_INTEGER, number});
        arguments.all.emplace_back(number);
        return true;
    }
    if (is_numpy_scalar(value)) {
        const TypedNumber number = typed_number(value);
        signature.insert(signature.end(),
                         {GK_TYPED, number.dtype, static_cast<std::int64_t>(number.bits[0]),
                          static_cast<std::int64_t>(number.bits[1])});
        arguments.all.push_back(arguments.typed.number(number));
        return true;
    }
    std::optional<Tensor> tensor = plain_tensor(queue_.torch, value);
    if (!tensor || tensor->device() != queue_.device) return false;
    const DLTensor& view = tensor->view;
    signature.insert(signature.end(), {GK_ARRAY, view.dtype.code, view.dtype.bits, view.ndim});
    signature.insert(signature.end(), view.shape, view.shape + view.ndim);
    arguments.bytes += tensor->bytes();
    arguments.all.emplace_back(
        arguments.arrays.emplace_back(to_array(queue_.context, std::move(*tensor), queue_.ledger)));
    return true;
}

nb::object Shortcut::call(const nb::tuple& positional) {
    if (!nb::cast<bool>(is_current_())) return nb::none();
    PlainArguments arguments;
    arguments.all.reserve(positional.size());
    arguments.arrays.reserve(positional.size());
    arguments.signature.reserve(signature_.size());
    // The long way says what is wrong, and with which argument.
    try {
        for (const nb::handle value : positional) {
            if (!take(value, arguments)) return nb::none();
        }
    } catch (const Refusal&) {
        return nb::none();
    } catch (const nb::python_error&) {
        return nb::none();
    }
    if (arguments.arrays.empty()) return nb::none();

    // A copy, since other threads may call while this one has let go of the GIL.
    std::shared_ptr<const ResultForms> forms = forms_;
    if (arguments.signature != signature_) {
        forms = std::make_shared<ResultForms>(queue_.result_forms(kernel_, arguments.all));
        forms_ = forms;
        signature_ = std::move(arguments.signature);
    }
    queue_.limit_held_memory(arguments.bytes);
    return queue_.run_into_new(kernel_, arguments.all, *forms);
}

}  // namespace gk::python
