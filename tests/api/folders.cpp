// A host with a folder of release 0.1, and no NVRTC.
#include <cstdlib>
#include <string>

#include "tests/api/host.hpp"

namespace gk::test {
namespace {

/// A folder is planned for a real GPU. The simulated one has blocks as large while this lives.
class WithFullBlocks {
public:
    WithFullBlocks() { simulator::settings().threads_per_block = 1024; }
    ~WithFullBlocks() {
        simulator::settings().threads_per_block = simulator::Settings{}.threads_per_block;
    }
    WithFullBlocks(const WithFullBlocks&) = delete;
    WithFullBlocks& operator=(const WithFullBlocks&) = delete;
};

Context with_only_the_folder() {
    const char* const nvrtc = std::getenv("GK_NVRTC");
    const std::string before = nvrtc != nullptr ? nvrtc : "";
    setenv("GK_NVRTC", "/none", 1);
    Context context = open_context(
        {.cache_dir = device_kind() == "cuda" ? "tests/format_1/gpu" : "tests/format_1/simulator"});
    setenv("GK_NVRTC", before.c_str(), 1);
    return context;
}

TEST_CASE("a folder of release 0.1 takes typed numbers as 0.1 did, and knows its results' sizes") {
    if (!needs_cuda()) return;
    const WithFullBlocks blocks;
    const Context context = with_only_the_folder();
    const Kernel line = context.compile_file("tests/format_1/model.gk").kernel("line");
    const Array x = context.array(Floats{1, 2});
    CHECK(line.result_types({x, 2.0, Shape{5, 7}}).at(0).shape == Shape{2});
    CHECK(line(x, 2.0, Shape{5, 7}).to_vector<float>() == Floats{9, 11});
    for (const float scale : {3.0F, 4.0F})
        CHECK(line(x, Typed(scale), Shape{5, 7}).to_vector<float>()[0] == scale + 7);

    const Error lacking = thrown_by([&] { line(x, 2.0, std::vector{0.5, 1.0}); });
    CHECK(lacking.kind() == ErrorKind::unavailable);
    CHECK(std::string(lacking.what()).ends_with("line.w='[0.5,1.0]'"));
}

}  // namespace
}  // namespace gk::test
