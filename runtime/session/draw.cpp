// `plot` and `show`: what their arguments mean, and where the picture goes.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "runtime/io/io.hpp"
#include "runtime/session/sampler.hpp"
#include "runtime/session/session.hpp"

namespace gk::runtime {
namespace {

using dsl::ErrorKind;
using picture::Scale;
using Kind = check::Description::Kind;

constexpr std::size_t max_series = 100;

std::vector<std::string> parameters_of(bool plots) {
    if (!plots) return {"image", "to", "title", "xlabel", "ylabel"};
    return {"x", "y", "to", "title", "xlabel", "ylabel", "labels", "style", "xscale", "yscale"};
}

bool has_complex(const Value& value) {
    if (value.is_numeric()) return is_complex(value.description.dtype);
    return value.is_tuple() && !value.description.strings &&
           std::ranges::any_of(value.items(), has_complex);
}

/// The arguments that were given, other than None. Errors stand at the argument that they are
/// about.
class Arguments {
public:
    Arguments(const dsl::Call& call, const std::vector<std::string>& parameters,
              const std::vector<std::optional<Value>>& values) {
        for (std::size_t i = 0; i < call.arguments.size(); ++i) {
            const auto& [name, expression] = call.arguments[i];
            const std::size_t at =
                name ? std::ranges::find(parameters, name->text) - parameters.begin() : i;
            if (at == 0 || values[at]->description.kind != Kind::none)
                given_[parameters[at]] = {*values[at], expression->span};
            if (has_complex(*values[at]))
                dsl::fail(
                    ErrorKind::type, expression->span,
                    fmt::format("'{}' takes real numbers, not complex ones", call.callee.text),
                    "draw abs(z), real(z) or imag(z)");
        }
    }

    [[nodiscard]] bool has(const std::string& name) const { return given_.contains(name); }
    const Value& operator[](const std::string& name) const { return given_.at(name).first; }

    [[noreturn]] void refuse(ErrorKind kind, const std::string& name, const std::string& message,
                             const std::string& hint = "") const {
        dsl::fail(kind, given_.at(name).second, message, hint);
    }

    /// Empty if it was not given.
    [[nodiscard]] std::string text(const std::string& name) const {
        return has(name) ? text_of((*this)[name], name, "a string") : "";
    }

    /// One for each series, or else just one, or none if it was not given.
    [[nodiscard]] std::vector<std::string> texts(const std::string& name,
                                                 std::size_t series) const {
        if (!has(name)) return {};
        const Value& value = (*this)[name];
        std::vector<std::string> all;
        if (value.description.strings) {
            all = *value.description.strings;
        } else {
            for (const Value& item : value.is_tuple() ? value.items() : std::vector{value})
                all.push_back(text_of(item, name, "a string or a tuple of strings"));
        }
        if (value.is_tuple() && all.size() != series)
            refuse(ErrorKind::argument, name,
                   fmt::format("there are {} series, and '{}' has {}", series, name, all.size()));
        return all;
    }

    /// Whether the word is the second of the two that it may be.
    [[nodiscard]] bool is_second(const std::string& name, const std::string& word,
                                 std::string_view first, std::string_view second) const {
        if (word != first && word != second)
            refuse(ErrorKind::argument, name,
                   fmt::format(R"('{}' is "{}" or "{}", not {:?})", name, first, second, word));
        return word == second;
    }

private:
    [[nodiscard]] std::string text_of(const Value& value, const std::string& name,
                                      std::string_view wanted) const {
        if (value.description.kind != Kind::string)
            refuse(ErrorKind::type, name,
                   fmt::format("'{}' is {}, not {:.200}", name, wanted,
                               to_string((*this)[name].description)));
        return value.description.text;
    }

