// Plans in the cache's folder, among other programs, sizes and devices, and damaged entries.
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>
#include <map>

#include "runtime/device/system.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

namespace fs = std::filesystem;

std::string script(int length, std::string_view term = "x * x") {
    return fmt::format(R"(kernel spread(x, at) {{
    y = cumsum({}, axis=1)
    return sum(softmax(sin(y)) * y[:, at]) + max(windows(x, (2, 3)))
}}
print(spread(normal([5, {}], seed=1), arange({}) % 3))
)",
                       term, length, length);
}

struct PlanFolder {
    /// As a new process would print it.
    [[nodiscard]] std::string printed(const std::string& source, bool is_cached = true) const {
        device::Options own = options;
        own.cache =
            is_cached ? std::make_shared<cache::ModuleCache>(cache::Options{directory}) : in_memory;
        return printed_by(source, device::open("cuda", own));
    }

    /// With each one's inode, which changes when it is written again.
    [[nodiscard]] std::map<fs::path, ino_t> plans() const {
        std::map<fs::path, ino_t> found;
        for (const fs::path& path : fs::directory_iterator(directory)) {
            struct stat status{};
            REQUIRE(stat(path.c_str(), &status) == 0);
            if (path.extension() == ".gkp") found[path] = status.st_ino;
        }
        return found;
    }

    device::PrivateFolder folder;
    std::string directory = folder.path("cache");
    device::Options options = simulated();
    std::shared_ptr<cache::ModuleCache> in_memory = std::make_shared<cache::ModuleCache>();
};

TEST_CASE_FIXTURE(PlanFolder, "a later process takes a plan as it is, wherever its lines stand") {
    const std::string first = printed(script(40));
    const auto kept = plans();
    REQUIRE(!kept.empty());
    CHECK(printed(script(40)) == first);
    CHECK(printed("# A comment.\n\n" + script(40)) == first);
    CHECK(plans() == kept);
}

TEST_CASE_FIXTURE(PlanFolder, "a cached plan serves no other work, sizes or limits than its own") {
    const std::vector sources{script(40), script(40, "x + x"), script(41), script(4)};
    for (const std::string& source : sources) CHECK(printed(source) == printed(source, false));
    const auto kept = plans();
    for (const std::string& source : sources) CHECK(printed(source) == printed(source, false));
    CHECK(plans() == kept);

    options.adjust_limits = [](plan::DeviceLimits& limits) { ++limits.processors; };
    CHECK(printed(sources[0]) == printed(sources[0], false));
    CHECK(plans().size() > kept.size());
}

TEST_CASE_FIXTURE(PlanFolder, "a fault under a cached plan names today's line") {
    std::string source = script(40);
    source.replace(source.find("% 3"), 3, "+ 3");
    const auto line_of = [&](const std::string& text) {
        return error_of([&] { std::ignore = printed(text); }).span.line();
    };
    CHECK(line_of(source) == 3);
    CHECK(line_of("\n\n" + source) == 5);
}

TEST_CASE_FIXTURE(PlanFolder, "a damaged plan is made again") {
    const std::string first = printed(script(40));
    const fs::path entry = plans().begin()->first;
    const std::uintmax_t whole = fs::file_size(entry);
    fs::resize_file(entry, whole - 1);
    CHECK(printed(script(40)) == first);
    CHECK(fs::file_size(entry) == whole);
}

}  // namespace
}  // namespace gk::test
