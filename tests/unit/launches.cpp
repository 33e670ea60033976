// How much fuses, as the planner sees it for an H100.
#include <doctest/doctest.h>

#include "compiler/program/listing.hpp"
#include "runtime/io/io.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

using enum ir::DType;

std::size_t count(const std::string& workload, const Arguments& arguments) {
    return launches_of(io::read_file("bench/workloads/basics.gk"), workload, arguments).size();
}

TEST_CASE("a softmax is one launch") {
    for (const std::int64_t columns : {3, 100, 4096, 50257, 131072})
        CHECK(count("run_softmax", {described(f32, {4096, columns})}) == 1);
}

TEST_CASE(
    "a longer softmax is one launch if its rows are many, fit the cache and are only stored") {
    const auto launches = [](const std::string& expression,
                             const std::vector<std::int64_t>& sizes) {
        return launches_of("kernel f(x) { return " + expression + " }", "f",
                           {described(f32, sizes)})
            .size();
    };
    CHECK(launches("softmax(x)", {132, 131073}) == 1);
    CHECK(launches("2 * log_softmax(x)", {4, 64, 524288}) == 1);
    CHECK(launches("softmax(x)", {131, 131073}) == 2);
    CHECK(launches("softmax(x)", {132, 524289}) == 2);
    CHECK(launches("argmax(softmax(x) * sin(x), axis=1)", {132, 131073}) == 2);
}

TEST_CASE("a transposed operand of a norm or a stencil is not copied first") {
    const std::string source = R"(
        kernel norm(x) { return softmax(transpose(x)) }
        kernel filter(x) { return max(windows(transpose(x), (3, 3)), axis=[2, 3]) })";
    for (const char* name : {"norm", "filter"}) {
        for (const ir::DType type : {bf16, f32})
            CHECK(launches_of(source, name, {described(type, {4096, 8192})}).size() == 1);
    }
}

TEST_CASE("a transposed table is turned in its own type, if many of its rows are gathered") {
    const auto launches = [](std::int64_t rows) {
        return launches_of("kernel f(table, ids) { return transpose(table)[ids] }", "f",
                           {described(bf16, {1024, 65536}), described(i64, {rows})});
    };
    CHECK(launches(1024).size() == 1);
    const std::vector<plan::Launch> many = launches(65536);
    REQUIRE(many.size() == 2);
    for (const plan::Transfer& transfer : many[0].transfers) CHECK(transfer.dtype == bf16);
}

