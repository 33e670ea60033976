// Tables, whole and by column, with each option. What is read must survive being written.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "runtime/io/formats.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using namespace gk;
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
