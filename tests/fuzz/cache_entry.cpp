// Entries of the cache: any bytes as an entry, and as a module that is stored and then damaged.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "runtime/cache/disk_store.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using namespace gk;
    const std::string bytes(data, size);
    if (const auto module = cache::decode_entry({}, bytes);
        module && cache::encode_entry({}, *module) != bytes)
        std::abort();
    if (size < 2) return 0;
    std::string entry =
        cache::encode_entry({}, {bytes.substr(0, size / 2), bytes.substr(size / 2)});
    if (!cache::decode_entry({}, entry)) std::abort();
    entry[static_cast<unsigned char>(bytes[0]) % entry.size()] ^= bytes[1];
    if (bytes[1] != 0 && cache::decode_entry({}, entry)) std::abort();
    return 0;
}
