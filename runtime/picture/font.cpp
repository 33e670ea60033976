#include "runtime/picture/font.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <stdexcept>

#define STBTT_STATIC
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb_truetype.h>

asm(".pushsection .rodata\n"
    ".balign 16\n"
    "gk_font_bytes: .incbin \"" GK_FONT_FILE
    "\"\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const unsigned char gk_font_bytes[];

namespace gk::picture {
namespace {

const stbtt_fontinfo& font() {
    static const stbtt_fontinfo loaded = [] {
        stbtt_fontinfo info{};
        if (stbtt_InitFont(&info, gk_font_bytes, 0) == 0)
            throw std::logic_error("gk was built with a damaged font");
        return info;
    }();
    return loaded;
}

int glyph_of(char32_t letter) { return stbtt_FindGlyphIndex(&font(), static_cast<int>(letter)); }

double pixels_per_unit(double size) { return size * stbtt_ScaleForMappingEmToPixels(&font(), 1); }

/// Gives each glyph to `place` with its distance from the left, and returns the width of all. Both
/// are in the font's units.
template <typename Place>
double set(std::u32string_view letters, Place place) {
    double left = 0;
    int last = 0;
    for (const char32_t letter : letters) {
        const int glyph = glyph_of(letter);
        left += stbtt_GetGlyphKernAdvance(&font(), last, glyph);
        place(glyph, left);
        int advance = 0;
        stbtt_GetGlyphHMetrics(&font(), glyph, &advance, nullptr);
        left += advance;
        last = glyph;
    }
    return left;
}

}  // namespace

double width_of(std::u32string_view letters, double size) {
    return set(letters, [](int /*glyph*/, double /*left*/) {}) * pixels_per_unit(size);
}

std::vector<Step> outline_of(std::u32string_view letters, double size) {
    const double scale = pixels_per_unit(size);
    std::vector<Step> steps;
    set(letters, [&](int glyph, double left) {
        stbtt_vertex* vertices = nullptr;
        const int count = stbtt_GetGlyphShape(&font(), glyph, &vertices);
        const auto release = [](stbtt_vertex* shape) { stbtt_FreeShape(&font(), shape); };
        const std::unique_ptr<stbtt_vertex, decltype(release)> owner(vertices);
        for (const stbtt_vertex& vertex : std::span(vertices, count)) {
            using enum Step::Kind;
            steps.push_back({vertex.type == STBTT_vmove   ? move
                             : vertex.type == STBTT_vline ? line
                                                          : curve,
                             {(left + vertex.x) * scale, -vertex.y * scale},
                             {(left + vertex.cx) * scale, -vertex.cy * scale}});
        }
    });
    return steps;
}

bool font_has(std::u32string_view letters) {
    return std::ranges::all_of(letters, [](char32_t letter) { return glyph_of(letter) != 0; });
}

}  // namespace gk::picture
