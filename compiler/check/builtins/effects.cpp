// Assertions, files and output: the built-ins that do more than compute from arguments.
#include "compiler/check/builtins/builtin.hpp"
#include "compiler/check/lists.hpp"
#include "compiler/check/prints.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

Value assertion(Context& cx, const Arguments& a) {
    const Array condition = as_condition(cx, a[0], "what is asserted");
    std::string message = a.string(1);
    if (!cx.frame->scope->is_library)
        message = message.empty() ? "assertion failed" : "assertion failed: " + message;
    if (condition.host) {
        cx.require_if_needed(condition.node, ErrorKind::assertion, message);
    } else {
        cx.assert_all(condition.node, message);
    }
    return None{};
}

Value print(Context& cx, const Arguments& a) {
    if (!cx.scopes().may_print) cx.fail(ErrorKind::context, "a formula cannot print");
    std::vector<Value> values;
    for (std::size_t i = 0; i < a.size(); ++i) values.push_back(a[i]);
    print_values(cx, values);
    return None{};
}

/// The arguments from `first` on are `header` and `empty_rows`.
Value load_part(Context& cx, const Arguments& a, FilePart part, std::size_t first) {
    if (a.has(first)) part.header = flag_argument(cx, a[first], "header");
    if (a.has(first + 1)) {
        const std::string choice = a.string(first + 1);
        if (choice != "nan" && choice != "skip")
            cx.fail(ErrorKind::argument,
                    fmt::format(R"(empty_rows is "nan" or "skip", not "{}")", choice));
        part.keeps_empty_rows = choice == "nan";
    }
    cx.checked.has_read_data = true;
    const std::string variable = fmt::format("#loaded{}", cx.checked.inputs.size());
    return cx.add_input(variable,
                        cx.request.environment.load(cx.here(), variable, a.string(0), part));
}

Value load(Context& cx, const Arguments& a) {
    FilePart part;
    if (const auto* name = a[1].as<std::string>()) {
        part.name = *name;
    } else if (a.has(1)) {
        const std::optional<Scalar> number = cx.fixed_value(a.integer(1));
        if (!number)
            cx.fail(ErrorKind::argument,
                    "a column's number must be known before the statement runs",
                    "give it a name first");
        part.name = number->as_int();
    }
    part.dtype = a.dtype(2);
    return load_part(cx, a, std::move(part), 3);
}

Value load_table(Context& cx, const Arguments& a) {
    return load_part(cx, a, {.by_columns = true}, 1);
}

}  // namespace

std::vector<Builtin> effect_builtins() {
    using enum Place;
    return {
        {"assert", "condition, message=\"\"", kernels, assertion,
         "fails unless all of the condition is true."},
        {"load", "path, name=None, *, dtype=None, header=None, empty_rows=None", top_level, load,
         "the array in a .npy, .npz, .safetensors, .csv, .tsv, .txt or .png file, or its member or "
         "column. A .safetensors, or an .npz of several, gives a record. A table is f64 unless "
         "dtype says otherwise; header says whether its first row is one, and empty_rows is "
         "\"nan\" or \"skip\"."},
        {"load_table", "path, *, header=None, empty_rows=None", top_level, load_table,
         "a table as a record of columns: i64, bool or f64, or for text the record (codes=, "
         "names=) "
         "of positions in a sorted tuple of strings."},
        {"save",
         "path, x",
         statement,
         {},
         "writes x in the format of the path's extension. A record's items, or arrays given by "
         "name, become members or columns."},
        {"print", "value, ...", statement, print,
         "writes the values on a line, separated by spaces. In a fn, it writes a line for each "
         "element. One call of a kernel or a fn writes 100 lines at most."},
        {"plot",
         "x, y=None, *, to=None, title=None, xlabel=None, ylabel=None, labels=None, style=None, "
         "xscale=\"linear\", yscale=\"linear\"",
         statement,
         {},
         "draws y against x, or one vector against its positions: in the terminal, or into the PNG "
         "or SVG file `to`. Several series are a tuple, a record or a matrix's columns. style is "
         "\"line\" or \"points\", and a scale may be \"log\"."},
        {"show",
         "image, *, to=None, title=None, xlabel=None, ylabel=None",
         statement,
         {},
         "draws a matrix on a colour scale, or [height, width, 3] as red, green and blue: in the "
         "terminal, or into the PNG or SVG file `to`."},
        {"assert_equal",
         "a, b",
         statement,
         {},
         "fails unless the shapes and values are equal, or b is a scalar that all of a equals."},
        {"assert_close",
         "a, b, rtol=1e-5, atol=1e-8",
         statement,
         {},
         "as assert_equal, but each a may be atol + rtol * abs(b) from b."},
    };
}

}  // namespace gk::check
