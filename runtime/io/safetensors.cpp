// A .safetensors file is the length of a JSON header, that header, and the tensors' elements, which
// are little-endian and row-major. All of the header is checked before any array is made.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>

#include "runtime/io/elements.hpp"
#include "runtime/io/formats.hpp"

namespace gk::io {
namespace {

using ir::DType;
using nlohmann::json;

/// Several times what the largest models put into one file. They bound the parser's memory and
/// time.
constexpr std::uint64_t max_header_bytes = 16 << 20;
constexpr std::size_t max_tensors = 16'384;
/// Large enough for a copy to a GPU to be worth its call.
constexpr std::uint64_t piece_bytes = 4 << 20;

constexpr const char* metadata_key = "__metadata__";

struct Spelling {
    std::string_view in_file;
    std::string_view in_gk;
};

constexpr auto type_spellings = std::to_array<Spelling>({{"BOOL", "bool"},
                                                         {"I8", "i8"},
                                                         {"I16", "i16"},
                                                         {"I32", "i32"},
                                                         {"I64", "i64"},
                                                         {"U8", "u8"},
                                                         {"U16", "u16"},
                                                         {"U32", "u32"},
                                                         {"U64", "u64"},
                                                         {"F16", "f16"},
                                                         {"BF16", "bf16"},
                                                         {"F32", "f32"},
                                                         {"F64", "f64"},
                                                         {"C64", "c64"},
                                                         {"F8_E4M3", "f8e4m3"},
                                                         {"F8_E5M2", "f8e5m2"}});

struct Tensor {
    std::string name;
    std::string type;  ///< as the file spells it
    std::vector<std::int64_t> shape;
    std::uint64_t begin = 0;  ///< from the header's end
    std::uint64_t end = 0;

    [[noreturn]] void refuse(std::string_view problem) const {
        throw Error(fmt::format("member '{}': {}", shown(name, 100), problem));
    }