TEST_CASE("a table that meets its own elements is made once, unless it is too large to store") {
    const auto products = [](const std::string& result, std::int64_t rows) {
        const auto side = described(bf16, {rows, 64});
        const std::string source =
            "kernel f(a, b) { s = a @ transpose(b)\n return " + result + " }";
        return std::ranges::count_if(
            launches_of(source, "f", {side, side}),
            [](const auto& launch) { return launch.layout.starts_with("tiled products"); });
    };
    const std::string top = "count_nonzero(s >= top_k(s, 3)[0][:, 2:], axis=1)";
    // An eighth of 80 GB holds 51,810 by 51,810 sums.
    CHECK(products(top, 51'810) == 1);
    CHECK(products(top, 51'811) == 0);
    CHECK(products("(s == max(s, axis=1, keepdims=true)) @ b", 4096) == 0);
    CHECK(products("max(s, axis=1), logsumexp(s, axis=1)", 4096) == 0);
}

TEST_CASE("a step backwards through a loop stores its adjoints, and not its state") {
    const auto field = described(f32, {1024, 1024});
    std::size_t most_written = 0;
    for (const plan::Launch& launch :
         launches_of(io::read_file("bench/wave_gradient.gk"), "slope", {field, field, number(100)}))
        most_written = std::max<std::size_t>(
            most_written, std::ranges::count(launch.transfers, true, &plan::Transfer::is_written));
    CHECK(most_written == 3);
}

TEST_CASE("selections store nothing but their results") {
    const std::string source = io::read_file("bench/workloads/order.gk");
    const auto points = described(f32, {32768, 3});
    CHECK(launches_of(source, "neighbours_10", {points, points}).size() == 1);
    CHECK(launches_of(source, "median_5x5", {described(f32, {4096, 4096})}).size() == 1);
    CHECK(launches_of(source, "sorted", {described(f32, {65536, 1024})}).size() == 1);
    for (const plan::Launch& launch : launches_of(source, "middle", {described(f32, {1 << 28})}))
        CHECK(!launch.layout.starts_with("a radix pass"));
}

TEST_CASE("attention is one launch that stores only its result, however it is varied") {
    const std::string source = R"(
        kernel f(q: T[h, n, d], k, v, variant) {
            i, j = arange(n)[:, None], arange(n)
            if variant == "grouped" { k, v = k[arange(h) // 2], v[arange(h) // 2] }
            s = q @ matrix_transpose(k) / sqrt(d)
            if variant == "bias" { s = s + k[:, None, :, 0] - abs(i - j) / 16 }
            if variant == "capped" { s = 30 * tanh(s / 30) }
            if variant == "window" { s = where((j <= i) & (i - j < 512), s, -inf) }
            p = softmax(s)
            if variant == "summed" { return sum(p[..., None] * v[:, None], axis=-2) }
            return p @ v
        })";
    for (const std::string variant : {"plain", "grouped", "bias", "capped", "window", "summed"}) {
        for (const ir::DType type : {bf16, f32}) {
            for (const std::vector<std::int64_t>& shape :
                 {std::vector<std::int64_t>{2, 65536, 64}, {512, 100, 80}}) {
                CAPTURE(variant);
                const auto x = described(type, shape);
                const auto launches = launches_of(
                    source + "\nkernel g(q, k, v) { return f(q, k, v, '" + variant + "') }", "g",
                    {x, x, x});
                REQUIRE(launches.size() == 1);
                CHECK(std::ranges::count(launches[0].transfers, true,
                                         &plan::Transfer::is_written) == 1);
                CHECK(contains(launches[0].layout, "skipping") == (variant == "window"));
            }
        }
    }
}

TEST_CASE("attention's gradient stores no table of scores") {
    const auto x = described(bf16, {2, 65536, 64});
    const auto launches = launches_of(R"(
        kernel f(q: T[h, n, d], k, v, slopes) {
            scores = where(arange(n) <= arange(n)[:, None], q @ matrix_transpose(k) / 8, -inf)
            return grad(sum(f32(softmax(scores) @ v) * f32(slopes)), q, k, v)
        })",
                                      "f", {x, x, x, x});
    CHECK(launches.size() <= 7);
    const auto on_tiles = [](const plan::Launch& launch) {
        return contains(launch.layout, "products");
    };
    CHECK(std::ranges::count_if(launches, on_tiles) >= 3);
}

TEST_CASE("k-means is one launch at every width") {
    const std::string source = io::read_file("bench/workloads/basics.gk");
    for (std::int64_t width = 1; width <= 300; ++width) {
        CAPTURE(width);
        CHECK(launches_of(source, "kmeans_assign",
                          {described(f32, {1 << 20, width}), described(f32, {64, width})})
                  .size() == 1);
    }
}

TEST_CASE("these read a large array once") {
    const auto x = described(f32, {8192, 8192});
    const auto count_of = [&](const std::string& expression) {
        return launches_of("kernel f(x, w) { return " + expression + " }", "f",
                           {x, described(f32, {9})})
            .size();
    };
    CHECK(count_of("flip(cumsum(flip(x, axis=1), axis=1), axis=1)") == 1);
    CHECK(count_of("max(1 - x / cummax(x, axis=1), axis=1)") == 1);
    CHECK(
        count_of("sum(windows(sum(windows(x, 9, axis=1) * w, axis=-1), 9, axis=0) * w, axis=-1)") ==
        1);
    const auto loss = launches_of("kernel f(x, t) { return sum(t * log_softmax(x)) }", "f", {x, x});
    REQUIRE(loss.size() == 2);
    CHECK(loss[0].folds > 2);
}

TEST_CASE("a softmax of distances makes each of them once") {
    CHECK(launches_of("kernel f(x, c) { return softmax(-sum((x[:, None] - c) ** 2, axis=-1)) }",
                      "f", {described(f32, {1 << 20, 8}), described(f32, {32, 8})})
              .size() == 1);
}

TEST_CASE("halves reach their tensor cores, however the product is spelled") {
    for (const std::string product :
         {"a @ b", "sum(a[:, None] * b, axis=-1)", "vecdot(a[:, None], b)", "tensordot(a, b, 1)",
          "einsum('ik,jk->ij', a, b)", "einsum('ij,jk,kl->il', a, b, a)",
          "einsum('ik,kj->ij', f8e4m3(a), b)",
          "grad(sum(f32(einsum('ik,kj->ij', a, b) * a)), b)"}) {
        for (const ir::DType type : {f16, bf16}) {
            CAPTURE(product);
            const auto x = described(type, {2048, 2048});
            int products = 0;
            for (const plan::Launch& launch :
                 launches_of("kernel f(a, b) { return " + product + " }", "f", {x, x})) {
                if (!contains(launch.layout, "products")) continue;
                ++products;
                CHECK(launch.layout.ends_with("by groups"));
            }
            CHECK(products > 0);
        }
    }
}

TEST_CASE("a hidden layer of halves is stored once, as halves") {
    const auto launches =
        launches_of("kernel two_layers(x, w1, w2) { return gelu(x @ w1) @ w2 }", "two_layers",
                    {described(bf16, {8192, 1024}), described(bf16, {1024, 4096}),
                     described(bf16, {4096, 1024})});
    REQUIRE(launches.size() == 2);
    for (const plan::Launch& launch : launches) {
        CHECK(launch.layout.starts_with("tiled products:"));
        for (const plan::Transfer& transfer : launch.transfers) CHECK(transfer.dtype == bf16);
    }
}

TEST_CASE("a float scatter is done in the way that suits its bins") {
    const auto launches = [](const std::string& kernel, std::int64_t bins,
                             std::string_view layout) {
        const std::int64_t n = 1 << 27;
        return std::ranges::count_if(
            launches_of(io::read_file("bench/workloads/order.gk"), kernel,
                        {described(i32, {n}), described(f32, {n}), number(bins)}),
            [&](const plan::Launch& launch) { return launch.layout.starts_with(layout); });
    };
    // One pass for all the sums and counts, and one for the squares.
    CHECK(launches("group_moments", 4, "long rows") == 2);
    CHECK(launches("group_sum", 100, "bins in shared memory") == 1);
    CHECK(launches("group_sum", 100'000, "frequent bins in shared memory") == 1);
    CHECK(launches("group_sum", 1 << 24, "ragged rows") == 3);
}

TEST_CASE("a softmax reads rows that are too long for the chip twice, also through a fn") {
    const std::string source = R"(
        fn less(a, b) { return a - b }
        kernel library(x) { return softmax(x, axis=0) }
        kernel own(x) {
            e = exp(less(x, max(x, axis=0, keepdims=true)))
            return e / sum(e, axis=0, keepdims=true)
        })";
    for (const ir::DType type : {f32, bf16, u8})
        CHECK(launches_of(source, "library", {described(type, {5341, 50257})}).size() == 2);
    CHECK(launches_of(source, "own", {described(f32, {5341, 50257})}).size() == 2);
}

TEST_CASE("sums of exponentials share the pass of their maximum, however they are spelled") {
    const auto folds = [](const std::string& expression, ir::DType type) {
        std::vector<std::size_t> counts;
        for (const plan::Launch& launch :
             launches_of("kernel f(x, t) { m = max(x, axis=-1, keepdims=true)\n"
                         "return " +
                             expression + " }",
                         "f", {described(type, {256, 1 << 20}), number(3)})) {
            counts.push_back(launch.folds);
        }
        return counts;
    };
    for (const char* const whole_rows :
         {"log_softmax(x)", "softmax(x / t)",
          "exp((x - m) / t) / sum(exp((x - m) / t), axis=1)[:, None]"}) {
        CAPTURE(whole_rows);
        CHECK(folds(whole_rows, f32) == std::vector<std::size_t>{1, 0});
    }
    for (const char* const totals :
         {"logsumexp(x)", "sum(softmax(x) * x, axis=1)", "sum(x * exp(-2 * (m - x)), axis=1)"}) {
        CAPTURE(totals);
        CHECK(folds(totals, f32) == std::vector<std::size_t>{1});
    }
    CHECK(folds("log_softmax(x)", bf16) == std::vector<std::size_t>{1, 0});
    CHECK(folds("logsumexp(x)", f16) == std::vector<std::size_t>{1});
}

TEST_CASE("the cache fetches around a load only where the neighbours will be read") {
    const auto fetched = [](const std::string& expression) {
        const auto launches = launches_of("kernel f(x) { return " + expression + " }", "f",
                                          {described(f32, {4096, 4096})});
        return contains(program::listing(launches.at(0).routine), "fetch_widely(in0");
    };
    CHECK(fetched("sum(x[::-1, 1:], axis=0)"));
    CHECK(fetched("transpose(x) + 1"));
    CHECK_FALSE(fetched("sum(x[:, :32], axis=0)"));
    CHECK_FALSE(fetched("sum(x[:, ::128])"));
}

TEST_CASE("the cache may drop only what the last pass over a long row is done with") {
    const auto listed = [](std::int64_t length) {
        const auto launches =
            launches_of("kernel f(x, w) { return x / sum(x, axis=1, keepdims=true) * w }", "f",
                        {described(f32, {1024, length}), described(f32, {length})});
        return program::listing(launches.at(0).routine);
    };
    const std::string read_again = listed(1 << 18);
    CHECK(read_again.find("in0[") < read_again.find("last_use(in0["));
    CHECK(contains(read_again, "last_use(in0["));
    CHECK(contains(read_again, "last_use(out0["));
    CHECK_FALSE(contains(read_again, "last_use(in1["));
    CHECK_FALSE(contains(listed(4096), "last_use"));
}

TEST_CASE("mean, variance, minimum and maximum are one launch") {
    for (const std::int64_t size : {100, 1 << 28})
        CHECK(count("stats", {described(f32, {size})}) == 1);
}

TEST_CASE("a layer norm, the Sobel filter and a Monte Carlo mean are one launch each") {
    CHECK(count("layernorm", {described(bf16, {65536, 4096}), described(bf16, {4096}),
                              described(bf16, {4096})}) == 1);
    CHECK(count("sobel", {described(f32, {16384, 16384})}) == 1);
    CHECK(count("monte_carlo", {number(1 << 28), number(1)}) == 1);
}

TEST_CASE("a value and its gradient share a pass over each row") {
    CHECK(count("cross_entropy_grad", {described(f32, {65536, 4096}), described(i64, {65536})}) ==
          2);
    const auto rows = described(bf16, {65536, 4096});
    const auto row = described(bf16, {4096});
    CHECK(count("layernorm_grad", {rows, row, row, rows}) == 2);
    CHECK(count("bias_gelu_grad", {rows, row, rows}) == 1);
}

TEST_CASE("a costly value that several launches use is computed in one") {
    const std::string source = R"(
        fn settle(x) { while x > 1 { x = sqrt(x) - 0.01 }; return x }
        kernel step(r, p) {
            q = 2 * settle(p)
            next = r - dot(r, r) / dot(p, q) * q
            return next, next + dot(next, next) * p
        })";
    const auto vector = described(f32, {1'000'000});
    int with_loops = 0;
    for (const plan::Launch& launch : launches_of(source, "step", {vector, vector}))
        with_loops += contains(listing(launch.routine), "sqrt") ? 1 : 0;
    CHECK(with_loops == 1);
}

TEST_CASE("work on all pairs is one launch") {
    CHECK(count("kde", {described(f32, {32768, 3}), described(f32, {32768, 3})}) == 1);
    for (std::int64_t width = 1; width <= 300; width += width < 34 ? 1 : 19) {
        CAPTURE(width);
        CHECK(count("kmeans_assign",
                    {described(f32, {1 << 20, width}), described(f32, {64, width})}) == 1);
    }
}

TEST_CASE("a table of pairs is stored where no strategy would share its operands") {
    const auto x = described(f32, {1 << 20, 100});
    const auto centres = described(f32, {64, 100});
    const auto launches = [&](const std::string& use) {
        return launches_of("kernel f(x, c) { d = x @ transpose(c); return " + use + " }", "f",
                           {x, centres})
            .size();
    };
    CHECK(launches("max(d, axis=1)") == 1);
    CHECK(launches("sum(abs(d - mean(d, axis=1, keepdims=true)), axis=1)") == 2);
}

TEST_CASE("a scan with a large state gets a block whose shared memory holds it") {
    const std::string source = R"(
        kernel f(a, c) { a[:-1, 0, :, ::-1] = 1; return cumprod(sign(a / c), axis=2) })";
    const std::vector<std::int64_t> shape{3, 2, 17, 1040};
    const auto launches = launches_of(source, "f", {described(f32, shape), described(f64, shape)});
    CHECK(launches.back().routine.shared_memory.bytes() <=
          plan::DeviceLimits{}.shared_bytes_per_block);
}

TEST_CASE("launches grow no faster than a chain of stencil steps or products") {
    const auto launches = [](const char* statement, int count, std::int64_t side) {
        return launches_of("kernel f(x) {\n" + repeated(statement, count) + "return x }", "f",
                           {described(f32, {side, side})})
            .size();
    };
    CHECK(launches("x = x + roll(x, 1, axis=0) + roll(x, 1, axis=1)\n", 32, 512) <= 32);
    const char* const product = "x = tanh(x @ x)\n";
    CHECK(launches(product, 32, 4096) <= 32);
    // A small one is split among blocks, and another launch adds up its parts.
    CHECK(launches(product, 32, 512) <= 32 * launches(product, 1, 512));
}

TEST_CASE("a nest of constant loops is unrolled only so far") {
    const auto launches = [](int passes) {
        const std::string loop = "for _ in range(" + std::to_string(passes) + ") { ";
        return launches_of("kernel f(x) { s = x; " + repeated(loop, 3) +
                               "s = s * 0.5 + x } } }; return s }",
                           "f", {described(f32, {1000})})
            .size();
    };
    CHECK(launches(5) == 1);
    CHECK(launches(32) == 1);
}

}  // namespace
}  // namespace gk::test