    std::map<std::string, std::pair<Value, dsl::Span>> given_;
};

/// A vector, the columns of a matrix, or the items of a tuple or a record.
std::vector<Value> vectors_in(const Arguments& arguments, const std::string& name,
                              Sampler& sampler) {
    const Value& value = arguments[name];
    const bool is_matrix = value.is_numeric() && value.description.rank == 2;
    std::vector<Value> vectors =
        value.is_tuple() && !value.description.strings ? value.items() : std::vector{value};
    const std::size_t count = is_matrix ? value.shape()[1] : vectors.size();
    if (count > max_series) {
        arguments.refuse(
            ErrorKind::limit, name,
            fmt::format("a plot has at most {} series, and this has {}", max_series, count),
            is_matrix
                ? "each column is a series: transpose(x) gives the rows, and show(x) draws a matrix"
                : "");
    }
    if (is_matrix) {
        vectors.clear();
        for (std::size_t i = 0; i < count; ++i) vectors.push_back(sampler.column(value, i));
    }
    for (const Value& vector : vectors) {
        if (!vector.is_numeric() || vector.description.rank != 1)
            arguments.refuse(
                ErrorKind::rank, name,
                fmt::format("'plot' takes vectors, not {:.200}", to_string(vector.description)),
                "several series are a tuple or a record of vectors, or a matrix's columns");
    }
    if (vectors.empty() || std::ranges::count(vectors, 0, &Value::size) > 0)
        arguments.refuse(ErrorKind::shape, name, "there is nothing to plot");
    return vectors;
}

std::vector<Curve> curves_of(const Arguments& arguments, Sampler& sampler) {
    const std::string data = arguments.has("y") ? "y" : "x";
    const std::vector<Value> ys = vectors_in(arguments, data, sampler);
    const std::vector<Value> xs =
        arguments.has("y") ? vectors_in(arguments, "x", sampler) : std::vector<Value>{};
    if (xs.size() > 1 && xs.size() != ys.size())
        arguments.refuse(ErrorKind::shape, "x",
                         fmt::format("x has {} series, and y has {}", xs.size(), ys.size()));
    const std::vector<std::string> styles = arguments.texts("style", ys.size());
    const std::vector<std::string> labels = arguments.has("labels")
                                                ? arguments.texts("labels", ys.size())
                                                : arguments[data].description.names;
    if (!labels.empty() && labels.size() != ys.size())
        arguments.refuse(ErrorKind::argument, "labels",
                         fmt::format("there are {} series, and 'labels' has 1", ys.size()));

    std::vector<Curve> curves;
    for (std::size_t i = 0; i < ys.size(); ++i) {
        Curve& curve = curves.emplace_back(
            Curve{xs.empty() ? sampler.positions(ys[i]) : xs[i % xs.size()], ys[i]});
        if (curve.x.size() != curve.y.size())
            arguments.refuse(
                ErrorKind::shape, data,
                fmt::format("x has {} elements, and y has {}", curve.x.size(), curve.y.size()));
        if (!labels.empty()) curve.label = labels[i];
        if (!styles.empty())
            curve.style = arguments.is_second("style", styles[i % styles.size()], "line", "points")
                              ? picture::Style::points
                              : picture::Style::line;
    }
    return curves;
}

picture::Figure plot(const Arguments& arguments, Sampler& sampler, picture::Size room) {
    const auto kind_of = [&](const std::string& name) {
        return arguments.has(name) &&
                       arguments.is_second(name, arguments.text(name), "linear", "log")
                   ? Scale::Kind::log
                   : Scale::Kind::linear;
    };
    Scale::Kind across = kind_of("xscale");
    if (across == Scale::Kind::linear && !arguments.has("y")) across = Scale::Kind::positions;
    const Scale::Kind down = kind_of("yscale");
    return sampler.plot(curves_of(arguments, sampler), across, down, room);
}

}  // namespace

void Session::draw(const dsl::Call& call, const dsl::Span& span) {
    const bool plots = call.callee.text == "plot";
    const std::vector<std::string> parameters = parameters_of(plots);
    const std::size_t by_position = std::ranges::find(parameters, "title") - parameters.begin();
    if (call.arguments.size() > by_position && !call.arguments[by_position].name)
        dsl::fail(ErrorKind::argument, call.arguments[by_position].value->span,
                  fmt::format("'{}' takes its options by name", call.callee.text),
                  plots ? "for several series, write plot(x, (a, b))" : "");
    const Arguments arguments(call, parameters,
                              host_arguments(call, span, parameters, 1, check::Use::give));
    if (plots && arguments.has("to") && arguments["to"].is_numeric())
        arguments.refuse(ErrorKind::argument, "to", "'to' is the path of a .png or .svg file",
                         "for several series, write plot(x, (a, b))");
    const std::string path = arguments.text("to");
    if (arguments.has("to")) {
        if (!path.ends_with(".png") && !path.ends_with(".svg"))
            arguments.refuse(ErrorKind::argument, "to", "'to' is the path of a .png or .svg file");
        require_files(span);
    }
    const picture::Captions captions{arguments.text("title"), arguments.text("xlabel"),
                                     arguments.text("ylabel")};

    Sampler sampler(executor_, span);
    const bool is_text = path.empty() && !options_.draw;
    picture::Figure figure =
        plots ? plot(arguments, sampler,
                     is_text ? picture::terminal_plot_room : picture::drawn_plot_room)
              : sampler.image(arguments["image"],
                              is_text ? picture::terminal_image_room : picture::drawn_image_room);
    figure.captions = captions;
    if (is_text) return options_.print(picture::to_text(figure, options_.has_colours));
    if (path.empty()) return options_.draw(picture::to_pixels(figure));
    try {
        if (path.ends_with(".svg")) return io::write_file(path, picture::to_svg(figure));
        const io::HostArray pixels = picture::to_pixels(figure);
        io::save(path, std::array{io::NamedArray{.array = io::ArrayView::of(pixels)}});
    } catch (const io::Error& error) {
        dsl::fail(ErrorKind::file, span, error.what());
    }
}

}  // namespace gk::runtime
