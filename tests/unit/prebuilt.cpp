// When a folder's code is used, and when the compiler is, on the simulator.
#include <doctest/doctest.h>

#include <cstdlib>

#include "compiler/driver/version.hpp"
#include "dsl/parser.hpp"
#include "runtime/device/system.hpp"
#include "runtime/prebuilt/builder.hpp"
#include "runtime/prebuilt/finder.hpp"
#include "runtime/session/format.hpp"
#include "runtime/session/words.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/scripts.hpp"

namespace gk::test {
namespace {

using executable::StoredCall;
using ir::DType;
using ir::Scalar;
using runtime::Value;

check::Module build(const std::string& text, const Arguments& examples, const std::string& folder) {
    const dsl::SourcePtr source = dsl::make_source("f.gk", text);
    const device::Options options = simulated();
    const std::string before = device::environment("GK_NVRTC");
    setenv("GK_NVRTC", options.nvrtc_library.c_str(), 1);
    prebuilt::build({source}, {folder, {{}}, examples, {}, options.cache});
    setenv("GK_NVRTC", before.c_str(), 1);
    check::Module module;
    module.add(dsl::parse(source));
    return module;
}

/// A folder with `f(n, k)`.
class Folder {
public:
    Folder() {
        module_ = build("kernel f(n, k) { return (arange(n) * 3)[k:] }", arguments(100, 1), path_);
        stored = *prebuilt::read(path_, key(), architecture);
    }

    StoredCall stored;
    simulator::Settings settings{.threads_per_block = 1024, .threads_per_processor = 2048};
    bool has_nvrtc = true;
    std::uint64_t compiles = 0;

    /// What the call gives with `stored` in the folder; nothing if it passes that over.
    std::optional<std::string> call(std::int64_t n, std::int64_t k) {
        prebuilt::write(path_, key(), architecture, stored);
        device::Options options = simulated(settings);
        options.cache = std::make_shared<cache::ModuleCache>();
        options.has_prebuilt_kernels = true;
        if (!has_nvrtc) options.nvrtc_library = "/none";
        runtime::Executor executor(device::open("cuda", options), jit::make_copier);
        const Arguments given = arguments(n, k);
        auto found = prebuilt::find_call({path_, module_, "f", given, {}, executor.device()});
        if (!found) return std::nullopt;
        runtime::Call call(executor, std::move(found->executable), found->result);
        const Value result = call(std::array{given[0].second, given[1].second});
        compiles = options.cache->counters().compiles;
        return format_value(executor, result);
    }

private:
    static constexpr int architecture = 90;

    static Arguments arguments(std::int64_t n, std::int64_t k) {
        return {{"n", number(n).second}, {"k", number(k).second}};
    }
    [[nodiscard]] std::string key() const {
        return prebuilt::call_key(module_, "f", arguments(0, 0), {});
    }

    device::PrivateFolder folder_;
    std::string path_ = folder_.path("kernels");
    check::Module module_;
};

TEST_CASE("a folder names the versions that built it, and serves this one without a compile") {
    Folder folder;
    CHECK(folder.stored.gk_version == driver::version());
    CHECK(folder.stored.cuda_version == "13.0");
    CHECK(folder.call(4, 1) == "[3, 6, 9]");
    CHECK(folder.compiles == 0);
}

TEST_CASE("another version's code is used only where there is no NVRTC") {
    Folder folder;
    folder.stored.gk_version = "0.1.1+0123456789abcdef";
    CHECK(folder.call(4, 1) == std::nullopt);
    SUBCASE("none is installed") { folder.has_nvrtc = false; }
    SUBCASE("it knows no such GPU") { folder.settings.newest_nvrtc_architecture = 70; }
    CHECK(folder.call(4, 1) == "[3, 6, 9]");
    CHECK(folder.call(4, 4) == "[]");
}

TEST_CASE("a CUBIN that the driver refuses gives way to the compiler, or else to its PTX") {
    Folder folder;
    folder.settings.refused_modules = 1;
    CHECK(folder.call(4, 1) == "[3, 6, 9]");
    CHECK(folder.compiles == 1);

    folder.has_nvrtc = false;
    const std::int64_t ptx_loads = simulator::census().ptx_loads;
    CHECK(folder.call(4, 1) == "[3, 6, 9]");
    CHECK(simulator::census().ptx_loads == ptx_loads + 1);

    folder.settings.reads_ptx = false;
    CHECK_THROWS_WITH_AS(folder.call(4, 1), doctest::Contains("with CUDA 13.0"), device::Error);
}

TEST_CASE("a folder also holds the call whose f64 gives way to a host's f32 output") {
    const device::PrivateFolder folder;
    const std::string path = folder.path("kernels");
    const check::Module module = build("kernel f(a: i32[n]) { return a / 2, f64(a) }", {}, path);
    const Arguments given{{"a", described(DType::i32, {5}).second}};
    const auto gpu = device::open("cuda", simulated());
    const auto first_type = [&](const std::vector<DType>& outputs) {
        const auto found = prebuilt::find_call({path, module, "f", given, {}, *gpu, outputs});
        REQUIRE(found);
        return found->result.items.at(0).dtype;
    };
    CHECK(first_type({}) == DType::f64);
    CHECK(first_type({DType::f32, DType::f64}) == DType::f32);
}

TEST_CASE("the example that an error names is read back as the same call") {
    const auto list = [](DType type, std::vector<std::int64_t> shape, bool is_typed = false) {
        std::vector<Scalar> numbers(runtime::dense_bytes(shape, DType::u8));
        for (std::size_t i = 0; i < numbers.size(); ++i)
            numbers[i] = Scalar::of_float(static_cast<double>(i) / 0.3).cast(type);
        Value value = Value::list(type, std::move(shape), std::move(numbers));
        if (is_typed) value.description.untyped = false;
        return value;
    };
    Value typed_number = Value::number(Scalar::of_float(0.1, DType::f32));
    typed_number.description.untyped = false;
    for (const Value& value :
         {list(DType::i64, {3}), list(DType::f64, {1}), list(DType::boolean, {2}),
          list(DType::i64, {0}), list(DType::f64, {1500}), list(DType::i64, {2, 3}),
          list(DType::f32, {2, 1, 40}, true), list(DType::u8, {4}, true), typed_number}) {
        const std::string text = as_example(value);
        CAPTURE(text);
        const std::optional<Value> read = runtime::parse_example(text);
        REQUIRE(read);
        CHECK(read->description == value.description);
        CHECK(read->numbers() == value.numbers());
    }
    for (const char* wrong : {"[[1], 2]", "[1 2]", "[1, true]", "[1]]", "f32()", "f32(x)"})
        CHECK_THROWS_AS(runtime::parse_example(wrong), std::invalid_argument);
}

}  // namespace
}  // namespace gk::test
