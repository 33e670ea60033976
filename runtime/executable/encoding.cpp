// Format 2 of a stored call is a CBOR document. Each field is tagged with its name, and each choice
// is stored as its name, so the structs and enumerations may be rearranged at will.
//
// The names in quotes here, and those of element types and operations, are the format. A change to
// what they mean needs a new format, and a migration from this one beside format_1.cpp.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <type_traits>
#include <utility>

#include "runtime/executable/cached_plan.hpp"
#include "runtime/executable/format_1.hpp"
#include "runtime/executable/stored_call.hpp"

namespace gk::executable {
namespace {

using nlohmann::json;

template <typename Choice>
using Names = std::vector<std::pair<Choice, std::string_view>>;

Names<ir::DType> names(ir::DType /*of*/) {
    Names<ir::DType> all;
    for (const ir::DTypeTraits& each : ir::dtype_traits) all.emplace_back(each.dtype, each.name);
    return all;
}

Names<ir::Op> names(ir::Op /*of*/) {
    Names<ir::Op> all;
    for (const ir::OpInfo& each : ir::all_ops()) all.emplace_back(each.op, each.name);
    return all;
}

Names<ir::Expr::Kind> names(ir::Expr::Kind /*of*/) {
    using enum ir::Expr::Kind;
    return {{constant, "constant"}, {size, "size"},     {stride, "stride"},
            {address, "address"},   {scalar, "scalar"}, {expiring, "expiring"},
            {apply, "apply"}};
}

Names<Buffer::Kind> names(Buffer::Kind /*of*/) {
    using enum Buffer::Kind;
    return {{input, "input"}, {table, "table"}, {allocated, "allocated"}};
}

Names<Argument::Kind> names(Argument::Kind /*of*/) {
    using enum Argument::Kind;
    return {{scalar, "scalar"},       {buffer, "buffer"},
            {counters, "counters"},   {fault_record, "fault_record"},
            {fault_tag, "fault_tag"}, {first_block, "first_block"}};
}

Names<FaultSite::Kind> names(FaultSite::Kind /*of*/) {
    using enum FaultSite::Kind;
    return {{index, "index"}, {assertion, "assertion"}, {loop, "loop"}};
}

Names<ir::FourierKind> names(ir::FourierKind /*of*/) {
    using enum ir::FourierKind;
    return {
        {forward, "forward"}, {inverse, "inverse"}, {from_real, "from_real"}, {to_real, "to_real"}};
}

const char* name_of(const Allocate& /*step*/) { return "allocate"; }
const char* name_of(const Release& /*step*/) { return "release"; }
const char* name_of(const Fill& /*step*/) { return "fill"; }
const char* name_of(const Fourier& /*step*/) { return "fourier"; }
const char* name_of(const Launch& /*step*/) { return "launch"; }

/// Carries values into a document or out of one, so that one list of a struct's fields serves both
/// directions. An absent optional value is null.
class Archive {
public:
    Archive(json& document, bool reads) : reads_(reads), object_(&document) {}

    void fields(StoredCall& x) {
        field("gk_version", x.gk_version);
        field("cuda_version", x.cuda_version);
        field("program", x.program);
        field("returns_tuple", x.returns_tuple);
        field("pins", x.pins);
        field("plans", x.plans);
    }

    /// Its tape and its sources stand beside the document.
    void fields(CachedPlan& x) { fields_after_tape(x.plan); }

private:
    /// Sites share their sources, so the document lists those once.
    struct Source {
        std::string name;
        std::string text;
        bool is_library = false;
    };

    void fields(StoredCall::Pin& x) {
        field("argument", x.argument);
        field("dtype", x.value.dtype);
        field("bits", x.value.bits);
    }

    void fields(Program& x) {
        field("segments", x.segments);
        field("slots", x.slots);
        field("arguments", x.arguments);
        field("results", x.results);
        field("reads_back", x.reads_back);
        std::vector<Source> sources;
        for (const ir::Site& site : x.sites) {
            const dsl::SourcePtr& source = site.span.source;
            if (!source || std::ranges::count(sources_, source) > 0) continue;
            sources_.push_back(source);
            sources.push_back({source->name(), source->text(), source->is_library()});
        }
        field("sources", sources);
        for (std::size_t i = 0; reads_ && i < sources.size(); ++i)
            sources_.push_back(
                dsl::make_source(sources[i].name, sources[i].text, sources[i].is_library));
        field("sites", x.sites);
    }

