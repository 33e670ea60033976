#include "tests/device/trial.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "compiler/driver/pipeline.hpp"
#include "compiler/ir/verify.hpp"
#include "dsl/parser.hpp"
#include "runtime/session/session.hpp"
#include "tests/reference/evaluator.hpp"

namespace gk::test {
namespace {

using ir::DType;
using ir::Scalar;
using reference::Element;
using reference::Tensor;

constexpr std::string_view fns = R"(
fn pick(x, y) { if x > y { return x - y } else if x == y { return x }; return y }
fn halvings(x) { n, k = i32(x) & 63, i32(0); while n > 1 { n //= 2; k += 1; if n == 5 { break } }; return k }
fn horner(x, y) { t = x; for i in range(i64(y) & 3) { if i == 1 { continue }; t = t * x + 1 }; return t }
fn look_up(table: T[n], i) { if 0 <= i < n { return table[i] }; return T(1) }
fn spin(x, y) { v = [x, y, x * y]; v[i64(y) % 3] = x; for i in range(3) { v[i] += v[2 - i] }; return max(v) - v[1] }
fn weigh(row: T[n], y) { return sum(row[:2] * y) + row[i64(y) % n] }
fn xor(a, b) { return a ^ b }
fn compose(a1, b1, a2, b2) { return a1 * a2, a2 * b1 + b2 }
kernel rows(x, count, width) { return reshape(x, [-1, shape(x)[-1]])[:count, :width] }
kernel keys(x, count) { return i32(bits_at(7, arange(len(x))) % count) // 2 * 2 }
kernel cuts(x, count) { return len(x) * (arange(count + 1) // 2 * 2) ** 3 // count ** 3 }
)";

/// Mostly small numbers, among which ties and exact sums are common.
Scalar random_element(const Input& input, std::mt19937_64& random, bool is_whole) {
    const DType type = part_type(input.type);
    if (input.has_special_values && random() % 64 == 0) {
        const std::array specials{Scalar::lowest(type),
                                  Scalar::highest(type),
                                  Scalar::of_float(std::nan(""), type),
                                  Scalar::of_float(-0.0, type),
                                  Scalar{type, 1},
                                  Scalar::of_int(static_cast<std::int64_t>(random()), type)};
        return specials[random() % specials.size()];
    }
    if (type == DType::boolean) return Scalar::of_bool(random() % 2 == 0);
    if (is_float(type) && !is_whole)
        return Scalar::of_float(std::ldexp(random() >> 11, -51) - 2, type);
    return Scalar::of_int(static_cast<std::int64_t>(random() % 19) - (is_unsigned(type) ? 0 : 9),
                          type);
}

runtime::Datum upload(runtime::Executor& executor, const Tensor& tensor, const Input& input) {
    const std::size_t rank = tensor.shape.size();
    ir::InputFacts facts;
    std::int64_t first = input.layout == Layout::misaligned ? 1 : 0;
    std::int64_t room = input.layout == Layout::strided ? 2 : 1;
    for (std::size_t i = 0; i < rank; ++i) {
        const std::size_t axis = input.layout == Layout::transposed ? i : rank - 1 - i;
        facts.sizes[axis] = tensor.shape[axis];
        facts.strides[axis] = input.layout == Layout::broadcast && axis == 0 ? 0 : room;
        if (input.layout == Layout::reversed && i % 2 == 0 && tensor.shape[axis] > 0) {
            first += room * (tensor.shape[axis] - 1);
            facts.strides[axis] = -room;
        }
        room *= std::max<std::int64_t>(tensor.shape[axis], 1) +
                (input.layout == Layout::strided ? 1 : 0);
    }
    room += input.layout == Layout::misaligned ? 1 : 0;
    const int width = size_of(input.type);
    const int part_width = size_of(part_type(input.type));
    io::HostArray memory{input.type, {room}, std::vector<std::byte>(room * width)};
    reference::for_each_index(tensor.shape, [&](const Index& index) {
        const std::int64_t place =
            std::inner_product(index.begin(), index.end(), facts.strides.begin(), first);
        std::memcpy(&memory.bytes[place * width], &tensor.at(index).value.bits, part_width);
        if (is_complex(input.type))
            std::memcpy(&memory.bytes[place * width + part_width],
                        &tensor.imaginary[tensor.offset(index)].value.bits, part_width);
    });
    runtime::Datum datum = executor.upload(memory);
    facts.address = datum.facts.address + first * width;
    return {facts, datum.memory};
}

std::vector<Tensor> run(runtime::Executor& executor, runtime::Executable& executable,
                        const Trial& trial) {
    std::vector<runtime::Datum> arguments;
    for (const Tensor& tensor : trial.arguments())
        arguments.push_back(upload(executor, tensor, trial.inputs[arguments.size()]));
    std::vector<Tensor> results;
    for (const runtime::Datum& datum : executor.run(executable, std::move(arguments))) {
        executor.report_faults();
        const executable::Slot& form =
            executable.program->slots[executable.program->results[results.size()]];
        const runtime::Value value{check::Description::array(form.dtype, form.rank),
                                   {executor.copy(datum, form.dtype, form.rank)}};
        Tensor& tensor = results.emplace_back(Tensor{value.shape()});
        bool is_imaginary = false;
        for (const Scalar& part : value.elements(executor, 0, value.size())) {
            (is_imaginary ? tensor.imaginary : tensor.elements).push_back({part});
            is_imaginary = is_complex(form.dtype) && !is_imaginary;
        }
    }
    return results;
}

/// The real parts, and then any imaginary ones.
std::vector<Element> all_parts(Tensor tensor) {
    tensor.elements.insert(tensor.elements.end(), tensor.imaginary.begin(), tensor.imaginary.end());
    return std::move(tensor.elements);
}

std::optional<std::string> difference(const std::vector<Tensor>& found,
                                      const std::vector<Tensor>& expected, Coverage& coverage) {
    for (std::size_t result = 0; result < found.size(); ++result) {
        if (found[result].shape != expected[result].shape)
            return fmt::format("result {} has the shape {}", result, found[result].shape);
        const std::vector<Element> own = all_parts(found[result]);
        const std::vector<Element> wanted = all_parts(expected[result]);
        for (std::size_t i = 0; i < own.size(); ++i) {
            const Element& right = wanted[i];
            ++coverage.elements;
            coverage.undecided += right.is_known() ? 0 : 1;
            if (right.admits(own[i].value)) continue;
            return fmt::format("element {} of result {} is {}, and not within {} of {}", i, result,
                               to_string(own[i].value), right.radius, to_string(right.value));
        }
    }
    return std::nullopt;
}

std::string literal(const Tensor& tensor, DType type) {
    if (is_complex(type)) {
        return fmt::format("complex({}, {})", literal(tensor.part(0), part_type(type)),
                           literal(tensor.part(1), part_type(type)));
    }
    std::vector<std::string> elements;
    for (const Element& element : tensor.elements)
        elements.push_back(
            to_string(is_float(type) ? element.value.cast(DType::f64) : element.value));
    return fmt::format("reshape({}([{}]), {})", name_of(type), fmt::join(elements, ", "),
                       tensor.shape.empty() ? "()" : fmt::format("{}", tensor.shape));
}

std::vector<Trial> smaller_trials(const Trial& trial) {
    std::vector<Trial> smaller;
    for (std::size_t program = 0; program < trial.programs.size(); ++program) {
        if (trial.programs.size() > 1) {
            auto& programs = smaller.emplace_back(trial).programs;
            programs.erase(programs.begin() + program);
        }
        for (std::size_t i = 0;
             i < trial.programs[program].size() && trial.programs[program].size() > 1; ++i) {
            auto& statements = smaller.emplace_back(trial).programs[program];
            statements.erase(statements.begin() + i);
        }
    }
    for (std::size_t i = 0; i < trial.sizes.size(); ++i) {
        if (trial.sizes[i] > 1) smaller.emplace_back(trial).sizes[i] /= 2;
    }
    for (std::size_t i = 0; i < trial.inputs.size(); ++i) {
        if (trial.inputs[i].layout != Layout::dense)
            smaller.emplace_back(trial).inputs[i].layout = Layout::dense;
    }
    return smaller;
}

}  // namespace

std::string Trial::source() const {
    std::vector<char> parameters(inputs.size());
    std::iota(parameters.begin(), parameters.end(), 'a');
    std::string body;
    std::vector<std::string> results;
    for (const std::vector<std::string>& statements : programs) {
        body += fmt::format("    {}\n", fmt::join(statements, "\n    "));
        results.push_back(statements.back().substr(0, statements.back().find(" =")));
    }
    return fmt::format("{}kernel f({}) {{\n{}    return ({},)\n}}\n", fns,
                       fmt::join(parameters, ", "), body, fmt::join(results, ", "));
}

ir::Program Trial::checked() const { return checked(dsl::make_source("trial.gk", source())); }

ir::Program Trial::checked(const dsl::SourcePtr& text) const {
    check::Module module;
    module.add(dsl::parse(text));
    driver::Examples described;
    for (const Input& input : inputs)
        described.push_back(
            {"", {check::Description::array(input.type, static_cast<int>(input.axes.size()))}});
    return driver::check_call(module, "f", described, {}).program;
}

std::vector<Tensor> Trial::arguments() const {
    std::mt19937_64 random(seed);
    std::vector<Tensor> tensors;
    for (const Input& input : inputs) {
        Index shape;
        for (const int axis : input.axes) shape.push_back(sizes[axis]);
        const bool is_whole = has_ties && (seed + tensors.size()) % 3 == 0;
        const auto random_part = [&] {
            std::vector<Element> part(reference::count(shape));
            for (Element& element : part) element = {random_element(input, random, is_whole)};
            const bool repeats = input.layout == Layout::broadcast && !shape.empty();
            for (std::size_t i = 0; repeats && i < part.size(); ++i)
                part[i] = part[i % (part.size() / shape[0])];
            return part;
        };
        Tensor& tensor = tensors.emplace_back(Tensor{shape, random_part()});
        if (is_complex(input.type)) tensor.imaginary = random_part();
    }
    return tensors;
}

std::optional<std::string> find_fault(Trial& trial, const std::vector<Index>& other_sizes,
                                      const std::shared_ptr<device::Device>& device,
                                      Coverage& coverage) {
    const ir::Program program = trial.checked();
    const std::vector<Tensor> expected = reference::run(program, trial.arguments());
    try {
        verify(program);
        for (const ir::Segment& segment : driver::run_passes(program).segments)
            verify(segment.graph);
        bool has_planned = false;
        runtime::Executor executor(device, jit::make_copier);
        runtime::Executable executable =
            jit::make_executable(program, [&](auto&&...) { has_planned = true; });
        const auto note_schedule = [&](const runtime::TimedLaunch& timed) {
            coverage.schedules.insert(timed.launch.layout.substr(0, timed.launch.layout.find(':')));
        };
        // Watched launches go one by one. In the second run, a GPU's loops are replayed.
        executor.on_launch = note_schedule;
        const std::vector<Tensor> found = run(executor, executable, trial);
        if (auto wrong = difference(found, expected, coverage)) return wrong;
        executor.on_launch = nullptr;
        Coverage uncounted;
        if (auto wrong = difference(run(executor, executable, trial), found, uncounted))
            return "in a second run, " + *wrong;
        executor.on_launch = note_schedule;
        for (const Index& sizes : other_sizes) {
            trial.sizes = sizes;
            has_planned = false;
            try {
                const std::vector<Tensor> right = reference::run(program, trial.arguments());
                if (auto wrong = difference(run(executor, executable, trial), right, coverage))
                    return "after other sizes, " + *wrong;
                coverage.reused_plans += has_planned ? 0 : 1;
            } catch (const reference::NoAnswer&) {
                continue;
            }
        }
    } catch (const std::exception& error) {
        return error.what();
    }
    return std::nullopt;
}

std::string shrink_to_script(Trial trial,
                             const std::function<std::shared_ptr<device::Device>()>& open) {
    const auto fails = [&](Trial& candidate) {
        try {
            Coverage uncounted;
            return find_fault(candidate, {}, open(), uncounted).has_value();
        } catch (const std::runtime_error&) {
            return false;
        }
    };
    while (true) {
        std::vector<Trial> smaller = smaller_trials(trial);
        const auto found = std::find_if(smaller.begin(), smaller.end(), fails);
        if (found == smaller.end()) break;
        trial = *found;
    }
    std::string script = trial.source();
    const std::vector<Tensor> arguments = trial.arguments();
    std::vector<char> names;
    for (const Input& input : trial.inputs) {
        constexpr std::array layouts{"dense",    "misaligned", "transposed",
                                     "reversed", "strided",    "broadcast"};
        const Tensor& argument = arguments[names.size()];
        const char name = names.emplace_back('a' + names.size());
        script += fmt::format("# {} {}, {}\n{} = {}\n", name_of(input.type), argument.shape,
                              layouts[static_cast<int>(input.layout)], name,
                              literal(argument, input.type));
    }
    script += fmt::format("found = f({})\n", fmt::join(names, ", "));
    const ir::Program program = trial.checked();
    int result = 0;
    for (Tensor& right : reference::run(program, arguments)) {
        const std::string expected = literal(right, program.slots[program.results[result]].dtype);
        for (std::size_t i = 0; i < right.elements.size(); ++i) {
            const double more = right.imaginary.empty() ? 0 : right.imaginary[i].radius;
            right.elements[i].value = Scalar::of_float(right.elements[i].radius + more);
        }
        script += fmt::format(
            "right, radius = {1}, {2}\nassert(found[{0}] == right or radius == inf or "
            "abs(c128(found[{0}]) - c128(right)) <= radius or (isnan(found[{0}]) and "
            "isnan(right)))\n",
            result++, expected, literal(right, DType::f64));
    }
    return script;
}

}  // namespace gk::test
