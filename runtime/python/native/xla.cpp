#include "xla.hpp"

#include <charconv>
#include <cstring>
#include <numeric>
#include <span>

#include "xla_abi.hpp"

namespace gk::python {
namespace {

struct Registered {
    std::map<std::string, std::pair<Context, Kernel>> by_device;
    nb::object texts;  ///< keeps the strings that the arguments point into
    Arguments arguments;
    std::vector<gk_layout> results;  ///< only their types and ranks
    bool is_elementwise;
};

/// XLA gives a handler no data of its own, and may run a program for as long as the process lives.
class Registry {
public:
    static Registry& only() {
        static auto* const registry = new Registry;
        return *registry;
    }

    void add(const std::string& key, std::unique_ptr<Registered> call) {
        const std::scoped_lock lock(mutex_);
        calls_.try_emplace(key, std::move(call));
    }

    const Registered& at(std::string_view key) {
        const std::scoped_lock lock(mutex_);
        const auto found = calls_.find(key);
        if (found == calls_.end())
            throw Error(ErrorKind::name,
                        "error: this program calls a gk kernel that was traced in another process; "
                        "trace that call here too");
        return *found->second;
    }

private:
    std::mutex mutex_;
    std::map<std::string, std::unique_ptr<Registered>, std::less<>> calls_;
};

std::string_view view_of(const xla::Text& text) { return {text.bytes, text.length}; }

/// The part of a dense buffer for one place along the axes of `vmap`. Along those, a size of 1 is
/// repeated.
Array part_of(const Context& context, const xla::Buffer& buffer, gk_dtype dtype,
              std::span<const std::int64_t> place) {
    const std::span<const std::int64_t> sizes(buffer.sizes, buffer.rank);
    const std::span shape = sizes.subspan(place.size());
    std::int64_t index = 0;
    for (std::size_t axis = 0; axis < place.size(); ++axis)
        index = index * sizes[axis] + (sizes[axis] == 1 ? 0 : place[axis]);
    const std::int64_t offset =
        std::accumulate(shape.begin(), shape.end(), index, std::multiplies()) *
        static_cast<std::int64_t>(gk_dtype_size(dtype));
    return Array(detail::make<gk_array>(
        gk_array_wrap, context.handle(), static_cast<char*>(buffer.data) + offset, dtype,
        static_cast<int>(shape.size()), shape.data(), nullptr, nullptr, nullptr));
}

/// One run of a custom call.
class Run {
public:
    Run(const xla::CallFrame& frame, const std::string& device)
        : frame_(frame), call_(Registry::only().at(key())), target_(target_on(device)) {
        for (const Argument& argument : call_.arguments.all) arguments_.push_back(*argument.raw());
        take_numbers();
    }

    void launch_all(Stream stream) {
        const xla::Buffer& first = *frame_.results.each[0];
        const std::span<const std::int64_t> batch(
            first.sizes, call_.is_elementwise ? 0 : first.rank - call_.results[0].rank);
        const std::int64_t count =
            std::accumulate(batch.begin(), batch.end(), std::int64_t{1}, std::multiplies());
        Shape place(batch.size());
        for (std::int64_t done = 0; done < count; ++done) {
            std::int64_t rest = done;
            for (std::size_t axis = place.size(); axis-- > 0; rest /= batch[axis])
                place[axis] = rest % batch[axis];
            launch(place, stream);
        }
    }

private:
    /// XLA sorts the attributes by name, so this one comes first.
    [[nodiscard]] std::string_view key() const {
        return view_of(*static_cast<const xla::Text*>(frame_.attributes.values[0]));
    }

    [[nodiscard]] const std::pair<Context, Kernel>& target_on(const std::string& device) const {
        const auto found = call_.by_device.find(device);
        if (found == call_.by_device.end())
            throw Error(ErrorKind::unavailable, "error: gk has not opened the device " + device);
        return found->second;
    }

