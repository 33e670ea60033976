#include <fmt/core.h>
#include <png.h>

#include <array>

#include "runtime/io/elements.hpp"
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

/// The pixels of one pass over an image: all, or one of the seven lattices of an interlaced one.
struct Pass {
    std::int64_t first_row = 0;
    std::int64_t row_step = 1;
    std::int64_t first_column = 0;
    std::int64_t column_step = 1;
};

std::vector<Pass> passes_of(const Codec& codec) {
    if (png_get_interlace_type(codec.png, codec.info) == PNG_INTERLACE_NONE) return {Pass{}};
    std::vector<Pass> passes;
    for (int i = 0; i < PNG_INTERLACE_ADAM7_PASSES; ++i) {
        passes.push_back({PNG_PASS_START_ROW(i), PNG_PASS_ROW_OFFSET(i), PNG_PASS_START_COL(i),
                          PNG_PASS_COL_OFFSET(i)});
    }
    return passes;
}

}  // namespace

void read_png(const Reader& reader, std::optional<ir::DType> wanted, const Allocator& allocate) {
    std::array<png_byte, 8> signature{};
    if (reader.read_some(signature.data(), signature.size()) < signature.size() ||
        png_sig_cmp(signature.data(), 0, signature.size()) != 0)
        throw Error("it does not start as a PNG file does");
    const Codec codec(true);
    if (codec.info == nullptr) throw std::bad_alloc();
    png_set_read_fn(codec.png, const_cast<Reader*>(&reader),
                    [](png_structp png, png_bytep to, std::size_t count) {
                        static_cast<const Reader*>(png_get_io_ptr(png))->read(to, count);
                    });
    png_set_sig_bytes(codec.png, signature.size());
    png_read_info(codec.png, codec.info);
    const std::int64_t height = png_get_image_height(codec.png, codec.info);
    // Deflate packs at most 1,032 bytes into one.
    if (height * png_get_rowbytes(codec.png, codec.info) / 1040 > reader.size)
        throw Error("it is truncated: it is too short for the size in its header");
    if (png_get_color_type(codec.png, codec.info) == PNG_COLOR_TYPE_PALETTE) {
        png_set_palette_to_rgb(codec.png);
    } else {
        png_set_expand_gray_1_2_4_to_8(codec.png);
    }
    png_set_swap(codec.png);
    png_read_update_info(codec.png, codec.info);

    const ir::DType type =
        png_get_bit_depth(codec.png, codec.info) == 16 ? ir::DType::u16 : ir::DType::u8;
    const std::int64_t width = png_get_image_width(codec.png, codec.info);
    const std::int64_t channels = png_get_channels(codec.png, codec.info);
    std::vector<std::int64_t> shape{height, width};
    if (channels > 1) shape.push_back(channels);
    std::vector<std::byte> row(png_get_rowbytes(codec.png, codec.info));
    if (height * row.size() > max_unpacked_bytes)
        throw Error(fmt::format("it unpacks to more than {} GB", max_unpacked_bytes >> 30));
    const ArrayFiller image(type, wanted, shape, allocate);
    for (const Pass& pass : passes_of(codec)) {
        if (pass.first_column >= width) continue;
        // Pixels that are neighbours in the file and in the array move together.
        const std::int64_t together = pass.column_step == 1 ? width : 1;
        const std::size_t run_bytes = together * channels * size_of(type);
        for (std::int64_t y = pass.first_row; y < height; y += pass.row_step) {
            png_read_row(codec.png, reinterpret_cast<png_bytep>(row.data()), nullptr);
            const std::byte* next = row.data();
            for (std::int64_t x = pass.first_column; x < width; x += together * pass.column_step) {
                image.put({next, run_bytes}, (y * width + x) * channels, 1);
                next += run_bytes;
            }
        }
    }
}

void write_png(const ArrayView& image, const Writer& write) {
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
    png_set_write_fn(
        codec.png, const_cast<Writer*>(&write),
        [](png_structp png, png_bytep from, std::size_t count) {
            (*static_cast<const Writer*>(png_get_io_ptr(png)))(
                {reinterpret_cast<const char*>(from), count});
        },
        [](png_structp /*png*/) {});
    png_set_IHDR(codec.png, codec.info, image.shape[1], image.shape[0], 8 * size_of(image.dtype),
                 colour_types[channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(codec.png, codec.info);
    png_set_swap(codec.png);
    const std::size_t row_bytes = image.bytes.size() / image.shape[0];
    for (std::size_t at = 0; at < image.bytes.size(); at += row_bytes)
        png_write_row(codec.png, reinterpret_cast<png_const_bytep>(&image.bytes[at]));
    png_write_end(codec.png, codec.info);
}

}  // namespace gk::io
