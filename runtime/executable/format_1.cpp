// Format 1 has no tags. It is the fields that `Reader` reads, in that order. A number takes 8
// little-endian bytes. A list or a string follows its length, and an optional value is a list of at
// most one. An operation is stored by its name, and any other choice by its place in a list below.
//
// This file describes bytes that users have, so it never follows a change in the rest of gk.
#include "runtime/executable/format_1.hpp"

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "runtime/executable/unreadable.hpp"

namespace gk::executable {
namespace {

using nlohmann::json;

constexpr std::array dtypes{"bool", "i8",  "i16", "i32",  "i64", "u8", "u16",
                            "u32",  "u64", "f16", "bf16", "f32", "f64"};
constexpr std::array expr_kinds{"constant", "size",     "stride", "address",
                                "scalar",   "expiring", "apply"};
constexpr std::array buffer_kinds{"input", "table", "allocated"};
constexpr std::array step_kinds{"allocate", "release", "fill", "launch"};
constexpr std::array argument_kinds{"scalar",       "buffer",    "counters",
                                    "fault_record", "fault_tag", "first_block"};
constexpr std::array fault_kinds{"index", "assertion"};

/// A braced list is evaluated from left to right, so each below also gives the order of its fields.
class Reader {
public:
    explicit Reader(std::string_view bytes) : unread_(bytes) {}

    json call() {
        json call{{"gk_version", "0.1.0"},
                  {"cuda_version", ""},
                  {"program", program()},
                  {"returns_tuple", flag()},
                  {"pins", list(&Reader::pin)},
                  {"plans", list([&] { return list(&Reader::stored_plan); })}};
        if (!unread_.empty()) throw Unreadable("it goes on after its end");
        return call;
    }

private:
    std::string_view take(std::uint64_t count) {
        if (count > unread_.size()) throw Unreadable("it ends early");
        const std::string_view taken = unread_.substr(0, count);
        unread_.remove_prefix(count);
        return taken;
    }

    std::uint64_t number() {
        std::uint64_t value = 0;
        for (int shift = 0; const unsigned char byte : take(8)) {
            value |= std::uint64_t{byte} << shift;
            shift += 8;
        }
        return value;
    }

    bool flag() { return number() != 0; }
    std::string text() { return std::string(take(number())); }

    json binary() {
        const std::string_view bytes = take(number());
        return json::binary({bytes.begin(), bytes.end()});
    }

    const char* one_of(std::span<const char* const> names) {
        const std::uint64_t place = number();
        if (place >= names.size()) throw Unreadable("it has a kind that release 0.1 did not have");
        return names[place];
    }

    template <typename Read>
    json list(Read read) {
        json items = json::array();
        for (std::uint64_t count = number(); count > 0; --count) {
            if constexpr (std::is_member_function_pointer_v<Read>) {
                items.push_back(std::invoke(read, this));
            } else {
                items.push_back(read());
            }
        }
        return items;
    }

    json numbers() { return list(&Reader::number); }
    json optional_number() { return flag() ? json(number()) : json(); }

    /// The graph is dropped. All that the runtime needs of a node is whether the host computes it.
    bool node_is_host() {
        number();   // kind
        number();   // element type
        number();   // rank
        numbers();  // operands
        numbers();  // attributes
        text();     // operation
        number();   // math mode
        const bool is_host = flag();
        number();  // site
        text();    // message
        return is_host;
    }

    json segment() {
        const json is_host = list(&Reader::node_is_host);
        const auto output = [&] {
            const std::uint64_t slot = number();
            if (is_host.at(number()) == false) filled_by_device_.push_back(slot);
            return slot;
        };
        return {{"inputs", list([&] { return json{{"slot", number()}, {"last_use", flag()}}; })},
                {"outputs", list(output)},
                {"moves", json::array()},
                {"next", optional_number()},
                {"condition", optional_number()},
                {"otherwise", number()}};
    }

    json slot() { return {{"dtype", one_of(dtypes)}, {"rank", number()}, {"host", flag()}}; }

