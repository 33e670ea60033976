// gk's own benchmark. Run it from the repository's root; compare.py sets it beside the peers.
#include <CLI/CLI.hpp>
#include <iostream>

#include "bench/bench.hpp"

int main(int count, char** words) try {
    using namespace gk::bench;
    Settings settings;
    CLI::App app("Times gk, and prints tables with tabs between their columns");
    app.add_option("--device", settings.device, "auto, cpu, cuda or cuda:N")->envname("GK_DEVICE");
    app.fallthrough()->require_subcommand(1);
    const auto add = [&](const char* name, const char* summary, void (*run)(const Settings&)) {
        app.add_subcommand(name, summary)
            ->callback([&settings, run] { run(settings); })
            ->add_option("filters", settings.filters, "parts of the names of the rows to run");
    };
    add("workloads", "The workloads of bench/workloads.tsv", run_workloads);
    add("neighbours", "Each workload at other sizes, types and layouts", run_neighbours);
    add("planning", "Checking, planning and printing each workload for an H100", run_planning);
    add("sweep", "Awkward shapes and layouts", run_sweep);
    add("scaling", "Long kernels and large tables", run_scaling);
    add("overhead", "A small call through the public API, beside a raw launch", run_overhead);

    std::string folder;
    CLI::App* recording =
        app.add_subcommand("record", "Write out plans and code, to compare")->callback([&] {
            record(settings, folder);
        });
    recording->add_option("folder", folder)->required();
    recording->add_option("filters", settings.filters, "parts of the names of the rows to record");
    CLI11_PARSE(app, count, words);
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
