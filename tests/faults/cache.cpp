// The module cache among other processes, damaged entries and folders that cannot be trusted.
#include <doctest/doctest.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>
#include <utility>

#include "runtime/device/cpu/host_compiler.hpp"
#include "runtime/device/system.hpp"
#include "runtime/io/io.hpp"
#include "tests/support/child.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

namespace fs = std::filesystem;
constexpr uid_t nobody = 65534;

/// Its binary is the source, many times over.
struct Repeater final : cache::Compiler {
    [[nodiscard]] const std::string& identity() const override { return name; }
    [[nodiscard]] cache::Module compile(const std::string& source,
                                        const StopSignal& /*stop*/) const override {
        ++calls;
        return {repeated(source, 10'000)};
    }

    std::string name = "repeater";
    mutable std::atomic<int> calls = 0;
};

struct CacheFolder {
    /// Asks a fresh cache, as a new process would, and tells whether the module is right.
    bool serves(const std::string& source = "source") const {
        return cache::ModuleCache(options).get(compiler, source)->binary ==
               repeated(source, 10'000);
    }
    [[nodiscard]] std::vector<fs::path> files() const {
        return {fs::directory_iterator(options.directory), {}};
    }

    device::PrivateFolder folder;
    Repeater compiler;
    std::vector<std::string> warnings;
    cache::Options options{.directory = folder.path("a/cache"),
                           .warn = [this](const std::string& text) { warnings.push_back(text); }};
};

void limit_file_size(decltype(SIG_DFL) at_limit) {
    const rlimit small{1000, 1000};
    const rlimit none{0, 0};
    if (setrlimit(RLIMIT_FSIZE, &small) != 0 || setrlimit(RLIMIT_CORE, &none) != 0 ||
        std::signal(SIGXFSZ, at_limit) == SIG_ERR)
        _exit(3);
}

TEST_CASE_FIXTURE(CacheFolder, "16 threads compile a source once") {
    cache::ModuleCache cache(options);
    std::atomic<int> right = 0;
    {
        std::vector<std::jthread> threads(16);
        for (std::jthread& thread : threads)
            thread = std::jthread(
                [&] { right += cache.get(compiler, "source")->binary.size() == 60'000 ? 1 : 0; });
    }
    CHECK(right == 16);
    CHECK(compiler.calls == 1);
}

TEST_CASE_FIXTURE(CacheFolder,
                  "16 processes compile a source, beside one that is killed as it writes") {
    options.disk_bytes = 1 << 20;  // so small that each write is followed by an eviction
    const pid_t victim = start_child([&] {
        limit_file_size(SIG_IGN);
        // The write stops short, and the warning comes before its file is removed.
        options.warn = [](const std::string& /*text*/) { kill(getpid(), SIGKILL); };
        return serves();
    });
    CHECK(WIFSIGNALED(status_of(victim)));
    REQUIRE(files().size() == 1);
    const fs::path litter = files()[0];
    std::vector<pid_t> children(16);
    for (pid_t& child : children) child = start_child([&] { return serves(); });
    for (const pid_t child : children) CHECK(status_of(child) == 0);
    CHECK(serves());
    CHECK(compiler.calls == 0);

    fs::last_write_time(litter, fs::file_time_type::clock::now() - std::chrono::minutes(11));
    CHECK(serves("another"));
    CHECK(files().size() == 2);
    CHECK(!fs::exists(litter));
}

TEST_CASE_FIXTURE(CacheFolder, "a damaged entry is compiled again and replaced") {
    REQUIRE(serves());
    const fs::path entry = files()[0];
    const std::string whole = io::read_file(entry);
    std::string damaged = whole;
    SUBCASE("empty") { damaged.clear(); }
    SUBCASE("truncated") { damaged.pop_back(); }
    SUBCASE("altered") { damaged[5000] ^= 1; }
    SUBCASE("of another version") { ++damaged[4]; }
    std::ofstream(entry, std::ios::binary) << damaged;
    CHECK(serves());
    CHECK(compiler.calls == 2);
    CHECK(io::read_file(entry) == whole);
}

TEST_CASE_FIXTURE(CacheFolder, "an entry that the driver refuses is compiled again") {
    device::Options simulator = simulated({.refused_modules = 1});
    simulator.cache = std::make_shared<cache::ModuleCache>(options);
    CHECK(printed_by("print(sum(arange(5)))", device::open("cuda", simulator)) == "10\n");
    CHECK(simulator.cache->counters().compiles == 2);
}

TEST_CASE_FIXTURE(CacheFolder, "a folder that cannot be used costs one warning") {
    std::function<void()> spoil;
    SUBCASE("it cannot be made") {
        spoil = [&] { folder.write("a", "a file"); };
    }
    SUBCASE("it is full") {
        spoil = [] { limit_file_size(SIG_IGN); };
    }
    SUBCASE("it is read-only") {
        spoil = [&] {
            options.directory = folder.path(".");
            if (geteuid() == 0 &&
                (chown(options.directory.c_str(), nobody, nobody) != 0 || setuid(nobody) != 0))
                _exit(3);
            fs::permissions(options.directory, fs::perms::owner_read | fs::perms::owner_exec);
        };
    }
    CHECK(status_of(start_child([&] {
              spoil();
              cache::ModuleCache cache(options);
              return cache.get(compiler, "a")->binary.size() == 10'000 &&
                     cache.get(compiler, "bb")->binary.size() == 20'000 && warnings.size() == 1;
          })) == 0);
}

TEST_CASE_FIXTURE(CacheFolder, "eviction keeps to the limit, and never spoils a reader") {
    options.disk_bytes = 200'000;
    const auto churn = [&] {
        for (int i = 0; i < 300; ++i) {
            if (!serves(std::to_string(100 + i % 20))) return false;
        }
        return warnings.empty();
    };
    const pid_t other = start_child(churn);
    CHECK(churn());
    CHECK(status_of(other) == 0);
    CHECK(serves("end"));
    CHECK(cache::ModuleCache(options).disk_usage().bytes <= options.disk_bytes);
}

TEST_CASE_FIXTURE(CacheFolder, "short processes keep to the limit, and few of them look at it") {
    options.disk_bytes = 1 << 20;
    std::uint64_t last = 0;
    int evictions = 0;
    constexpr int to_fill = 450, watched = 200;
    for (int i = 0; i < to_fill + watched; ++i) {
        cache::ModuleCache cache(options);
        cache.write_plan(cache::Key::of(std::to_string(i)), std::string(2000, 'p'));
        if (i < to_fill) continue;
        const std::uint64_t bytes = cache.disk_usage().bytes;
        REQUIRE(bytes <= options.disk_bytes);
        evictions += std::exchange(last, bytes) >= bytes ? 1 : 0;
    }
    CHECK(evictions < watched / 3);
}

TEST_CASE_FIXTURE(CacheFolder, "no code is loaded from where others could have put it") {
    REQUIRE(serves());
    for (const fs::path& path : {fs::path(options.directory), files()[0]}) {
        for (const bool is_given_away : {false, true}) {
            if (is_given_away && geteuid() != 0) {
                report_skipped("only root can give a file to another user");
                continue;
            }
            warnings.clear();
            compiler.calls = 0;
            if (is_given_away) REQUIRE(chown(path.c_str(), nobody, nobody) == 0);
            if (!is_given_away)
                fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
            CHECK(serves());
            CHECK(compiler.calls == 1);
            REQUIRE(warnings.size() == 1);
            CHECK(contains(warnings[0], "another user"));
            REQUIRE(chown(path.c_str(), geteuid(), getegid()) == 0);
            fs::permissions(path, fs::perms::others_write, fs::perm_options::remove);
        }
    }
}

TEST_CASE_FIXTURE(CacheFolder,
                  "a key changes with the architecture, NVRTC, the host's compiler and the CPU") {
    const auto key = [](const cache::Compiler& tool) { return cache::Key::of(tool, "source"); };
    const device::Options nvrtc{.nvrtc_library = folder.write("nvrtc", "one")};
    const cache::Key first = key(*device::cuda_compiler(90, nvrtc));
    CHECK(key(*device::cuda_compiler(90, nvrtc)) == first);
    CHECK(key(*device::cuda_compiler(80, nvrtc)) != first);
    folder.write("nvrtc", "another");
    CHECK(key(*device::cuda_compiler(90, nvrtc)) != first);

    const std::string program = folder.write("c++", "one");
    fs::permissions(program, fs::perms::owner_all);
    const device::HostCompiler old(program);
    folder.write("c++", "another");
    CHECK(key(device::HostCompiler(program)) != key(old));
    CHECK(
        contains(old.identity(), device::cpu_fact("model name") + " " + device::cpu_fact("flags")));
}

}  // namespace
}  // namespace gk::test
