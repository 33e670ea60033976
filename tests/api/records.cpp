// Records and tuples as a host's arguments and results.
#include "tests/api/host.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

constexpr const char* source = R"(
kernel step(p, rate) {
    return (w=p.w * rate, rest=(b=p.rest.b + 1, total=sum(p.w)))
}
kernel along(p) { return sum(p[0], axis=p[1]) }
)";

TEST_CASE("a record goes in and comes out, and a result is the next argument") {
    const Context context = open_context();
    const Kernel step = context.compile(source).kernel("step");
    const Array w = context.array(counting(3));
    Result p = step(Argument::record({{"w", w}, {"rest", Argument::record({{"b", 0.5}})}}), 2);
    p = step(p, 10);
    CHECK((p.is_record() && p.is_tuple() && p.size() == 3));
    CHECK(p.names() == std::vector<std::string>{"w", "rest"});
    CHECK(p["w"].to_vector<float>() == Floats{0, 20, 40});
    CHECK(p["rest"]["b"].item<double>() == 2.5);
    CHECK(p["rest"][1].item<int>() == 6);
    CHECK(context.eval("r.total + r.b", {{"r", p["rest"]}}).item<double>() == 8.5);
    CHECK(thrown_by([&] { p["bias"]; }).kind() == ErrorKind::name);

    const Array one = context.empty(DType::f32, {});
    const Array other = context.empty(DType::f32, {});
    step.launch({p, 0.5}, {w, one, other});
    CHECK((w.to_vector<float>() == Floats{0, 10, 20} && other.item<int>() == 60));
}

TEST_CASE("a call is checked again for other names, and for another axis within a tuple") {
    const Context context = open_context();
    const Kernel difference = context.formula("p.a - p.b", {"p"});
    CHECK(difference(Argument::record({{"a", 5}, {"b", 2}})).item<int>() == 3);
    CHECK(difference(Argument::record({{"a", 9}, {"b", 2}})).item<int>() == 7);
    CHECK(difference(Argument::record({{"b", 5}, {"a", 2}})).item<int>() == -3);

    const Kernel along = context.compile(source).kernel("along");
    const Array x = context.array(counting(4), {2, 2});
    CHECK(along(Argument::tuple({x, 0})).to_vector<float>() == Floats{2, 4});
    CHECK(along(Argument::tuple({x, 1})).to_vector<float>() == Floats{1, 5});
}

TEST_CASE("the form of a result is known without running it") {
    const Kernel kernel = open_context().formula("(a=1, b=(2, 3))", {});
    const Result result(
        detail::make<gk_results>(gk_kernel_result_form, kernel.handle(), 0, nullptr));
    const gk_argument& b = result.form().as.items[1];
    CHECK((b.kind == GK_TUPLE && b.count == 2 && std::string(b.name) == "b"));
    CHECK((b.as.items[0].kind == GK_ARRAY && b.as.items[0].as.array == nullptr));
}

TEST_CASE("a record that is not well made is refused") {
    const Context context = open_context();
    const Kernel first = context.formula("p[0]", {"p"});
    gk_argument cycle{.kind = GK_TUPLE, .count = 1};
    cycle.as.items = &cycle;
    const auto is_refused = [&](const Argument& p, std::string_view cause) {
        return contains(thrown_by([&] { first(p); }).what(), cause);
    };
    CHECK(is_refused(Argument::record({{"a", 1}, {"a", 2}}), "two items named 'a'"));
    CHECK(is_refused(Argument::record({{"a", 1}, 2}), "must name all"));
    CHECK(is_refused(Argument::tuple({open_context().array(counting(2))}), "another context"));
    CHECK(is_refused(Argument(gk_argument{.kind = GK_RECORD, .count = 1}), "null"));
    CHECK(is_refused(Argument(cycle), "nests"));
}

}  // namespace
}  // namespace gk::test
