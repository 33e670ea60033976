// What a host can ask of the API, on any device.
#include <dlpack/dlpack.h>

#include "tests/api/host.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

constexpr const char* source = R"(
# Scales x, and adds y.
kernel saxpy(a, x, y) { return a * x + y }
kernel extremes(x, *, axis = 0) { return min(x, axis=axis), max(x, axis=axis) }
kernel lookup(table, ids) { return table[ids] }
kernel positive(x) { return x[x > 0] }
param n = 3
print("sum", sum(arange(n)))
)";

TEST_CASE("a call takes arrays, numbers, names, lists, types and None") {
    const Context context = open_context();
    const Module module = context.compile(source);
    const Array x = context.array(counting(6), {2, 3});
    CHECK(module.kernel("saxpy")(2.0, x, 1).to_vector<float>() == Floats{1, 3, 5, 7, 9, 11});
    const auto [low, high] = module.kernel("extremes").call({x, {"axis", 1}}).unpack<2>();
    CHECK(low.to_vector<int>() == std::vector{0, 3});
    CHECK(high.shape() == Shape{2});
    CHECK(module.kernel("extremes").call({x, {"axis", 0}})[1].to_vector<int>() ==
          std::vector{3, 4, 5});
    CHECK(module.kernel("extremes").call({x, {"axis", std::nullopt}})[1].item<int>() == 5);
    CHECK(module.kernel("softmax")(x)[0].dtype() == DType::f32);
    const Array made =
        context.eval("ones(shape, dtype=type)", {{"shape", Shape{2, 1}}, {"type", DType::u8}});
    CHECK((made.dtype() == DType::u8 && made.shape() == Shape{2, 1}));
    CHECK(context.eval("y = x * x; sum(y)", {{"x", x}}).item<double>() == 55);
    CHECK(context.eval("x > 3", {{"x", x}}).to_vector<bool>().back());
}

TEST_CASE("an unsigned number keeps its value past 2^63") {
    const Context context = open_context();
    for (const std::uint64_t n : {UINT64_MAX, std::uint64_t{1} << 63, std::uint64_t{5}}) {
        CHECK(context.eval("f64(n)", {{"n", n}}).item<double>() == static_cast<double>(n));
        CHECK(context.eval("u64(n)", {{"n", n}}).item<std::uint64_t>() == n);
        CHECK(context.eval("all(arange(3) < n)", {{"n", n}}).item<bool>());
    }
}

TEST_CASE("a typed number keeps its type, and a plain one takes the array's") {
    const Context context = open_context();
    const Kernel saxpy = context.compile(source).kernel("saxpy");
    const Array x = context.array(std::vector<std::uint8_t>{200});
    for (const std::int16_t y : {100, -300}) {
        const Array sum = saxpy(1, x, Typed(y));
        CHECK((sum.dtype() == DType::i16 && sum.item<int>() == 200 + y));
    }
    CHECK(saxpy(1, x, Typed(0.1)).item<double>() == 200.1);
    CHECK(saxpy(1, x, 0.1)[0].dtype() == DType::f32);
    CHECK(saxpy(1, x, 50)[0].dtype() == DType::u8);
    const Argument missing(gk_argument{.kind = GK_TYPED});
    CHECK(thrown_by([&] { saxpy(1, x, missing); }).kind() == ErrorKind::argument);
}

TEST_CASE("a formula imports only what its resolver gives, and lists the names that it reads") {
    const Context context = open_context();
    const std::string text = "import \"tax.gk\"; RATE * price + fee";
    const Kernel formula = context.formula(text, {"id", "price"}, [](const std::string& name) {
        return name == "tax.gk" ? std::optional("RATE = 2") : std::nullopt;
    });
    CHECK(formula.names_read() == std::vector<std::string>{"price", "fee"});
    const Error refusal = thrown_by([&] { context.formula(text, {"id", "price"}); });
    CHECK(
        (refusal.kind() == ErrorKind::file && refusal.message() == "nothing can be imported here"));
    CHECK_THROWS_AS(context.formula(text, {},
                                    [](const std::string& name) -> std::string {
                                        throw std::out_of_range(name);
                                    }),
                    std::out_of_range);
}

