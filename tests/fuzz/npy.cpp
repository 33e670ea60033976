// Headers and elements of .npy files. What is read must survive being written.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "runtime/io/formats.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using namespace gk;
    io::HostArray array;
    try {
        array = io::read_npy(io::memory_reader({data, size}));
    } catch (const io::Error&) {
        return 0;
    }
    const std::string again =
        io::npy_header(array) +
        std::string(reinterpret_cast<const char*>(array.bytes.data()), array.bytes.size());
    if (io::read_npy(io::memory_reader(again)) != array) std::abort();
    return 0;
}