    void fields(Segment& x) {
        field("inputs", x.inputs);
        field("outputs", x.outputs);
        field("moves", x.moves);
        field("next", x.next);
        field("condition", x.condition);
        field("otherwise", x.otherwise);
    }

    void fields(Segment::Input& x) {
        field("slot", x.slot);
        field("last_use", x.last_use);
    }

    void fields(Segment::Move& x) {
        field("from", x.from);
        field("to", x.to);
    }

    void fields(Slot& x) {
        field("dtype", x.dtype);
        field("rank", x.rank);
        field("host", x.host);
    }

    void fields(Source& x) {
        field("name", x.name);
        field("text", x.text);
        field("is_library", x.is_library);
    }

    void fields(ir::Site& x) {
        std::optional<std::size_t> source;
        if (x.span.source) source = std::ranges::find(sources_, x.span.source) - sources_.begin();
        field("source", source);
        if (source) x.span.source = sources_.at(*source);
        field("begin", x.span.begin);
        field("end", x.span.end);
        field("call", x.call);
        field("definition", x.definition);
    }

    void fields(StoredPlan& x) {
        field("exprs", x.plan.tape.exprs);
        field("guards", x.plan.tape.guards);
        field("live", x.plan.tape.live);
        fields_after_tape(x.plan);
        field("kernels", x.kernels);
    }

    void fields_after_tape(Plan& x) {
        field("buffers", x.buffers);
        field("steps", x.steps);
        field("results", x.results);
        field("fault_sites", x.fault_sites);
    }

    void fields(ir::Expr& x) {
        field("kind", x.kind);
        field("op", x.op);
        field("dtype", x.dtype);
        field("arity", x.arity);
        field("operands", x.operands);
        field("bits", x.bits);
    }

    void fields(Buffer& x) {
        field("kind", x.kind);
        field("dtype", x.dtype);
        field("elements", x.elements);
        field("input", x.input);
        binary_field("contents", x.contents);
        field("site", x.site);
        field("may_replace", x.may_replace);
    }

    void fields(Step& x) {
        const auto kind_of = [](const Step& step) -> std::string {
            return std::visit([](const auto& each) { return name_of(each); }, step);
        };
        std::string kind = kind_of(x);
        field("kind", kind);
        for (const Step& blank :
             std::to_array<Step>({Allocate{}, Release{}, Fill{}, Fourier{}, Launch{}})) {
            if (reads_ && kind_of(blank) == kind) x = blank;
        }
        if (kind_of(x) != kind) refuse_name(kind);
        std::visit([this](auto& step) { fields(step); }, x);
    }

    void fields(Allocate& x) { field("buffer", x.buffer); }
    void fields(Release& x) { field("buffer", x.buffer); }

    void fields(Fill& x) {
        field("buffer", x.buffer);
        field("value", x.value);
    }

    void fields(Fourier& x) {
        field("transform", x.kind);
        field("source", x.source);
        field("target", x.target);
        field("length", x.length);
        field("rows", x.rows);
        field("site", x.site);
    }

    void fields(Launch& x) {
        field("arguments", x.arguments);
        field("blocks", x.blocks);
        field("threads", x.threads);
        field("shared_bytes", x.shared_bytes);
        field("indirect", x.indirect);
        field("sites", x.sites);
        field("layout", x.layout);
        field("transfers", x.transfers);
    }

    void fields(Argument& x) {
        field("kind", x.kind);
        field("id", x.id);
        field("written", x.written);
    }

    void fields(Transfer& x) {
        field("elements", x.elements);
        field("dtype", x.dtype);
    }

    void fields(Result& x) {
        field("buffer", x.buffer);
        field("scalar", x.scalar);
        field("shape", x.shape);
    }

    void fields(FaultSite& x) {
        field("kind", x.kind);
        field("site", x.site);
        field("text", x.text);
    }

    void fields(StoredKernel& x) {
        binary_field("cubin", x.cubin);
        binary_field("ptx", x.ptx);
    }

    json& place_of(const char* name) { return reads_ ? object_->at(name) : (*object_)[name]; }

    template <typename T>
    void field(const char* name, T& value) {
        carry(place_of(name), value);
    }