    void take_numbers() {
        for (std::int64_t i = 1; i < frame_.attributes.count; ++i) {
            const std::string_view name = view_of(*frame_.attributes.names[i]);
            std::size_t index = 0;
            std::from_chars(name.data() + 1, name.data() + name.size(), index);
            const auto& scalar = *static_cast<const xla::Scalar*>(frame_.attributes.values[i]);
            std::memcpy(&arguments_.at(index).as, scalar.value, sizeof(std::int64_t));
        }
    }

    void launch(std::span<const std::int64_t> place, Stream stream) const {
        const auto& [context, kernel] = target_;
        std::vector<Array> operands;
        std::vector<Argument> arguments;
        for (gk_argument argument : arguments_) {
            if (argument.kind == GK_ARRAY) {
                operands.push_back(part_of(context, *frame_.arguments.each[operands.size()],
                                           gk_array_layout(argument.as.array)->dtype, place));
                argument.as.array = operands.back().handle();
            }
            arguments.emplace_back(argument);
        }
        std::vector<Array> outputs;
        outputs.reserve(call_.results.size());
        for (const gk_layout& result : call_.results)
            outputs.push_back(
                part_of(context, *frame_.results.each[outputs.size()], result.dtype, place));
        kernel.launch(arguments, outputs, stream);
    }

    const xla::CallFrame& frame_;
    const Registered& call_;
    const std::pair<Context, Kernel>& target_;
    std::vector<gk_argument> arguments_;
};

xla::Error* run_on_gpu(const xla::CallFrame& frame) {
    xla::StreamRequest stream{.context = frame.context};
    xla::DeviceRequest device{.context = frame.context};
    if (xla::Error* const error = frame.api->get_stream(&stream)) return error;
    if (xla::Error* const error = frame.api->get_device(&device)) return error;
    Run(frame, "cuda:" + std::to_string(device.ordinal)).launch_all(Stream(stream.stream));
    // No thread of XLA's will ask for a late error.
    hand_over_errors();
    return nullptr;
}

xla::Error* failure(const xla::CallFrame& frame, xla::Code code, const char* message) {
    xla::ErrorRequest request{.message = message, .code = code};
    return frame.api->create_error(&request);
}

template <bool IsForGpu>
xla::Error* handle(xla::CallFrame* frame) noexcept {
    if (xla::Extension* const extension = frame->header.extension;
        extension != nullptr && extension->type == xla::ExtensionType::metadata) {
        xla::Metadata& metadata = *reinterpret_cast<xla::MetadataExtension*>(extension)->metadata;
        metadata.version = {{sizeof(xla::Version)}, xla::major_version, xla::minor_version};
        metadata.traits = 0;
        metadata.state_type = 0;
        return nullptr;
    }
    try {
        if (IsForGpu) return run_on_gpu(*frame);
        Run(*frame, "cpu").launch_all({});
        return nullptr;
    } catch (const Error& error) {
        const xla::Code code = error.kind() == ErrorKind::memory ? xla::Code::resource_exhausted
                               : error.kind() < ErrorKind::unavailable ? xla::Code::invalid_argument
                                                                       : xla::Code::internal;
        return failure(*frame, code, error.what());
    } catch (const std::exception& error) {
        return failure(*frame, xla::Code::internal, error.what());
    }
}

}  // namespace

void register_xla_call(const std::string& key, const Queue& on_cpu,
                       const std::vector<std::pair<Context, Kernel>>& devices,
                       const nb::tuple& positional, const nb::dict& named,
                       const std::vector<std::pair<DType, int>>& results, bool is_elementwise) {
    std::unique_ptr<Registered> call(
        new Registered{.texts = nb::make_tuple(positional, named),
                       .arguments{on_cpu, devices.at(0).second, positional, named},
                       .is_elementwise = is_elementwise});
    for (const auto& device : devices) call->by_device.emplace(device.first.device(), device);
    for (const auto& [dtype, rank] : results)
        call->results.push_back({static_cast<gk_dtype>(dtype), rank});
    Registry::only().add(key, std::move(call));
}

nb::capsule xla_handler(bool is_for_gpu) {
    return nb::capsule(reinterpret_cast<void*>(is_for_gpu ? handle<true> : handle<false>));
}

}  // namespace gk::python
