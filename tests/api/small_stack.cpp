// gk on a thread that has little stack.
#include <pthread.h>

#include <string>

#include "tests/api/host.hpp"

namespace gk::test {
namespace {

TEST_CASE("a thread with a small stack can nest calls as deep as the limit allows") {
    struct Job {
        Context context = open_context();
        int result = 0;
        ErrorKind past_the_limit = ErrorKind::internal;

        [[nodiscard]] int nested(int depth) const {
            std::string source = "fn f" + std::to_string(depth) + "(x) { return x }\n";
            for (int i = 0; i < depth; ++i)
                source += "fn f" + std::to_string(i) + "(x) { return f" + std::to_string(i + 1) +
                          "(x) + 1 }\n";
            return context.compile(source).kernel("f0")(context.array(counting(1))).item<int>();
        }
    } job;
    const auto run = [](void* given) -> void* {
        Job& own = *static_cast<Job*>(given);
        own.result = own.nested(320);
        own.past_the_limit = thrown_by([&] { std::ignore = own.nested(1000); }).kind();
        return nullptr;
    };
    pthread_attr_t attributes;
    REQUIRE(pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setstacksize(&attributes, std::size_t{256} << 10) == 0);
    pthread_t thread{};
    REQUIRE(pthread_create(&thread, &attributes, run, &job) == 0);
    REQUIRE(pthread_join(thread, nullptr) == 0);
    REQUIRE(pthread_attr_destroy(&attributes) == 0);
    CHECK(job.result == 320);
    CHECK(job.past_the_limit == ErrorKind::limit);
}

}  // namespace
}  // namespace gk::test
