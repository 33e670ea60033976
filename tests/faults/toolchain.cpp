// Drivers and compilers that are missing, old or failing.
#include <doctest/doctest.h>

#include <filesystem>

#include "runtime/device/error.hpp"
#include "runtime/device/system.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

constexpr const char* script =
    "x = cumsum(arange(3000) * [1, 2][arange(3000) % 2])\nprint(x[x > 4][0], sum(x))";
constexpr const char* answer = "10 6750000000\n";

std::string refusal(const std::string& name, const device::Options& options) {
    try {
        return printed_by(script, device::open(name, options));
    } catch (const device::Unavailable& problem) {
        return problem.what();
    }
}

TEST_CASE("without a usable GPU, cuda says what to do and auto takes the CPU") {
    device::Options options = simulated();
    std::string advice = "install an NVIDIA driver";
    SUBCASE("no driver") { options.driver_library = "libno-such-driver.so"; }
    SUBCASE("a stub") { simulator::settings().start_status = 34; }
    SUBCASE("an old driver") { simulator::settings().driver_version = 11080; }
    SUBCASE("no visible GPU") {
        simulator::settings().gpus = 0;
        advice = "CUDA_VISIBLE_DEVICES";
    }
    SUBCASE("no NVRTC") {
        options.nvrtc_library = "no-such-nvrtc.so";
        advice = "install NVRTC";
    }
    CHECK(contains(refusal("cuda", options), advice));
    CHECK(contains(device::describe_devices(options), advice));
    CHECK(device::open("auto", options)->name() == "cpu");
}

TEST_CASE("auto takes the CPU if the GPU is held by another process, or full") {
    CHECK(device::open("auto", simulated())->name() == "cuda:0");
    CHECK(device::open("auto", simulated({.memory_bytes = 0}))->name() == "cpu");
    int refusals = 0;
    for (std::int64_t calls = 0;; ++calls) {
        const auto device = device::open("auto", simulated({.calls_before_failure = calls}));
        if (*simulator::settings().calls_before_failure >= 0) break;
        refusals += device->name() == "cpu" ? 1 : 0;
    }
    CHECK(refusals > 10);
}

/// A compiler that is a shell script, which leaves no hint in its name.
device::Options with_compiler(const device::PrivateFolder& folder, const std::string& commands) {
    const std::string path = folder.write("wrapper", "#!/bin/sh\n" + commands);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    return {.host_compiler = path};
}

TEST_CASE("only GCC gets GCC's flags, whatever the compiler is called") {
    const device::PrivateFolder folder;
    const std::string as_clang = R"(case "$*" in
        --version) echo "clang version 19"; exit;;
        *-fno-tree-*) exit 1;;
    esac; exec g++ "$@")";
    CHECK(refusal("cpu", with_compiler(folder, as_clang)) == answer);
    const std::string as_gcc = R"(case "$*" in --version | *-fno-tree-sink*) exec g++ "$@";; esac)";
    CHECK(refusal("cpu", with_compiler(folder, as_gcc)) == answer);
}

TEST_CASE("the CPU's math works with a compiler whose libm has no vector functions") {
    const device::PrivateFolder folder;
    folder.write("libm.so", "INPUT(-l:libm.so.6)");
    const device::Options options = with_compiler(folder, R"(exec g++ -L"${0%/*}" "$@")");
    CHECK(printed_by("x = zeros(4096)\nprint(sum(tanh(x) + erf(x) + log1p(x) + exp(x)))",
                     device::open("cpu", options)) == "4096.0\n");
}

TEST_CASE("a GPU that NVRTC 13 has dropped gets NVRTC 12") {
    const device::PrivateFolder folder;
    folder.write("libnvrtc.so.12", "");
    folder.write("libnvrtc.so.13", "");
    const device::Options options{.nvrtc_folders = {folder.path("")}};
    if (!device::environment("GK_NVRTC").empty()) {
        report_skipped("GK_NVRTC leaves nothing to choose");
        return;
    }
    CHECK(contains(device::cuda_compiler(70, options)->identity(), "libnvrtc.so.12"));
    CHECK(contains(device::cuda_compiler(75, options)->identity(), "libnvrtc.so.13"));
}

TEST_CASE("without a host compiler, the CPU says what to install and the GPU works") {
    device::Options options = simulated();
    options.host_compiler = "no-such-compiler";
    CHECK(contains(refusal("cpu", options), "install g++"));
    CHECK(refusal("cuda", options) == answer);
}

TEST_CASE("a driver that cannot read NVRTC's PTX gets the CUBIN") {
    device::Options options = simulated({.reads_ptx = false});
    CHECK(refusal("cuda", options) == answer);
    options.load_ptx = true;
    CHECK(contains(refusal("cuda", options), "update the driver"));
}

TEST_CASE("a GPU that is newer than NVRTC gets PTX") {
    const std::int64_t before = simulator::census().ptx_loads;
    CHECK(refusal("cuda", simulated({.architecture = 130})) == answer);
    CHECK(simulator::census().ptx_loads > before);
}

TEST_CASE("an old GPU without memory pools works") {
    CHECK(refusal("cuda", simulated({.architecture = 75, .has_pools = false})) == answer);
}

TEST_CASE("only a Fourier transform needs cuFFT, and its error says what to install") {
    device::Options options = simulated();
    options.cufft_library = "no-such-cufft.so";
    const auto device = device::open("cuda", options);
    CHECK_THROWS_WITH(printed_by("print(fft([1, 2]))", device), doctest::Contains("install cuFFT"));
    CHECK(printed_by(script, device) == answer);
}

TEST_CASE("cuFFT plans once for a size, and its plans go with the device") {
    const device::Options options = simulated();
    const simulator::Census before = simulator::census();
    const std::string transforms = R"(
        x = c64([1, 2])
        for _ in range(4) { x = fft(x) }
        for n in range(1, 101) { assert_close(fft(x, n)[0], 4 if n == 1 else 12) }
        print(real(x)))";
    CHECK(printed_by(transforms, device::open("cuda", options)) == "[4.0, 8.0]\n");
    CHECK(simulator::census().fourier_plans == before.fourier_plans + 100);
    CHECK(simulator::census().handles == before.handles);
}

TEST_CASE("any one call to the driver may fail, and nothing leaks") {
    const device::Options options = simulated();
    int failures = 0;
    for (std::int64_t calls = 0; failures == calls; ++calls) {
        CAPTURE(calls);
        simulator::configure({.calls_before_failure = calls});
        const std::int64_t handles = simulator::census().handles;
        {
            std::shared_ptr<device::Device> device;
            try {
                device = device::open("cuda", options);
                CHECK(printed_by(script, device) == answer);
            } catch (const device::Error&) {
                if (device) CHECK(printed_by(script, device) == answer);
            }
        }
        failures += *simulator::settings().calls_before_failure < 0 ? 1 : 0;
        if (!simulator::census().failed_a_release) CHECK(simulator::census().handles == handles);
    }
    CHECK(failures > 50);
}

TEST_CASE("any one allocation may fail, and nothing leaks") {
    const auto device = device::open("cuda", simulated());
    REQUIRE(printed_by(script, device) == answer);
    const std::int64_t handles = simulator::census().handles;
    int failures = 0;
    for (std::uint64_t& room = simulator::settings().memory_bytes = 0;; room += 4000, ++failures) {
        try {
            CHECK(printed_by(script, device) == answer);
            break;
        } catch (const std::runtime_error& error) {
            CHECK(contains(error.what(), "out of memory"));
        }
        CHECK(simulator::census().handles == handles);
    }
    CHECK(failures > 5);
}

}  // namespace
}  // namespace gk::test
