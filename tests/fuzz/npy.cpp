// Headers and elements of .npy files. What is read must survive being written.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "runtime/io/formats.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using namespace gk;
    io::HostArray array;
    try {
        io::read_npy(io::memory_reader({data, size}), {}, io::into(array));
    } catch (const io::Error&) {
        return 0;
    }
    std::string written;
    io::write_npy(io::ArrayView::of(array), [&](std::string_view bytes) { written += bytes; });
    io::HostArray again;
    io::read_npy(io::memory_reader(written), {}, io::into(again));
    if (again != array) std::abort();
    return 0;
}
