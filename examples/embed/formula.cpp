// An application whose user types formulas over its data, such as "mean(price * quantity)".
// A mistake gets gk's marked message, and the application goes on.
#include <gk/gk.hpp>
#include <iostream>

int main() try {
    const gk::Context context;
    const gk::Array price = context.array(std::vector{2.5, 4.0, 10.0, 1.5});
    const gk::Array quantity = context.array(std::vector{4, 1, 2, 10});
    std::cerr << "Type formulas of price and quantity, one a line.\n";
    for (std::string formula; std::getline(std::cin, formula);) {
        try {
            for (const double value :
                 context.eval(formula, {{"price", price}, {"quantity", quantity}})
                     .to_vector<double>())
                std::cout << value << ' ';
            std::cout << '\n';
        } catch (const gk::Error& mistake) {
            std::cerr << mistake.what() << '\n';
        }
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
