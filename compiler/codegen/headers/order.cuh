// What all the steps of sorts share. A step works on `rows` rows of `length` elements, and gets
// each from `read(row, place)`. Its results have `count` elements for each row. A block or a task
// that is beyond the rows does nothing.
#include "shield.cuh"

// In place of an array that a step is not to use.
struct Absent {};

template <typename Array>
constexpr bool is_given = true;
template <>
constexpr bool is_given<Absent> = false;

template <typename T>
GK_INLINE T lesser(T a, T b) {
    return b < a ? b : a;
}

// Gives each element a code: an unsigned integer that ascends in the wanted order. `Infinity` has
// the bits of a float's, and is 0 for integers.
template <typename T, typename Bits, bool IsSigned, u64 Infinity, bool Descends>
struct Order {
    using Element = T;
    using Code = decltype(Bits() + 0u);
    static constexpr int width = 8 * sizeof(T);
    static constexpr bool is_float = Infinity != 0;
    static constexpr Code sign = Code(1) << (width - 1);
    static constexpr Code all = sign | (sign - 1);
    static constexpr Code turn = Descends ? all : 0;
    // Of floats, the two codes that several patterns of bits share.
    static constexpr Code zero = sign ^ turn;
    static constexpr Code nan = all ^ turn;

    static GK_INLINE Code bits(T x) { return bit_cast<Bits>(x); }
    static GK_INLINE T from_bits(Code bits) { return bit_cast<T>(Bits(bits)); }

    static GK_INLINE Code encode(T x) {
#if __CUDA_ARCH__ >= 800
        if constexpr (is_float && width == 32) {
            // The sum turns -0 into 0, and the maximum gives any NaN all the bits but the sign.
            f32 plain = __fadd_rn(x, 0.0f);
            asm("max.NaN.f32 %0, %0, 0fff800000;" : "+f"(plain));
            const Code below = Code(bit_cast<i32>(plain) >> 31);
            return shielded<Code>(((bit_cast<Code>(plain) ^ (below | sign)) - below) ^ turn);
        }
#endif
        if constexpr (is_float) {
            const Code magnitude = bits(x) & (sign - 1);
            const Code number = bits(x) >= sign ? sign - magnitude : sign + magnitude;
            return shielded<Code>((magnitude > Infinity ? all : number) ^ turn);
        } else {
            return shielded<Code>(bits(x) ^ (IsSigned ? sign : 0) ^ turn);
        }
    }

    static GK_INLINE T decode(Code code) {
        code ^= turn;
        if constexpr (is_float) {
            return from_bits(code >= sign ? code - sign : (sign - code) | sign);
        } else {
            return from_bits(code ^ (IsSigned ? sign : 0));
        }
    }

    // The element with that code at that place, with the very bits of a zero or a NaN.
    template <typename Read>
    static GK_INLINE T recover(Code code, Read read, i64 row, i64 place) {
        if (is_float && (code == zero || code == nan)) {
            const T again = read(row, place);
            if (encode(again) == code) return again;
        }
        return decode(code);
    }

    template <int DigitBits>
    static GK_INLINE u32 digit(Code code, int shift) {
        return u32(code >> shift) % (1u << DigitBits);
    }
};

// An entry is a code with its position, which settles ties. Where each fits 32 bits, they share a
// word.
template <bool IsWide>
struct Entries {
    using Entry = u64;
    static GK_INLINE Entry make(u64 code, i64 position) { return code << 32 | u32(position); }
    static GK_INLINE Entry last() { return ~u64(0); }
    static GK_INLINE u32 code(Entry entry) { return u32(entry >> 32); }
    static GK_INLINE i64 position(Entry entry) { return u32(entry); }
};

struct WideEntry {
    u64 code, position;

    GK_INLINE bool operator<(WideEntry other) const {
        return (code < other.code) | ((code == other.code) & (position < other.position));
    }
};

template <>
struct Entries<true> {
    using Entry = WideEntry;
    static GK_INLINE Entry make(u64 code, i64 position) { return {code, u64(position)}; }
    static GK_INLINE Entry last() { return {~u64(0), ~u64(0)}; }
    static GK_INLINE u64 code(Entry entry) { return entry.code; }
    static GK_INLINE i64 position(Entry entry) { return i64(entry.position); }
};
