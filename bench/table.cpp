#include "bench/table.hpp"

#include <fmt/ranges.h>

#include <regex>
#include <sstream>

#include "runtime/io/io.hpp"
#include "runtime/session/sources.hpp"
#include "runtime/session/words.hpp"

namespace gk::bench {
namespace {

std::vector<std::string> split(const std::string& text, char separator) {
    std::vector<std::string> parts;
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
    return parts;
}

/// A word such as "keys(7):T[2*64,3+1]".
struct ArrayWord {
    std::string filler, parameter, type;
    std::vector<std::int64_t> shape;
};

std::optional<ArrayWord> array_in(const std::string& word, const Workload& workload) {
    static const std::regex array(R"((\w+)(?:\((.*)\))?:(\w+)\[(.*)\])");
    static const std::regex size(R"((?:(\d+)\*)?(\d+)(?:\+(\d+))?)");
    std::smatch parts;
    if (!std::regex_match(word, parts, array)) return std::nullopt;
    ArrayWord found{parts[1], parts[2], parts[3] == "T" ? workload.type : parts[3].str()};
    for (const std::string& text : split(parts[4], ',')) {
        std::smatch terms;
        if (!std::regex_match(text, terms, size))
            throw std::invalid_argument("a bad size in " + word);
        const auto term = [&](int i, std::int64_t missing) {
            return terms[i].matched ? std::stoll(terms[i]) : missing;
        };
        found.shape.push_back(term(1, 1) * term(2, 0) + term(3, 0));
    }
    return found;
}

runtime::Value number_in(const std::string& word) {
    return runtime::Value::number(runtime::parse_scalar(word).value());
}

}  // namespace

std::string Workload::spelled_out(const std::string& text) const {
    std::string result = text;
    for (const auto& [own, size] : sizes)
        result = std::regex_replace(result, std::regex("\\b" + own + "\\b"), std::to_string(size));
    return result;
}

DescribedCall Workload::described() const {
    DescribedCall call{name, runtime::read_source(file), kernel};
    for (const std::string& written : arguments) {
        const std::string word = spelled_out(written);
        const std::optional<ArrayWord> array = array_in(word, *this);
        call.arguments.emplace_back(
            "", array ? runtime::described_array(
                            fmt::format("{}[{}]", array->type, fmt::join(array->shape, ",")))
                      : number_in(word));
    }
    return call;
}

std::vector<DescribedCall> Workload::fillings() const {
    const std::string fillers = io::read_file("bench/workloads/inputs.gk");
    std::vector<DescribedCall> calls;
    for (std::size_t place = 0; place < arguments.size(); ++place) {
        std::string value = spelled_out(arguments[place]);
        if (const std::optional<ArrayWord> array = array_in(value, *this))
            value = fmt::format("{}({}({}, {}, {}))", array->type, array->filler, array->shape,
                                place, array->parameter);
        const std::string text = fmt::format("{}kernel filled() {{ return {} }}", fillers, value);
        calls.push_back({name, dsl::make_source("<bench>", text), "filled"});
    }
    return calls;
}

Arguments Workload::made(runtime::Session& session) const {
    Arguments values = described().arguments;
    const std::vector<DescribedCall> calls = fillings();
    for (std::size_t place = 0; place < values.size(); ++place) {
        if (!array_in(spelled_out(arguments[place]), *this)) continue;
        session.define(calls[place].source);
        values[place].second = session.prepare(calls[place].kernel, {})({});
    }
    return values;
}

std::vector<Workload> read_workloads(const Settings& settings, bool on_gpu) {
    std::vector<Workload> workloads;
    const std::vector<std::string> lines = split(io::read_file("bench/workloads.tsv"), '\n');
    for (const std::string& line : std::span(lines).subspan(1)) {
        const std::vector<std::string> cells = split(line, '\t');
        if (!settings.wants(cells[0]) || cells[1] == "scripts") continue;
        Workload& own = workloads.emplace_back(
            Workload{.name = cells[0],
                     .file = fmt::format("bench/workloads/{}.gk", cells[1]),
                     .kernel = cells[2],
                     .type = cells[3] == "bf16" && !on_gpu ? "f32" : cells[3],
                     .arguments = split(cells[6], ' '),
                     .work = cells[7]});
        for (const std::string& size : split(cells[on_gpu ? 4 : 5], ' '))
            own.sizes[split(size, '=')[0]] = std::stoll(split(size, '=')[1]);
    }
    return workloads;
}

std::vector<DescribedCall> described_workloads(const Settings& settings, bool on_gpu) {
    std::vector<DescribedCall> calls;
    for (const Workload& workload : read_workloads(settings, on_gpu))
        calls.push_back(workload.described());
    return calls;
}

}  // namespace gk::bench
