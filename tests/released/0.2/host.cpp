// A host program of release 0.2: `host MODEL.gk [FOLDER]`. With a folder, it compiles nothing.
#include <gk/gk.hpp>
#include <iostream>

int main(int count, char** words) try {
    gk::ContextOptions options;
    options.memory_limit = 1 << 30;
    if (count > 2) options.cache_dir = words[2];
    const gk::Context context(options);
    const gk::Module module = context.compile_file(words[1]);
    for (const gk::Shape& shape : {gk::Shape{64, 512}, {1, 1}, {77, 3}}) {
        const std::int64_t size = shape[0] * shape[1];
        const std::vector<float> ones(size, 1);
        const gk::Result found = module.kernel("summary")(context.array(ones, shape));
        const gk::Array peak = found["peak"];
        const gk::Array total = found["total"];
        const gk::Array v = context.array(ones, {size});
        const gk::Array slopes = module.kernel("growth")(v, 3);
        const gk::Array kept = module.kernel("kept")(v);
        std::cout << found.names()[0] << ' ' << peak.size() << ' ' << total.item<int>() << ' '
                  << slopes.to_vector<int>().back() << ' ' << kept.size() << '\n';
    }
    context.synchronize_all();
    return count < 3 || context.stats().compiles == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
