#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cstring>
#include <filesystem>
#include <memory>

#include "runtime/io/formats.hpp"

namespace gk::io {
namespace {

constexpr std::string_view suffix = ".npy";

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

/// libarchive spells names in the thread's locale, and ours are UTF-8 whatever the host's is.
class Utf8Names {
public:
    Utf8Names()
        : locale_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr), freelocale),
          before_(uselocale(locale_.get())) {}
    ~Utf8Names() { uselocale(before_); }
    Utf8Names(const Utf8Names&) = delete;
    Utf8Names& operator=(const Utf8Names&) = delete;

private:
    std::unique_ptr<std::remove_pointer_t<locale_t>, void (*)(locale_t)> locale_;
    locale_t before_;
};

std::string cause_of(const Archive& zip) {
    const char* const text = archive_error_string(zip.get());
    return text != nullptr ? shown(std::string_view(text).substr(0, std::strcspn(text, "\n")), 100)
                           : "it is damaged";
}

Archive open_archive(const std::string& path) {
    Archive zip(archive_read_new(), archive_read_free);
    if (!zip || archive_read_support_format_zip_seekable(zip.get()) != ARCHIVE_OK)
        throw std::bad_alloc();
    if (archive_read_open_filename(zip.get(), path.c_str(), block_bytes) != ARCHIVE_OK)
        throw Error("it is not a zip archive, or it is truncated");
    return zip;
}

/// Moves to the next member that is an array, and returns null after the last.
archive_entry* next_array(const Archive& zip) {
    for (archive_entry* entry = nullptr;;) {
        const int status = archive_read_next_header(zip.get(), &entry);
        if (status == ARCHIVE_EOF) return nullptr;
        if (status < ARCHIVE_WARN) throw Error(cause_of(zip));
        const char* const text = archive_entry_pathname(entry);
        const std::string_view name = text != nullptr ? text : "";
        if (name.ends_with(suffix) && !name.starts_with("__MACOSX/")) return entry;
    }
}

std::vector<std::string> member_names(const std::string& path) {
    const Archive zip = open_archive(path);
    std::vector<std::string> names;
    while (archive_entry* const entry = next_array(zip)) {
        const std::string_view name = archive_entry_pathname(entry);
        names.emplace_back(name.substr(0, name.size() - suffix.size()));
    }
    return names;
}

/// Reads the member that the archive stands at.
void read_member(const Archive& zip, archive_entry* entry, std::optional<ir::DType> wanted,
                 const Allocator& allocate) {
    const std::uint64_t size = archive_entry_size(entry);
    const auto read_some = [&](void* to, std::size_t count) {
        const la_ssize_t got = archive_read_data(zip.get(), to, count);
        if (got < 0) throw Error(cause_of(zip));
        return static_cast<std::size_t>(got);
    };
    read_npy({size, read_some}, wanted, allocate);
    // The checksum is compared at the member's end.
    for (char rest[4096]; read_some(rest, sizeof rest) > 0;) {
    }
}

}  // namespace

Items read_npz(const std::string& path, const LoadOptions& options, const Allocator& allocate) {
    const Utf8Names utf8;
    const std::vector<std::string> names = member_names(path);
    const bool reads_all = options.part.index() == 0 && !names.empty();
    const std::size_t last = reads_all ? names.size() - 1 : find_member(names, options.part);
    if (reads_all) require_distinct(names, "members");

    const Archive zip = open_archive(path);
    std::uint64_t room =
        std::max<std::uint64_t>(max_unpacked_bytes, std::filesystem::file_size(path));
    std::vector<Item> items;
    for (std::size_t i = 0; i <= last; ++i) {
        archive_entry* const entry = next_array(zip);
        if (entry == nullptr) throw Error("the file changed while it was read");
        if (!reads_all && i < last) continue;
        const std::uint64_t size = archive_entry_size(entry);
        if (size > room)
            throw Error(fmt::format("it unpacks to more than {} GB", max_unpacked_bytes >> 30));
        room -= size;
        try {
            read_member(zip, entry, options.dtype, allocate);
        } catch (const Error& error) {
            throw Error(fmt::format("member '{}': {}", shown(names[i]), error.what()));
        }
        items.push_back({names[i]});
    }
    return items.size() > 1 ? Items(std::move(items)) : std::nullopt;
}

void write_npz(const std::string& path, std::span<const NamedArray> arrays) {
    const Utf8Names utf8;
    const Archive zip(archive_write_new(), archive_write_free);
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    if (!zip || !entry) throw std::bad_alloc();
    const auto check = [&](la_ssize_t status) {
        if (status >= ARCHIVE_OK) return;
        const int code = archive_errno(zip.get());
        throw Error(code > 0 ? std::strerror(code) : cause_of(zip));
    };
    check(archive_write_set_format_zip(zip.get()));
    check(archive_write_zip_set_compression_store(zip.get()));
    check(archive_write_set_bytes_per_block(zip.get(), 0));
    check(archive_write_open_filename(zip.get(), path.c_str()));
    for (const NamedArray& named : arrays) {
        const ArrayView& array = named.array;
        const std::string member = member_name(named) + std::string(suffix);
        archive_entry_copy_pathname(entry.get(), member.c_str());
        archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
        archive_entry_set_size(entry.get(), static_cast<la_int64_t>(npy_bytes(array)));
        check(archive_write_header(zip.get(), entry.get()));
        write_npy(array, [&](std::string_view bytes) {
            check(archive_write_data(zip.get(), bytes.data(), bytes.size()));
        });
    }
    check(archive_write_close(zip.get()));
}

}  // namespace gk::io