    /// Throws unless gk can hold it, and its bytes are those of its shape.
    [[nodiscard]] DType checked_type() const {
        const auto* const spelling = std::ranges::find(type_spellings, type, &Spelling::in_file);
        const std::optional<DType> dtype =
            spelling != type_spellings.end() ? ir::dtype_named(spelling->in_gk) : std::nullopt;
        if (!dtype) refuse(fmt::format("gk has no element type for '{}'", shown(type)));
        if (shape.size() > ir::max_rank)
            refuse(fmt::format("it has {} axes, and an array has at most {}", shape.size(),
                               ir::max_rank));
        double bytes = size_of(*dtype);
        double reach = 1;
        for (const std::int64_t size : shape) {
            bytes *= static_cast<double>(size);
            reach *= static_cast<double>(std::max<std::int64_t>(size, 1));
        }
        if (reach > 0x1p48) refuse("its shape has more than 2^48 elements");
        if (bytes != static_cast<double>(end - begin))
            refuse(fmt::format("the shape [{}] needs {:.0f} bytes, and its offsets give it {}",
                               fmt::join(shape, ", "), bytes, end - begin));
        return *dtype;
    }
};

std::vector<std::int64_t> sizes_in(const json& entry, const char* key, const Tensor& tensor) {
    const auto is_size = [](const json& size) {
        return size.is_number_unsigned() && size.get<std::uint64_t>() <= INT64_MAX;
    };
    const auto list = entry.find(key);
    if (list == entry.end() || !list->is_array() ||
        !std::all_of(list->begin(), list->end(), is_size))
        tensor.refuse(fmt::format("its '{}' is not a list of whole numbers", key));
    return list->get<std::vector<std::int64_t>>();
}

Tensor tensor_of(const std::string& name, const json& entry, std::uint64_t data_bytes) {
    Tensor tensor{name};
    const auto type = entry.find("dtype");
    if (type == entry.end() || !type->is_string()) tensor.refuse("it has no 'dtype'");
    tensor.type = type->get<std::string>();
    tensor.shape = sizes_in(entry, "shape", tensor);
    const std::vector<std::int64_t> offsets = sizes_in(entry, "data_offsets", tensor);
    if (offsets.size() != 2 || offsets[0] > offsets[1])
        tensor.refuse("its 'data_offsets' are not a start and an end");
    tensor.begin = offsets[0];
    tensor.end = offsets[1];
    if (tensor.end > data_bytes)
        tensor.refuse(
            fmt::format("the file is truncated: this ends at byte {}, and {} follow the header",
                        tensor.end, data_bytes));
    return tensor;
}

/// Otherwise a small file could ask for its bytes many times over.
void refuse_overlaps(std::span<const Tensor> tensors) {
    std::vector<const Tensor*> filled;
    for (const Tensor& tensor : tensors) {
        if (tensor.begin < tensor.end) filled.push_back(&tensor);
    }
    std::ranges::sort(filled, {}, &Tensor::begin);
    for (std::size_t i = 1; i < filled.size(); ++i) {
        if (filled[i]->begin < filled[i - 1]->end)
            filled[i]->refuse(fmt::format("it overlaps '{}'", shown(filled[i - 1]->name, 100)));
    }
}

struct Header {
    /// Both in the header's order, which is that of a record that gk saved.
    std::vector<std::string> names;
    std::vector<Tensor> tensors;
    std::uint64_t data_start = 0;
};

std::string header_text(const Reader& reader) {
    if (reader.size == Reader::unknown_size) throw Error("it is not a plain file");
    if (reader.size == 0) throw Error("the file is empty");
    std::uint64_t length = 0;
    char first = 0;
    reader.read(&length, sizeof length);
    reader.read(&first, 1);
    if (first != '{' || length == 0) throw Error("it does not start as a .safetensors file does");
    if (length > reader.size - sizeof length) throw Error("the file ends within its header");
    if (length > max_header_bytes)
        throw Error(fmt::format("its header is larger than {} MB", max_header_bytes >> 20));
    std::string text(length, first);
    reader.read(text.data() + 1, length - 1);
    return text;
}

Header read_header(const Reader& reader) {
    const std::string text = header_text(reader);
    Header header{.data_start = sizeof(std::uint64_t) + text.size()};
    std::size_t keys = 0;
    const auto watch = [&](int depth, json::parse_event_t event, const json& parsed) {
        using enum json::parse_event_t;
        if ((event == object_start && depth > 1) || (event == array_start && depth != 2))
            throw Error("its header is not a list of tensors");
        if (event != key || depth != 1) return true;
        if (++keys > max_tensors)
            throw Error(fmt::format("it has more than {} tensors", max_tensors));
        if (parsed != metadata_key) header.names.push_back(parsed.get<std::string>());
        return true;
    };
    const json document = json::parse(text, watch, false);
    if (!document.is_object()) throw Error("its header is not valid JSON");
    require_distinct(header.names, "members");
    for (const std::string& name : header.names)
        header.tensors.push_back(
            tensor_of(name, document.at(name), reader.size - header.data_start));
    refuse_overlaps(header.tensors);
    return header;
}

/// The reader stands at its first byte.
void read_tensor(const Reader& reader, const Tensor& tensor, std::optional<DType> wanted,
                 const Destination& destination) {
    const DType type = tensor.checked_type();
    const Writer write = destination.stream(wanted.value_or(type), tensor.shape);
    std::vector<std::byte> piece;
    HostArray converted;
    for (std::uint64_t left = tensor.end - tensor.begin; left > 0; left -= piece.size()) {
        piece.resize(std::min(left, piece_bytes));
        reader.read(piece.data(), piece.size());
        if (type == DType::boolean) {
            for (std::byte& flag : piece) flag = std::min(flag, std::byte{1});
        }
        const bool converts = wanted.value_or(type) != type;
        if (converts) {
            const std::array<std::int64_t, 1> shape{std::ssize(piece) / size_of(type)};
            ArrayFiller(type, wanted, shape, into(converted)).put(piece, 0, 1);
        }
        write(as_text(converts ? converted.bytes : piece));
    }
}

}  // namespace

Items read_safetensors(const Reader& reader, const LoadOptions& options,
                       const Destination& destination) {
    const Header header = read_header(reader);
    const bool reads_all = options.part.index() == 0;
    std::span<const Tensor> wanted = header.tensors;
    if (!reads_all) wanted = wanted.subspan(find_member(header.names, options.part), 1);
    for (const Tensor& tensor : wanted) std::ignore = tensor.checked_type();
    std::vector<Item> items;
    for (const Tensor& tensor : wanted) {
        reader.seek(header.data_start + tensor.begin);
        try {
            read_tensor(reader, tensor, options.dtype, destination);
        } catch (const Error& error) {
            tensor.refuse(error.what());
        }
        items.push_back({tensor.name});
    }
    return reads_all ? Items(std::move(items)) : std::nullopt;
}

void write_safetensors(std::span<const NamedArray> arrays, const Writer& write) {
    if (arrays.size() > max_tensors)
        throw Error(fmt::format("a file holds at most {} tensors", max_tensors));
    nlohmann::ordered_json header;
    std::vector<const NamedArray*> widest_first;
    for (const NamedArray& named : arrays) {
        const std::string_view type = name_of(named.array.dtype);
        const auto* const spelling = std::ranges::find(type_spellings, type, &Spelling::in_gk);
        if (spelling == type_spellings.end())
            throw Error(fmt::format("the format has no element type for {}", type));
        if (named.name == metadata_key)
            throw Error(fmt::format("the format keeps the name '{}' for itself", metadata_key));
        header[member_name(named)] = {{"dtype", spelling->in_file}, {"shape", named.array.shape}};
        widest_first.push_back(&named);
    }
    // In that order, and after a padded header, each tensor is aligned for readers that map the
    // file.
    std::ranges::stable_sort(widest_first, std::greater(),
                             [](const NamedArray* named) { return size_of(named->array.dtype); });
    std::uint64_t offset = 0;
    for (const NamedArray* named : widest_first) {
        const std::uint64_t begin = std::exchange(offset, offset + named->array.bytes.size());
        header[member_name(*named)]["data_offsets"] = {begin, offset};
    }
    std::string text = header.dump(-1, ' ', false, json::error_handler_t::replace);
    const std::array<std::uint64_t, 1> length{(text.size() + 7) / 8 * 8};
    text.resize(length[0], ' ');
    write(as_text(std::as_bytes(std::span(length))));
    write(text);
    for (const NamedArray* named : widest_first) write(as_text(named->array.bytes));
}

}  // namespace gk::io
