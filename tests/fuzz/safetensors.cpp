// Headers and elements of .safetensors files. What is read must survive being written, and take no
// more memory than the file has bytes.
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <string>

#include "runtime/io/formats.hpp"

namespace {

using namespace gk;

std::vector<io::Item> read(std::string_view bytes, std::deque<io::HostArray>& arrays) {
    std::size_t taken = 0;
    const auto allocate = [&](ir::DType type, std::span<const std::int64_t> shape) {
        std::byte* const data = io::into(arrays.emplace_back())(type, shape);
        taken += arrays.back().bytes.size();
        if (taken > bytes.size()) std::abort();
        return data;
    };
    return *io::read_safetensors(io::memory_reader(bytes), {}, io::on_host(allocate));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    std::deque<io::HostArray> arrays;
    std::vector<io::NamedArray> saved;
    try {
        for (const io::Item& item : read({data, size}, arrays))
            saved.push_back({"saved " + item.name, io::ArrayView::of(arrays[saved.size()])});
    } catch (const io::Error&) {
        return 0;
    }
    if (saved.empty()) return 0;
    std::string written;
    io::write_safetensors(saved, [&](std::string_view bytes) { written += bytes; });
    std::deque<io::HostArray> again;
    read(written, again);
    if (again != arrays) std::abort();
    return 0;
}
