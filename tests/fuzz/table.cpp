// Tables, whole and by column, with each option. What is read must survive being written.
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <string>

#include "runtime/io/formats.hpp"

namespace {

using namespace gk;

/// Writing refuses columns of unequal lengths, and codes that are no positions in their strings.
void read_by_columns(std::string_view text) {
    std::deque<io::HostArray> arrays;
    const auto allocate = [&](ir::DType type, std::span<const std::int64_t> shape) {
        return io::into(arrays.emplace_back())(type, shape);
    };
    std::vector<io::NamedArray> saved;
    try {
        for (const auto& [name, strings] :
             io::read_columns(io::memory_reader(text), {}, io::on_host(allocate)))
            saved.push_back({name, io::ArrayView::of(arrays[saved.size()]), strings, true});
    } catch (const io::Error&) {
        return;
    }
    if (!saved.empty()) io::write_table(saved, ',', [](std::string_view /*bytes*/) {});
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    read_by_columns({data, size});
    for (const io::LoadOptions& options : std::initializer_list<io::LoadOptions>{
             {},
             {.part = "a"},
             {.part = 1, .dtype = ir::DType::i64},
             {.header = true, .empty_rows = io::EmptyRows::nan},
             {.dtype = ir::DType::f32, .header = false, .empty_rows = io::EmptyRows::skip}}) {
        io::HostArray array;
        try {
            io::read_table(io::memory_reader({data, size}), options, io::into(array));
        } catch (const io::Error&) {
            continue;
        }
        const io::NamedArray saved{"", io::ArrayView::of(array)};
        std::string written;
        io::write_table({&saved, 1}, ',', [&](std::string_view bytes) { written += bytes; });
        io::HostArray again;
        io::read_table(io::memory_reader(written), {.dtype = array.dtype}, io::into(again));
        if (again.bytes.size() != array.bytes.size()) std::abort();
    }
    return 0;
}