    /// Sources count from 1, and 0 is nowhere. Each stands where it is first met.
    json source() {
        const std::uint64_t place = number();
        if (place == sources_.size() + 1)
            sources_.push_back({{"name", text()}, {"text", text()}, {"is_library", flag()}});
        return place == 0 ? json() : json(place - 1);
    }

    json site() {
        return {{"source", source()},
                {"begin", number()},
                {"end", number()},
                {"call", number()},
                {"definition", text()}};
    }

    json program() {
        json program{{"segments", list(&Reader::segment)},
                     {"slots", list(&Reader::slot)},
                     {"arguments", numbers()},
                     {"results", numbers()},
                     {"sites", list(&Reader::site)},
                     {"sources", sources_},
                     {"reads_back", false}};
        for (const std::uint64_t slot : filled_by_device_) {
            if (program["slots"].at(slot)["host"] == true) program["reads_back"] = true;
        }
        return program;
    }

    json pin() { return {{"argument", number()}, {"dtype", one_of(dtypes)}, {"bits", number()}}; }

    json expr() {
        return {{"kind", one_of(expr_kinds)},
                {"op", text()},
                {"dtype", one_of(dtypes)},
                {"arity", number()},
                {"operands", {number(), number(), number()}},
                {"bits", number()}};
    }

    json buffer() {
        // Here even a byte is a number.
        const auto contents = [&] {
            return json::binary(numbers().get<std::vector<std::uint8_t>>());
        };
        json buffer{{"kind", one_of(buffer_kinds)}, {"dtype", one_of(dtypes)},
                    {"elements", number()},         {"input", number()},
                    {"contents", contents()},       {"site", number()},
                    {"may_replace", numbers()}};
        // One that stands for a copy in shared memory takes no part in a run.
        if (const json copied = optional_number(); !copied.is_null()) buffer["kind"] = "allocated";
        return buffer;
    }

    json launch(const json& buffers) {
        json transfers = json::array();
        const auto argument = [&] {
            json argument{{"kind", one_of(argument_kinds)}, {"id", number()}};
            const char* const dtype = one_of(dtypes);
            argument["written"] = flag();
            if (argument["kind"] == "buffer") {
                const json& buffer = buffers.at(argument["id"].get<std::size_t>());
                transfers.push_back({{"elements", buffer["elements"]}, {"dtype", dtype}});
            }
            return argument;
        };
        json launch{{"arguments", list(argument)}, {"blocks", number()}, {"threads", number()},
                    {"indirect", flag()},          {"sites", numbers()}, {"layout", text()},
                    {"transfers", transfers},      {"shared_bytes", 0}};
        text();  // why its results are stored
        return launch;
    }

    json step(const json& buffers) {
        const std::string kind = one_of(step_kinds);
        json step = kind == "launch" ? launch(buffers) : json{{"buffer", number()}};
        if (kind == "fill") step["value"] = optional_number();
        step["kind"] = kind;
        return step;
    }

    json result() {
        return {{"buffer", optional_number()}, {"scalar", number()}, {"shape", numbers()}};
    }

    json fault_site() {
        return {{"kind", one_of(fault_kinds)}, {"site", number()}, {"text", text()}};
    }

    json stored_plan() {
        json plan{{"exprs", list(&Reader::expr)},
                  {"guards", numbers()},
                  {"live", numbers()},
                  {"buffers", list(&Reader::buffer)}};
        plan["steps"] = list([&] { return step(plan.at("buffers")); });
        plan["results"] = list(&Reader::result);
        plan["fault_sites"] = list(&Reader::fault_site);
        plan["kernels"] = list([&] { return json{{"cubin", binary()}, {"ptx", binary()}}; });
        return plan;
    }

    std::string_view unread_;
    json sources_ = json::array();
    std::vector<std::uint64_t> filled_by_device_;  ///< slots
};

}  // namespace

json migrate_format_1(std::string_view bytes) { return Reader(bytes).call(); }

}  // namespace gk::executable
