#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <deque>
#include <memory>

#include "runtime/io/formats.hpp"

namespace gk::io {
namespace {

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

constexpr std::string_view suffix = ".npy";

Archive open_archive(const std::string& path, int flags) {
    int code = 0;
    Archive archive(zip_open(path.c_str(), flags, &code), zip_discard);
    if (archive) return archive;
    if (code == ZIP_ER_NOZIP) throw Error("it is not a zip archive, or it is truncated");
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const std::unique_ptr<zip_error_t, void (*)(zip_error_t*)> owner(&error, zip_error_fini);
    throw Error(zip_error_strerror(&error));
}

std::size_t choose_member(const std::vector<std::string>& names, const Selector& member) {
    if (member.index() == 0 && names.size() == 1) return 0;
    const auto* name = std::get_if<std::string>(&member);
    if (name != nullptr) {
        if (const auto found = std::ranges::find(names, *name); found != names.end())
            return found - names.begin();
    }
    if (names.empty()) throw Error("the archive is empty");
    throw Error(
        fmt::format("{}; its members are {:.400}",
                    name != nullptr ? fmt::format("it has no member '{}'", *name) : "name a member",
                    fmt::format("{}", fmt::join(names, ", "))));
}

HostArray read_member(zip_t* archive, zip_uint64_t index) {
    zip_stat_t status;
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive, index, 0),
                                                                 zip_fclose);
    if (!file || zip_stat_index(archive, index, 0, &status) != 0)
        throw Error(zip_strerror(archive));
    // Deflate packs at most 1,032 bytes into one.
    if (status.size / 1040 > status.comp_size && status.comp_method <= ZIP_CM_DEFLATE)
        throw Error("its size in the archive is damaged");
    if (status.size > max_unpacked_bytes && status.comp_method != ZIP_CM_STORE) {
        throw Error(fmt::format("it unpacks to more than {} GB", max_unpacked_bytes >> 30));
    }
    const auto read_some = [&](char* to, std::size_t count) {
        const zip_int64_t got = zip_fread(file.get(), to, std::min<std::size_t>(count, 1 << 30));
        if (got < 0) throw Error(fmt::format("it is damaged: {}", zip_file_strerror(file.get())));
        return static_cast<std::size_t>(got);
    };
    HostArray array = read_npy({status.size, [&](void* to, std::size_t count) {
                                    for (std::size_t done = 0, got = 0; done < count; done += got) {
                                        got =
                                            read_some(static_cast<char*>(to) + done, count - done);
                                        if (got == 0) throw Error("it ends early");
                                    }
                                }});
    // The checksum is compared at the member's end.
    for (char rest[4096]; read_some(rest, sizeof rest) > 0;) {
    }
    return array;
}

}  // namespace

HostArray read_npz(const std::string& path, const Selector& member) {
    const Archive archive = open_archive(path, ZIP_RDONLY);
    std::vector<std::string> names;
    std::vector<zip_uint64_t> indices;
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
        const char* const text = zip_get_name(archive.get(), i, 0);
        const std::string_view name = text != nullptr ? text : "";
        if (!name.ends_with(suffix) || name.starts_with("__MACOSX/")) continue;
        names.emplace_back(name.substr(0, name.size() - suffix.size()));
        indices.push_back(i);
    }
    const std::size_t chosen = choose_member(names, member);
    try {
        return read_member(archive.get(), indices[chosen]);
    } catch (const Error& error) {
        throw Error(fmt::format("member '{}': {}", names[chosen], error.what()));
    }
}

void write_npz(const std::string& path, std::span<const NamedArray> arrays) {
    std::deque<std::string> headers;  // read only as the archive closes
    Archive archive = open_archive(path, ZIP_CREATE | ZIP_TRUNCATE);
    for (const auto& [name, array] : arrays) {
        std::string& header = headers.emplace_back(npy_header(array));
        const zip_buffer_fragment_t parts[] = {
            {reinterpret_cast<zip_uint8_t*>(header.data()), header.size()},
            {reinterpret_cast<zip_uint8_t*>(const_cast<std::byte*>(array.bytes.data())),
             array.bytes.size()}};
        zip_source_t* const source =
            zip_source_buffer_fragment(archive.get(), parts, array.bytes.empty() ? 1 : 2, 0);
        const std::string member = (name.empty() ? "arr_0" : name) + std::string(suffix);
        const zip_int64_t index = source != nullptr ? zip_file_add(archive.get(), member.c_str(),
                                                                   source, ZIP_FL_ENC_UTF_8)
                                                    : -1;
        if (index < 0) zip_source_free(source);
        if (index < 0 || zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) != 0)
            throw Error(zip_strerror(archive.get()));
    }
    if (zip_close(archive.get()) != 0) throw Error(zip_strerror(archive.get()));
    std::ignore = archive.release();
}

}  // namespace gk::io
