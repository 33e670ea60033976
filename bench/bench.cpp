#include "bench/bench.hpp"

#include <algorithm>
#include <chrono>

namespace gk::bench {

bool Settings::wants(const std::string& name) const {
    return filters.empty() || std::ranges::any_of(filters, [&](const std::string& filter) {
               return name.find(filter) != std::string::npos;
           });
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
