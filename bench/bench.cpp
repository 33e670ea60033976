#include "bench/bench.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "compiler/codegen/labels.hpp"
#include "compiler/driver/dry_run.hpp"
#include "dsl/diagnostic.hpp"
#include "dsl/parser.hpp"

namespace gk::bench {

bool Settings::wants(const std::string& name) const {
    return filters.empty() || std::ranges::any_of(filters, [&](const std::string& filter) {
               return name.find(filter) != std::string::npos;
           });
}

namespace {

void compile(device::Device& device, const DescribedCall& call) try {
    check::Module module;
    module.add(dsl::parse(call.source));
    const driver::PlannedCall planned = driver::plan_call(
        module, call.kernel, runtime::examples_of(call.arguments), {}, device.limits());
    for (const auto& [segment, part] : planned.parts) {
        for (const plan::Step& step : part.plan.steps) {
            if (const auto* launch = std::get_if<plan::Launch>(&step))
                std::ignore = device.load(std::array{codegen::print_labelled(
                                              *launch, planned.program.sites, device.limits())},
                                          {});
        }
    }
} catch (const dsl::ScriptError&) {
    return;  // the call itself will report it
}

}  // namespace

void compile_side_by_side(device::Device& device, const std::vector<DescribedCall>& calls) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t i = next++; i < calls.size(); i = next++) compile(device, calls[i]);
    };
    std::vector<std::future<void>> workers(std::min(std::thread::hardware_concurrency(), 16U));
    for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
    for (std::future<void>& worker : workers) worker.get();
}

runtime::Value evaluate(runtime::Session& session, const std::string& expression) {
    runtime::Value result;
    session.run(
        dsl::make_source("<bench>", expression),
        {.on_value = [&](const runtime::Value& value, bool /*is_last*/) { result = value; }});
    return result;
}

double bytes_of(const runtime::Value& value) {
    double bytes = value.is_numeric()
                       ? static_cast<double>(value.size()) * size_of(value.description.dtype)
                       : 0;
    for (const runtime::Value& item : value.items()) bytes += bytes_of(item);
    return bytes;
}

double milliseconds_of(const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
}

}  // namespace gk::bench