TEST_CASE("a script can be kept from files") {
    const Module module = open_context().compile("x = load(\"x.npy\")", "typed", {});
    CHECK(contains(thrown_by([&] { module.run({}, {}, Files::refused); }).what(), "may not read"));
    CHECK(!contains(thrown_by([&] { module.run({}); }).what(), "may not read"));
}

TEST_CASE("an error gives its message, its hint and its end apart") {
    const Error error = thrown_by([] { open_context().eval("2 * prise", {{"price", 1}}); });
    CHECK((error.message() == "unknown name 'prise'" && error.hint() == "did you mean 'price'?"));
    CHECK((error.column() == 5 && error.end_line() == 1 && error.end_column() == 10));
    CHECK(thrown_by([] { Array().shape(); }).message() == "the handle is empty");
}

TEST_CASE("a host can ask how far a call reaches past a chunk") {
    const Context context = open_context();
    const Array x = context.array(counting(6), {2, 3});
    const Kernel kernel =
        context.formula("sum(x, axis=1), pad(transpose(x[2:]), [[0, 0], [0, 1]]), sum(x)", {"x"});
    const int axis = 0;
    gk_split split{sizeof split, &axis, 10, 100, 0};
    gk_reach reach{.size = sizeof reach};
    const auto ask = [&](std::size_t result) {
        return gk_kernel_reach(kernel.handle(), 1, Argument(x).raw(), &split, result, &reach,
                               nullptr);
    };
    REQUIRE(ask(0) == GK_OK);
    CHECK((reach.axis == 0 && reach.growth == 0 && reach.front == 0 && reach.back == 0));
    REQUIRE(ask(1) == GK_OK);
    CHECK((reach.axis == 1 && reach.growth == -1 && reach.front == 0 && reach.back == 1));
    CHECK(Shape(reach.shape, reach.shape + reach.rank) == Shape{3, -1});
    CHECK(ask(2) == GK_ERROR_CONTEXT);
    split.may_reduce = 1;
    CHECK((ask(2) == GK_OK && reach.is_reduced == 1));
    CHECK(ask(3) == GK_ERROR_ARGUMENT);
}

TEST_CASE("an empty handle gives an error") {
    CHECK(thrown_by([] { Array().shape(); }).kind() == ErrorKind::argument);
    CHECK(thrown_by([] { Kernel().signature(); }).kind() == ErrorKind::argument);
    CHECK(thrown_by([] { Module().definitions(); }).kind() == ErrorKind::argument);
}

TEST_CASE("a module tells what it holds, and what a call will give") {
    const Context context = open_context();
    const Module module = context.compile(source);
    CHECK(module.definitions() ==
          std::vector<std::string>{"saxpy", "extremes", "lookup", "positive"});
    const Kernel saxpy = module.kernel("saxpy");
    CHECK(saxpy.parameters() == std::vector<std::string>{"a", "x", "y"});
    CHECK(contains(saxpy.help(), "Scales x"));
    const Array x = context.array(counting(6), {2, 3});
    CHECK(module.kernel("extremes").result_types({x})[1].shape == Shape{3});
    CHECK(!module.kernel("positive").result_types({x})[0].shape);
    CHECK(contains(saxpy.plan({2, x, x}), "launch 1"));
    CHECK(contains(saxpy.cuda({2, x, x}), "__global__"));
    CHECK(context.stats().launches == 0);
    saxpy(2, x, x);
    CHECK(context.stats().launches == 1);
    std::string printed;
    module.run([&](const std::string& line) { printed += line; }, {"n=5"});
    CHECK(printed == "sum 10");
}

TEST_CASE("an error has its kind and place, and the context goes on") {
    const Context context = open_context();
    const Error syntax = thrown_by([&] { context.compile("\nkernel f( {", "mine.gk"); });
    CHECK((syntax.kind() == ErrorKind::syntax && syntax.file() == "mine.gk" && syntax.line() == 2));
    const Module module = context.compile(source);
    CHECK(contains(thrown_by([&] { module.kernel("saxby"); }).what(), "saxpy"));
    const Array x = context.array(counting(3));
    const Kernel saxpy = module.kernel("saxpy");
    CHECK(thrown_by([&] { saxpy(1, x, context.array(counting(4))); }).kind() == ErrorKind::shape);
    CHECK(contains(thrown_by([&] { saxpy(1, x); }).what(), "'y'"));
    CHECK(
        contains(thrown_by([&] { saxpy(1, x, open_context().array(counting(3))); }).what(), "'y'"));
    const Error index = thrown_by([&] {
        module.kernel("lookup")(x, context.array(std::vector{1, 3}));
        context.synchronize();
    });
    CHECK((index.kind() == ErrorKind::index && index.line() == 5));
    CHECK(saxpy(1, x, x).to_vector<float>() == Floats{0, 2, 4});
}