    template <typename Bytes>
    void binary_field(const char* name, Bytes& bytes) {
        if (reads_) {
            const json::binary_t& stored = place_of(name).get_binary();
            const auto* first = reinterpret_cast<const Bytes::value_type*>(stored.data());
            bytes.assign(first, first + stored.size());
        } else {
            const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
            place_of(name) = json::binary({first, first + bytes.size()});
        }
    }

    template <typename T>
    void carry(json& place, T& value) {
        if constexpr (std::is_enum_v<T>) {
            carry_choice(place, value);
        } else if constexpr (requires { fields(value); }) {
            json* const outer = std::exchange(object_, &place);
            fields(value);
            object_ = outer;
        } else if (reads_) {
            place.get_to(value);
        } else {
            place = value;
        }
    }

    template <typename T>
    void carry(json& place, std::vector<T>& items) {
        if (!reads_) place = json::array_t(items.size());
        auto& places = place.get_ref<json::array_t&>();
        items.resize(places.size());
        for (std::size_t i = 0; i < items.size(); ++i) carry(places[i], items[i]);
    }

    template <typename T>
    void carry(json& place, std::optional<T>& value) {
        if (reads_ && !place.is_null()) value.emplace();
        if (value) carry(place, *value);
    }

    template <typename Choice>
    void carry_choice(json& place, Choice& choice) const {
        static const Names<Choice> all = names(choice);
        for (const auto& [each, name] : all) {
            if (reads_ ? name != place.get_ref<const std::string&>() : each != choice) continue;
            choice = each;
            place = name;
            return;
        }
        if (reads_) refuse_name(place.get<std::string>());
        throw std::logic_error("the stored format has no name for a part of this plan");
    }

    [[noreturn]] static void refuse_name(std::string_view name) {
        throw Unreadable(fmt::format("it holds the unknown name '{}'", name));
    }

    bool reads_;
    json* object_;  ///< whose fields are being carried
    std::vector<dsl::SourcePtr> sources_;
};

template <typename Whole>
std::string bytes_of(Whole& whole) {
    json document;
    Archive(document, false).fields(whole);
    std::string bytes;
    json::to_cbor(document, bytes);
    return bytes;
}

template <typename Whole>
Whole read(const std::invocable auto& parse) {
    try {
        json document = parse();
        Whole whole;
        Archive(document, true).fields(whole);
        return whole;
    } catch (const json::exception& error) {
        throw Unreadable(error.what());
    }
}

// A CBOR reader takes a byte at a time, so the bulk of a cached plan is copied as it is instead.

template <typename Items>
void append_run(std::string& bytes, const Items& items) {
    static_assert(std::has_unique_object_representations_v<typename Items::value_type>);
    const std::size_t count = items.size();
    bytes.append(reinterpret_cast<const char*>(&count), sizeof count);
    bytes.append(reinterpret_cast<const char*>(items.data()), count * sizeof items[0]);
}

template <typename Items>
void take_run(std::string_view& bytes, Items& items) {
    std::size_t count = 0;
    if (bytes.copy(reinterpret_cast<char*>(&count), sizeof count) < sizeof count ||
        count > (bytes.size() - sizeof count) / sizeof items[0])
        throw Unreadable("it ends too soon");
    bytes.remove_prefix(sizeof count);
    items.resize(count);
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(items.data()), count * sizeof items[0]));
}

}  // namespace

std::string encode(StoredCall call) { return bytes_of(call); }

std::string encode(CachedPlan plan) {
    std::string bytes;
    append_run(bytes, plan.plan.tape.exprs);
    append_run(bytes, plan.plan.tape.guards);
    append_run(bytes, plan.plan.tape.live);
    append_run(bytes, bytes_of(plan));
    for (const std::string& source : plan.sources) append_run(bytes, source);
    return bytes;
}

StoredCall decode(std::string_view bytes, int format) {
    return read<StoredCall>(
        [&] { return format == 1 ? migrate_format_1(bytes) : json::from_cbor(bytes); });
}

CachedPlan decode_cached_plan(std::string_view bytes) {
    ir::Tape tape;
    std::string document;
    take_run(bytes, tape.exprs);
    take_run(bytes, tape.guards);
    take_run(bytes, tape.live);
    take_run(bytes, document);
    auto cached = read<CachedPlan>([&] { return json::from_cbor(document); });
    cached.plan.tape = std::move(tape);
    while (!bytes.empty()) take_run(bytes, cached.sources.emplace_back());
    return cached;
}

}  // namespace gk::executable
