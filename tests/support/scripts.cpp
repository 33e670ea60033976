#include "tests/support/scripts.hpp"

#include <doctest/doctest.h>

#include "compiler/driver/check_script.hpp"
#include "dsl/parser.hpp"

namespace gk::test {

std::string printed_by(const std::string& source, std::shared_ptr<device::Device> device) {
    std::string printed;
    runtime::Session(std::move(device),
                     {.print = [&](const std::string& line) { printed += line + '\n'; }})
        .run(dsl::make_source("test.gk", source));
    return printed;
}

dsl::Diagnostic error_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const dsl::ScriptError& error) {
        return error.diagnostic();
    }
    FAIL("there was no error");
    return {};
}

dsl::Diagnostic checking_error(const std::string& source) {
    return driver::check_script(dsl::make_source("test.gk", source), {}).at(0);
}

Arguments::value_type described(ir::DType type, const std::vector<std::int64_t>& shape) {
    return {"",
            {check::Description::array(type, static_cast<int>(shape.size())),
             {{runtime::dense_facts(shape)}}}};
}

Arguments::value_type number(std::int64_t value) {
    return {"", runtime::Value::number(ir::Scalar::of_int(value))};
}

std::vector<plan::Launch> launches_of(const std::string& source, const std::string& name,
                                      const Arguments& arguments,
                                      const plan::DeviceLimits& limits) {
    check::Module module;
    module.add(dsl::parse(dsl::make_source("test.gk", source)));
    const driver::PlannedCall planned =
        driver::plan_call(module, name, runtime::examples_of(arguments), {}, limits);
    std::vector<plan::Launch> launches;
    for (const auto& [block, part] : planned.parts) {
        for (const plan::Step& step : part.plan.steps) {
            if (const auto* launch = std::get_if<plan::Launch>(&step)) launches.push_back(*launch);
        }
    }
    return launches;
}

std::string repeated(std::string_view text, int times) {
    std::string all;
    for (int i = 0; i < times; ++i) all += text;
    return all;
}

}  // namespace gk::test
