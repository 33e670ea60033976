// Whose a bad index or a failed assertion is.
#include <latch>
#include <thread>

#include "tests/api/host.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

struct Lookups {
    [[nodiscard]] Array at(int index) const {
        return lookup(table, context.array(std::vector{index}));
    }
    [[nodiscard]] std::string synchronized() const {
        return thrown_by([&] { context.synchronize(); }).what();
    }

    Context context = open_context();
    Kernel lookup = context.formula("table[ids]", {"table", "ids"});
    Array table = context.array(counting(4));
};

TEST_CASE_FIXTURE(Lookups, "on the CPU the call itself fails") {
    if (is_on_cuda()) return report_skipped("it is about the CPU");
    CHECK(thrown_by([&] { std::ignore = at(9); }).kind() == ErrorKind::index);
    CHECK(thrown_by([&] {
              lookup.launch({table, context.array(std::vector{9})},
                            {context.empty(DType::f32, {1})});
          }).kind() == ErrorKind::index);
    CHECK(thrown_by([&] { context.eval("assert(x > 0); x", {{"x", table}}); }).kind() ==
          ErrorKind::assertion);
    CHECK_NOTHROW(context.synchronize());
}

TEST_CASE_FIXTURE(Lookups, "threads never get each other's errors, and always their own") {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 4; ++thread) {
        threads.emplace_back([this, thread] {
            const int index = thread % 2 == 0 ? thread : 70 + thread;
            for (int pass = 0; pass < 60; ++pass) {
                const std::string told = thrown_by([&] {
                                             const Array found = at(index);
                                             if (pass % 3 == 0) context.synchronize();
                                             if (pass % 3 == 1) context.synchronize_all();
                                             if (pass % 3 == 2) std::ignore = found.item<int>();
                                         }).what();
                CHECK(contains(told, index < 4 ? "nothing" : "index " + std::to_string(index)));
            }
        });
    }
}

TEST_CASE_FIXTURE(Lookups,
                  "a read fails for the calls that its array came through, and no others") {
    if (!needs_cuda()) return;
    const Array first = at(8);
    const Array good = at(2);
    const Array derived = context.eval("x + 1", {{"x", at(9)}});
    CHECK(context.eval("sum(x[x > 0])", {{"x", good}}).item<int>() == 2);
    CHECK(good.item<int>() == 2);
    CHECK(contains(thrown_by([&] { derived.item<int>(); }).what(), "index 9"));
    CHECK(contains(synchronized(), "index 8"));
    CHECK(contains(synchronized(), "nothing"));
    std::thread([&] {
        CHECK(contains(thrown_by([&] { first.item<int>(); }).what(), "index 8"));
    }).join();
}

TEST_CASE_FIXTURE(Lookups, "a read fails for a launch on another stream, or into another view") {
    if (!needs_cuda()) return;
    const Host host;
    const Array ids = context.array(std::vector{9});
    const Array out = context.empty(DType::f32, {1});
    context.synchronize();
    SUBCASE("stream") { lookup.launch({table, ids}, {out}, host.stream()); }
    SUBCASE("view") { lookup.launch({table, ids}, {context.wrap(out.data(), DType::f32, {1})}); }
    CHECK(thrown_by([&] { out.item<int>(); }).kind() == ErrorKind::index);
}

TEST_CASE_FIXTURE(Lookups,
                  "a thread that only waits is told of the others' errors, and so are they") {
    if (!needs_cuda()) return;
    std::latch called(1);
    std::latch waited(1);
    const std::jthread worker([&] {
        std::ignore = at(9);
        called.count_down();
        waited.wait();
        CHECK(contains(synchronized(), "index 9"));
    });
    called.wait();
    std::ignore = at(1);
    CHECK(contains(synchronized(), "nothing"));
    CHECK(contains(synchronized(), "index 9"));
    CHECK(contains(synchronized(), "nothing"));
    waited.count_down();
}

TEST_CASE_FIXTURE(Lookups, "the error of a thread that has ended goes to the next that waits") {
    if (!needs_cuda()) return;
    const Array ids = context.array(std::vector{9});
    const Array out = context.empty(DType::f32, {1});
    context.synchronize();
    std::thread([&] { lookup.launch({table, ids}, {out}, per_thread_stream()); }).join();
    std::ignore = at(1);
    CHECK(thrown_by([&] { context.synchronize_all(); }).kind() == ErrorKind::index);
    CHECK_NOTHROW(context.synchronize_all());
}

TEST_CASE_FIXTURE(Lookups, "an error is kept through thousands of later calls") {
    if (!needs_cuda()) return;
    const Array bad = at(9);
    const Array ids = context.array(std::vector{1});
    const Array out = context.empty(DType::f32, {1});
    const std::int64_t handles = simulator::census().handles;
    for (int call = 0; call < 10'000; ++call) lookup.launch({table, ids}, {out});
    CHECK(simulator::census().handles - handles < 5);
    CHECK(out.item<int>() == 1);
    CHECK(contains(synchronized(), "index 9"));
}

}  // namespace
}  // namespace gk::test
