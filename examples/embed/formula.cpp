// An application whose user types formulas over its data, such as "mean(price * quantity)".
// Whatever is typed reaches no file, and takes bounded time and memory. A mistake gets a message,
// and the application goes on. docs/untrusted-text.md is the guide.
#include <chrono>
#include <gk/gk.hpp>
#include <iostream>
#include <map>

namespace {

using Clock = std::chrono::steady_clock;

int is_past(void* deadline) {
    return Clock::now() > *static_cast<Clock::time_point*>(deadline) ? 1 : 0;
}

/// All that a formula can import.
std::optional<std::string> library(const std::string& name) {
    if (name == "tax") return "fn gross(net) { return 1.25 * net }";
    return std::nullopt;
}

void show(const gk::Error& mistake) {
    std::cerr << mistake.message();
    if (mistake.line() != 0)
        std::cerr << " (columns " << mistake.column() << " to " << mistake.end_column() - 1 << ')';
    if (!mistake.hint().empty()) std::cerr << "; " << mistake.hint();
    std::cerr << '\n';
}

}  // namespace

int main() try {
    Clock::time_point deadline;
    gk::ContextOptions options;
    options.should_stop = is_past;
    options.should_stop_user = &deadline;
    options.memory_limit = 256 << 20;
    const gk::Context context(options);

    const std::map<std::string, std::vector<double>> table{{"price", {2.5, 4, 10, 1.5}},
                                                           {"quantity", {4, 1, 2, 10}}};
    std::vector<std::string> columns;
    columns.reserve(table.size());
    for (const auto& column : table) columns.push_back(column.first);

    std::cerr << "Type formulas of price and quantity, one a line.\n";
    for (std::string text; std::getline(std::cin, text);) {
        try {
            deadline = Clock::now() + std::chrono::seconds(30);
            const gk::Kernel formula = context.formula(text, columns, library);
            // Only the columns that it reads go to the device.
            std::map<std::string, gk::Array> arrays;
            for (const std::string& name : formula.names_read()) {
                if (table.count(name) != 0) arrays[name] = context.array(table.at(name));
            }
            std::vector<gk::Argument> arguments;
            arguments.reserve(columns.size());
            for (const std::string& name : columns)
                arguments.push_back(arrays.count(name) != 0 ? gk::Argument(arrays[name])
                                                            : std::nullopt);
            for (const double value : formula.call(arguments).to_vector<double>())
                std::cout << value << ' ';
            std::cout << '\n';
        } catch (const gk::Error& mistake) {
            show(mistake);
        }
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
