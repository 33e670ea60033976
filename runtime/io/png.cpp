#include <fmt/core.h>
#include <png.h>

#include <memory>

#include "runtime/io/formats.hpp"

namespace gk::io {
namespace {

// libpng's error handler must not return. Its frames hold nothing that unwinding would leak.
[[noreturn]] void throw_error(png_structp /*png*/, png_const_charp message) {
    throw Error(fmt::format("the image is damaged: {}", message));
}
void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

struct Codec {
    explicit Codec(bool reads)
        : reads(reads),
          png((reads ? png_create_read_struct : png_create_write_struct)(
              PNG_LIBPNG_VER_STRING, nullptr, throw_error, ignore_warning)),
          info(png_create_info_struct(png)) {}
    ~Codec() {
        reads ? png_destroy_read_struct(&png, &info, nullptr)
              : png_destroy_write_struct(&png, &info);
    }
    Codec(const Codec&) = delete;
    Codec& operator=(const Codec&) = delete;

    bool reads;
    png_structp png;
    png_infop info;
};

std::vector<png_bytep> rows_of(const HostArray& image) {
    auto* const first = reinterpret_cast<png_bytep>(const_cast<std::byte*>(image.bytes.data()));
    std::vector<png_bytep> rows(image.shape[0]);
    for (std::size_t row = 0; row < rows.size(); ++row)
        rows[row] = first + row * (image.bytes.size() / rows.size());
    return rows;
}

}  // namespace

HostArray read_png(std::string_view bytes) {
    if (!bytes.starts_with("\x89PNG")) throw Error("it does not start as a PNG file does");
    const Codec codec(true);
    if (codec.info == nullptr) throw std::bad_alloc();
    Reader reader = memory_reader(bytes);
    png_set_read_fn(codec.png, &reader, [](png_structp png, png_bytep to, std::size_t count) {
        static_cast<Reader*>(png_get_io_ptr(png))->read(to, count);
    });
    png_read_info(codec.png, codec.info);
    const std::int64_t height = png_get_image_height(codec.png, codec.info);
    // Deflate packs at most 1,032 bytes into one.
    if (height * png_get_rowbytes(codec.png, codec.info) / 1040 > bytes.size())
        throw Error("it is truncated: it is too short for the size in its header");
    if (png_get_color_type(codec.png, codec.info) == PNG_COLOR_TYPE_PALETTE) {
        png_set_palette_to_rgb(codec.png);
    } else {
        png_set_expand_gray_1_2_4_to_8(codec.png);
    }
    png_set_swap(codec.png);
    png_set_interlace_handling(codec.png);
    png_read_update_info(codec.png, codec.info);

    HostArray image{png_get_bit_depth(codec.png, codec.info) == 16 ? ir::DType::u16 : ir::DType::u8,
                    {height, png_get_image_width(codec.png, codec.info)}};
    if (const int channels = png_get_channels(codec.png, codec.info); channels > 1)
        image.shape.push_back(channels);
    const std::uint64_t size = height * png_get_rowbytes(codec.png, codec.info);
    if (size > max_unpacked_bytes)
        throw Error(fmt::format("it unpacks to more than {} GB", max_unpacked_bytes >> 30));
    image.bytes.resize(size);
    png_read_image(codec.png, rows_of(image).data());
    return image;
}

std::string png_bytes(const HostArray& image) {
    constexpr int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                    PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    if (image.dtype != ir::DType::u8 && image.dtype != ir::DType::u16) {
        throw Error(fmt::format("PNG takes u8 or u16, not {}; scale and cast it, as in u8(255 * x)",
                                name_of(image.dtype)));
    }
    const std::int64_t channels = image.shape.size() == 2   ? 1
                                  : image.shape.size() == 3 ? image.shape[2]
                                                            : 0;
    if (channels < 1 || channels > 4 || image.bytes.empty() ||
        std::max(image.shape[0], image.shape[1]) > PNG_USER_WIDTH_MAX) {
        throw Error(
            "an image is [height, width] or [height, width, channels], with 1 to 4 channels and 1 "
            "to 1,000,000 pixels a side");
    }
    const Codec codec(false);
    if (codec.info == nullptr) throw std::bad_alloc();
    std::string bytes;
    png_set_write_fn(
        codec.png, &bytes,
        [](png_structp png, png_bytep from, std::size_t count) {
            static_cast<std::string*>(png_get_io_ptr(png))
                ->append(reinterpret_cast<const char*>(from), count);
        },
        [](png_structp /*png*/) {});
    png_set_IHDR(codec.png, codec.info, image.shape[1], image.shape[0], 8 * size_of(image.dtype),
                 colour_types[channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    std::vector<png_bytep> rows = rows_of(image);
    png_set_rows(codec.png, codec.info, rows.data());
    png_write_png(codec.png, codec.info, PNG_TRANSFORM_SWAP_ENDIAN, nullptr);
    return bytes;
}

}  // namespace gk::io
