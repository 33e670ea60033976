// A host program of release 0.1: `host MODEL.gk [FOLDER]`. With a folder, it compiles nothing.
#include <gk/gk.hpp>
#include <iostream>

int main(int count, char** words) try {
    gk::ContextOptions options;
    if (count > 2) options.cache_dir = words[2];
    const gk::Context context(options);
    const gk::Module module = context.compile_file(words[1]);
    for (const gk::Shape& shape : {gk::Shape{64, 512}, {1, 1}, {3, 4}, {77, 16}, {2, 8192}}) {
        const std::int64_t size = shape[0] * shape[1];
        const gk::Array x = context.array(std::vector<float>(size, 1), shape);
        const gk::Array reversed =
            context.wrap(static_cast<float*>(x.data()) + size - 1, gk::DType::f32, {size}, {-1});
        const auto [sums, total] = module.kernel("running")(reversed).unpack<2>();
        const gk::Array room = context.empty(gk::DType::f32, {2 * size});
        const gk::Array columns =
            context.wrap(room.data(), gk::DType::f32, shape, {2, 2 * shape[0]});
        module.kernel("normalise").launch({x, shape[1]}, {columns});
        if (columns.to_vector<float>() !=
            module.kernel("normalise")(x, shape[1]).to_vector<float>())
            return 1;
        std::cout << module.kernel("normalise")(x, shape[1]).to_vector<float>().back() << ' '
                  << sums.to_vector<int>().back() << ' ' << total.item<int>() << '\n';
    }
    if (count < 3) return 0;
    try {
        module.kernel("softmax")(context.empty(gk::DType::f64, {5}));
    } catch (const gk::Error& error) {
        std::cerr << error.what() << '\n';
    }
    return context.stats().compiles == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