TEST_CASE("a wrong output is an error that names it") {
    const Context context = open_context();
    const Kernel extremes = context.compile(source).kernel("extremes");
    const Array x = context.array(counting(6), {2, 3});
    const Array good = context.empty(DType::f32, {3});
    for (const Array& bad :
         {context.empty(DType::f64, {3}), context.empty(DType::f32, {4}),
          context.empty(DType::f32, {3, 1}), good, context.wrap(x.data(), DType::f32, {3}, {0})})
        CHECK(contains(thrown_by([&] { extremes.launch({x}, {good, bad}); }).what(), "output 1"));
    CHECK(contains(thrown_by([&] { extremes.launch({x}, {good}); }).what(), "2 results"));
}

TEST_CASE("the host's arrays have any strides, and only their elements' alignment") {
    Host host;
    const Context context = open_context({.stream = host.stream()});
    float* const memory = host.memory(counting(1001));
    const Kernel saxpy = context.compile(source).kernel("saxpy");
    const Array reversed = context.wrap(memory + 1000, DType::f32, {1000}, {-1});
    const Array offset = context.wrap(memory + 1, DType::f32, {1000});
    CHECK(saxpy(1, reversed, offset).to_vector<float>() == Floats(1000, 1001));
    CHECK(context.wrap(memory + 7, DType::f32, {2, 2}, {0, 2}).to_vector<float>() ==
          Floats{7, 9, 7, 9});
    saxpy.launch({0, context.array(counting(3)), -1},
                 {context.wrap(memory + 1, DType::f32, {3}, {2})});
    CHECK(host.read(memory, 7) == Floats{0, -1, 2, -1, 4, -1, 6});
}

TEST_CASE("results are as if all inputs were read first") {
    Host host;
    const Context context = open_context({.stream = host.stream()});
    constexpr std::int64_t n = 5000;
    for (const char* formula : {"x + 1", "flip(x)", "roll(x, 17)", "cumsum(x % 7)", "x - max(x)",
                                "x", "x[i64(x * 7) % len(x)]"}) {
        for (const int shift : {0, 4}) {
            CAPTURE(formula);
            float* const memory = host.memory(counting(n + shift));
            const Array x = context.wrap(memory, DType::f32, {n});
            const Floats expected = context.eval(formula, {{"x", x}}).to_vector<float>();
            context.formula(formula, {"x"})
                .launch({x}, {context.wrap(memory + shift, DType::f32, {n})});
            CHECK(host.read(memory + shift, n) == expected);
        }
    }
    const Array a = context.array(Floats{1, 2});
    const Array b = context.array(Floats{3, 4});
    context.formula("b, a", {"a", "b"}).launch({a, b}, {a, b});
    CHECK((a.to_vector<float>() == Floats{3, 4} && b.to_vector<float>() == Floats{1, 2}));
}

TEST_CASE("DLPack shares memory, and holds it until the work is done") {
    const Context context = open_context();
    DLManagedTensor* const inner = context.array(counting(6), {2, 3}).to_dlpack();
    CHECK((inner->dl_tensor.ndim == 2 && inner->dl_tensor.dtype.code == kDLFloat));
    DLManagedTensor outer{inner->dl_tensor, inner, [](DLManagedTensor* self) {
                              auto* const held = static_cast<DLManagedTensor*>(
                                  std::exchange(self->manager_ctx, nullptr));
                              held->deleter(held);
                          }};
    Array doubled;
    {
        const Array x = context.from_dlpack(&outer);
        CHECK(x.data() == inner->dl_tensor.data);
        doubled = context.eval("2 * x", {{"x", x}});
    }
    if (device_kind() == "simulator") CHECK(outer.manager_ctx != nullptr);
    context.synchronize();
    CHECK(outer.manager_ctx == nullptr);
    CHECK(doubled.to_vector<float>().back() == 10);
}

}  // namespace
}  // namespace gk::test
