// The statement form: what its verifier refuses, and what its listing shows.
#include <doctest/doctest.h>

#include <functional>
#include <stdexcept>
#include <string>

#include "compiler/program/builder.hpp"
#include "compiler/program/listing.hpp"
#include "compiler/program/verify.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

using namespace program;
using enum ir::DType;

constexpr int threads = 64;
constexpr int shared_bytes = 1024;

/// A block with an input, a tile in shared memory, and a window on that.
struct Sketch : Builder {
    explicit Sketch(Machine machine = Machine::gpu) : Builder(machine) {
        routine.threads = threads;
        routine.parameters.emplace_back(input);
    }

    ArrayId input = array({"input", Array::Kind::parameter, {i32}, false});
    ArrayId tile = shared("tile", {i32}, threads);
    Expression zero = number(0, i32);

    Expression thread() { return cast(coordinate(Coordinate::thread), i32); }
    Expression in_first_thread() { return apply(ir::Op::equal, {thread(), zero}); }
    void write() { add(Store{tile, thread(), {load(input, thread())}}); }
    void read(ArrayId from) { let("v", load(from, zero)); }
    void loop(const Body& body) {
        repeat("step", load(input, zero), {}, [&](Expression /*step*/) { body(); });
    }
    ArrayId start_copy() {
        const ArrayId window = array({"window", Array::Kind::window, {i32}});
        add(Window{window, tile, input, zero});
        add(Copy{window, input, zero, number(threads, i32), threads});
        return window;
    }

    /// Empty if it is sound.
    [[nodiscard]] std::string complaint() const {
        try {
            verify(routine, shared_bytes);
        } catch (const std::logic_error& error) {
            return error.what();
        }
        return "";
    }
};

TEST_CASE("the verifier wants a barrier between a write to shared memory and a read") {
    for (const int missing : {0, 1, 2}) {
        Sketch s;
        s.loop([&] {
            s.write();
            if (missing != 1) s.add(Barrier{});
            s.read(s.tile);
            // This one keeps the next pass's write from overtaking the read.
            if (missing != 2) s.add(Barrier{});
        });
        CAPTURE(missing);
        CHECK((missing == 0 ? s.complaint().empty() : contains(s.complaint(), "a barrier stands")));
    }
}

TEST_CASE("the verifier wants an asynchronous copy awaited, and then a barrier") {
    Sketch s;
    const ArrayId window = s.start_copy();
    std::string expected;
    SUBCASE("both") {
        s.add(AwaitCopies{});
        s.add(Barrier{});
    }
    SUBCASE("no wait") {
        s.add(Barrier{});
        expected = "let breaks a rule: a copy is awaited before its buffer is used";
    }
    SUBCASE("in the wrong order") {
        s.add(Barrier{});
        s.add(AwaitCopies{});
        expected = "let breaks a rule: a barrier stands between different uses of shared memory";
    }
    s.read(window);
    CHECK(s.complaint() == expected);
}

TEST_CASE("the verifier refuses a barrier that only some threads come to") {
    Sketch s;
    const auto barrier = [&] { s.add(Barrier{}); };
    s.when(s.apply(ir::Op::equal, {s.load(s.input, s.zero), s.zero}), barrier);
    REQUIRE(s.complaint().empty());
    SUBCASE("in a branch") { s.when(s.in_first_thread(), barrier); }
    SUBCASE("in a loop of uneven length") {
        s.repeat("step", s.thread(), {}, [&](Expression /*step*/) { barrier(); });
    }
    SUBCASE("after a return") {
        s.jump_if(s.in_first_thread(), Jump::leave_routine);
        barrier();
    }
    SUBCASE("in a loop that some leave") {
        s.loop([&] {
            barrier();
            s.jump_if(s.in_first_thread(), Jump::leave_loop);
        });
    }
    CHECK(contains(s.complaint(), "every thread"));
}

TEST_CASE("the verifier refuses wrong names, types, machines and sizes") {
    const auto complaint = [](const std::function<void(Sketch&)>& write,
                              Machine machine = Machine::gpu) {
        Sketch s(machine);
        write(s);
        return s.complaint();
    };
    const auto out_of_scope = [](Sketch& s) {
        Expression inner{};
        s.loop([&] { inner = s.let("v", s.zero); });
        s.let("v", inner);
    };
    CHECK(contains(complaint(out_of_scope), "defined before"));
    CHECK(contains(complaint([](Sketch& s) { s.add(Assign{s.let("v", s.zero), s.zero}); }),
                   "only a variable"));
    CHECK(contains(complaint([](Sketch& s) { s.add(Store{s.input, s.zero, {s.zero}}); }),
                   "writable"));
    CHECK(contains(complaint([](Sketch& s) { s.add(Store{s.tile, s.zero, {s.number(0, f32)}}); }),
                   "types agree"));
    CHECK(contains(complaint([](Sketch& s) { s.add(Jump::leave_loop); }), "a loop surrounds"));
    CHECK(contains(complaint([](Sketch& s) { s.add(Barrier{}); }, Machine::cpu), "machine"));
    const int free_words = shared_bytes / 4 - threads;
    CHECK(complaint([&](Sketch& s) { s.shared("more", {f32}, free_words); }).empty());
    CHECK(contains(complaint([&](Sketch& s) { s.shared("more", {f32}, free_words + 1); }), "fits"));
}

TEST_CASE("a listing shows a routine's loops, barriers and shared memory") {
    Sketch s;
    s.loop([&] {
        s.write();
        s.add(Barrier{});
    });
    CHECK(listing(s.routine) == R"(a block of 64 threads, 256 bytes of shared memory
parameter input: i32[]
shared tile: i32[64]

for step from 0 to input[0]:
    tile[i32(this_thread)] = input[i32(this_thread)]
    barrier
)");
}

TEST_CASE("all of a launch's shared memory comes from its allocator") {
    const auto bytes = [](const std::string& expression, const std::vector<std::int64_t>& shape) {
        return launches_of("kernel f(x) { return " + expression + " }", "f",
                           {described(f32, shape)})
            .at(0)
            .routine.shared_memory.bytes();
    };
    CHECK(bytes("x + 1", {1 << 24}) == 0);
    // Two reductions, each with an `f32` for each of eight warps.
    CHECK(bytes("softmax(x)", {65536, 4096}) == 2 * 8 * 4);
    CHECK(bytes("histogram(x, 256, 0, 1)", {1 << 24}) == 1024 * 4);
}

}  // namespace
}  // namespace gk::test
