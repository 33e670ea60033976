// What the checker knows of a value before anything runs. Two values with equal descriptions can
// be given to the same checked program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/scalar.hpp"
#include "dsl/source.hpp"

namespace gk::check {

/// A fn, a kernel or a built-in, which lives as long as the `Module` that it was found in.
struct Function;

/// How an array came by its element type, where that changes what the type does next.
enum class Origin : std::uint8_t {
    plain,
    /// A 32- or 64-bit integer that the user typed, or that was made from one. As a float it is a
    /// `yielding` f64, since its digits may not fit f32.
    wide,
    /// An f64 that nobody asked for. It gives way to the first typed float that it meets.
    yielding,
    /// The f32 of `zeros`, `ones` or `eye`, where no type was given. It has lost no digits, and
    /// widens when an f64 is assigned into it.
    blank,
    /// A `blank` that typed floats have been assigned into: an ordinary f32, but it still widens.
    filled,
};

/// The origin of an array whose type the user chose: by a cast, an annotation, a file or a host.
Origin chosen_origin(ir::DType dtype);

/// A tuple of strings that is shared and never copied, since a column of text may have millions.
using SharedStrings = std::shared_ptr<const std::vector<std::string>>;

struct Description {
    enum class Kind : std::uint8_t {
        array,     ///< on the device, in one slot
        host,      ///< a number, a `bool` or a list of numbers: a host slot for each element,
                   ///< or for each part of a lone complex number
        constant,  ///< a number or list known while checking: no slot
        tuple,     ///< the slots of its items, in order
        string,
        none,
        dtype,
        function,
    };

    Kind kind = Kind::none;
    /// Of the elements, or the type itself for Kind::dtype. Untyped numbers are held as i64,
    /// f64 or c128, and a constant from 2^63 up as u64.
    ir::DType dtype = ir::DType::i64;
    int rank = 0;
    bool untyped = false;
    dsl::Span stray;                   ///< where an f32 arose only by default; else nowhere
    std::vector<std::int64_t> shape;   ///< of `host`, `constant`, and a short `array` of sizes
    std::vector<ir::Scalar> elements;  ///< of `constant`, row-major
    std::vector<Description> items;    ///< of `tuple`
    std::string text;                  ///< a string, or a function's name
    const Function* function = nullptr;
    Origin origin = Origin::plain;
    std::vector<std::string> names;  ///< of the `items` of a `tuple` that is a record
    SharedStrings strings;           ///< of a `tuple`, in place of `items`

    /// An array of a file's or a host's.
    static Description array(ir::DType dtype, int rank);
    /// A run-time scalar from the host or the command line: an untyped number, or a `bool`.
    static Description number(ir::DType dtype);
    static Description string(std::string text);
    /// With a name for each item, it is a record.
    static Description tuple(std::vector<Description> items, std::vector<std::string> names = {});

    /// How many of a program's arguments or results the value takes up.
    [[nodiscard]] std::size_t slot_count() const;

    bool operator==(const Description&) const = default;
};

/// In a script's terms, as in "f32[_, _]" or "an untyped integer".
std::string to_string(const Description& description);

/// An item's name as a script writes it: in quotes, unless it is one word.
std::string spell_name(const std::string& name);
/// The items in round brackets, each after its name if there are names: "(a, b)" or "(w=a)".
std::string spell_tuple(std::span<const std::string> items, std::span<const std::string> names);

}  // namespace gk::check
