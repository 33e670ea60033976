// Tables, whole and by column.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "runtime/io/formats.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using namespace gk;
    for (const io::Selector& column : {io::Selector{}, io::Selector{"a"}, io::Selector{1}}) {
        try {
            const io::HostArray array = io::read_table({data, size}, column);
            const std::int64_t width = array.shape.size() > 1 ? array.shape[1] : 1;
            if (std::ssize(array.bytes) != 8 * array.shape[0] * width) std::abort();
        } catch (const io::Error&) {
            continue;
        }
    }
    return 0;
}
