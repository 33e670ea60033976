// A kernel from a string, on the best device there is.
#include <gk/gk.hpp>
#include <iostream>

int main() try {
    const std::vector<float> xs{1, 2, 3};
    const std::vector<float> ys{10, 20, 30};

    gk::Context context;
    gk::Module module = context.compile("kernel saxpy(a, x, y) { return a * x + y }");
    gk::Kernel saxpy = module.kernel("saxpy");

    gk::Array x = context.array(xs), y = context.array(ys);
    gk::Array z = saxpy(2.0, x, y);
    std::vector<float> result = z.to_vector<float>();
    auto d = context.eval("sum(x * y)", {{"x", x}, {"y", y}}).item<double>();
    auto [lo, hi] = context.eval("min(x), max(x)", {{"x", x}}).unpack<2>();

    // Any device memory can be wrapped, and a result can go straight into it.
    gk::Array u = context.wrap(x.data(), gk::DType::f32, {3});
    gk::Array v = context.wrap(y.data(), gk::DType::f32, {3});
    saxpy.launch({3.0, u, v}, /*outputs=*/{v}, gk::Stream(context.stream()));
    context.synchronize(gk::Stream(context.stream()));

    std::cout << result[2] << ' ' << d << ' ' << lo.item<int>() << ' ' << hi.item<int>() << ' '
              << y.to_vector<float>()[2] << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
