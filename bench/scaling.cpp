#include <fmt/format.h>

#include "bench/bench.hpp"
#include "runtime/device/system.hpp"
#include "runtime/io/io.hpp"

namespace gk::bench {
namespace {

/// The first call of a kernel that repeats one statement, with nothing cached.
double first_call_milliseconds(const Settings& settings, const std::string& statement, int count) {
    std::string source = "kernel f(x, w) {\n";
    for (int i = 0; i < count; ++i) source += statement + "\n";
    runtime::Session session(device::open(settings.device));
    const std::vector values{evaluate(session, "uniform([256, 256], seed=1)"),
                             evaluate(session, "uniform([256, 256], seed=2)")};
    session.executor().only_prepares = true;
    return milliseconds_of([&] {
        session.define(dsl::make_source("<scaling>", source + "return x }"));
        session.prepare("f", {{"x", values[0]}, {"w", values[1]}})(values);
    });
}

double load_milliseconds(int megabytes) {
    std::string text = "time,price,volume\n";
    for (int row = 0; std::ssize(text) < megabytes * 1'000'000; ++row)
        text += fmt::format("{},{:.4f},{}\n", row, row * 0.37, row % 9973);
    const device::PrivateFolder folder;
    const std::string path = folder.write("table.csv", text);
    return milliseconds_of([&] { io::load(path); });
}

}  // namespace

void run_scaling(const Settings& settings) {
    const std::vector<std::pair<std::string, std::string>> statements{
        {"stencil steps",
         "x = 0.25 * (roll(x, 1, axis=0) + roll(x, -1, axis=0) + roll(x, 1, axis=1) + roll(x, -1, "
         "axis=1))"},
        {"chained matmuls", "x = tanh(x @ w)"}};
    fmt::print("name\tsize\tms\n");
    for (const auto& [name, statement] : statements) {
        for (const int count : {100, 300, 1000}) {
            if (settings.wants(name))
                fmt::print("{}\t{} statements\t{:.0f}\n", name, count,
                           first_call_milliseconds(settings, statement, count));
        }
    }
    for (const int megabytes : {10, 30, 100}) {
        if (settings.wants("table"))
            fmt::print("table\t{} MB\t{:.0f}\n", megabytes, load_milliseconds(megabytes));
    }
}

}  // namespace gk::bench
