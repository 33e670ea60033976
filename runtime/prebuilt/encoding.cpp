// Format 1 of a stored call: the fields below in order, numbers as 8 little-endian bytes, and each
// list after its length. Enumerations are stored by number, so they may only grow at their ends;
// operations are stored by name. Any other change needs a new format, and a reader for this one.
#include <algorithm>
#include <cstring>

#include "runtime/io/io.hpp"
#include "runtime/prebuilt/folder.hpp"

namespace gk::prebuilt {
namespace {

auto fields(ir::Scalar& x) { return std::tie(x.dtype, x.bits); }
auto fields(ir::Node& x) {
    return std::tie(x.kind, x.dtype, x.rank, x.operands, x.attributes, x.op, x.math, x.host, x.site,
                    x.text);
}
auto fields(ir::Slot& x) { return std::tie(x.dtype, x.rank, x.host); }
auto fields(ir::Assignment& x) { return std::tie(x.slot, x.value); }
auto fields(ir::Segment::Input& x) { return std::tie(x.slot, x.last_use); }
auto fields(ir::Segment& x) {
    return std::tie(x.graph, x.inputs, x.outputs, x.exit.next, x.exit.condition, x.exit.otherwise);
}
auto fields(ir::Site& x) {
    return std::tie(x.span.source, x.span.begin, x.span.end, x.call, x.definition);
}
auto fields(ir::SegmentedProgram& x) {
    return std::tie(x.segments, x.slots, x.arguments, x.results, x.sites);
}
auto fields(ir::Expr& x) {
    return std::tie(x.kind, x.op, x.dtype, x.arity, x.operands[0], x.operands[1], x.operands[2],
                    x.bits);
}
auto fields(plan::Buffer& x) {
    return std::tie(x.kind, x.dtype, x.elements, x.input, x.contents, x.site, x.may_replace,
                    x.staged_from);
}
auto fields(plan::Argument& x) { return std::tie(x.kind, x.id, x.dtype, x.written); }
auto fields(plan::Allocate& x) { return std::tie(x.buffer); }
auto fields(plan::Release& x) { return std::tie(x.buffer); }
auto fields(plan::Fill& x) { return std::tie(x.buffer, x.value); }
auto fields(plan::Launch& x) {
    return std::tie(x.arguments, x.blocks, x.threads, x.indirect, x.sites, x.layout, x.reason);
}
auto fields(plan::Result& x) { return std::tie(x.buffer, x.scalar, x.shape); }
auto fields(plan::FaultSite& x) { return std::tie(x.kind, x.site, x.text); }
auto fields(plan::Plan& x) {
    return std::tie(x.tape.exprs, x.tape.guards, x.tape.live, x.buffers, x.steps, x.results,
                    x.fault_sites);
}
auto fields(cache::Module& x) { return std::tie(x.binary, x.ptx); }
auto fields(runtime::StoredPlan& x) { return std::tie(x.plan, x.modules); }
auto fields(check::Checked::Pin& x) { return std::tie(x.argument, x.value); }
auto fields(StoredCall& x) { return std::tie(x.program, x.returns_tuple, x.pins, x.plans); }

/// One walk over the fields serves both directions.
class Archive {
public:
    Archive() = default;
    explicit Archive(std::string_view bytes) : reads_(true), unread_(bytes) {}

    std::string written;

    template <typename T>
    void operator()(T& value) {
        if constexpr (std::is_scalar_v<T>) {
            auto number = static_cast<std::uint64_t>(value);
            bytes(&number, sizeof number);
            value = static_cast<T>(number);
        } else {
            std::apply([this](auto&... each) { ((*this)(each), ...); }, fields(value));
        }
    }

    void operator()(std::string& text) {
        text.resize(length(text.size()));
        bytes(text.data(), text.size());
    }

    template <typename T>
    void operator()(std::vector<T>& items) {
        items.resize(length(items.size()));
        for (T& item : items) (*this)(item);
    }

    template <typename T>
    void operator()(std::optional<T>& value) {
        if (length(value ? 1 : 0) > 0) (*this)(value ? *value : value.emplace());
    }

    void operator()(plan::Step& step) {
        const std::array<plan::Step, 4> kinds{plan::Allocate{}, plan::Release{}, plan::Fill{},
                                              plan::Launch{}};
        const std::size_t kind = length(step.index());
        if (reads_) step = kinds.at(kind);
        std::visit(*this, step);
    }

    void operator()(ir::Op& op) {
        std::string name(info(op).name);
        (*this)(name);
        const auto found = std::ranges::find(ir::all_ops(), name, &ir::OpInfo::name);
        if (found == ir::all_ops().end()) throw io::Error("it has an unknown operation");
        op = found->op;
    }

    /// Each source is stored once, where it is first met.
    void operator()(dsl::SourcePtr& source) {
        const std::size_t number = length(std::ranges::find(sources_, source) - sources_.begin());
        if (number == sources_.size()) {
            std::string name = source ? source->name() : "";
            std::string text = source ? source->text() : "";
            bool is_library = source && source->is_library();
            std::apply([this](auto&... each) { ((*this)(each), ...); },
                       std::tie(name, text, is_library));
            sources_.push_back(reads_ ? dsl::make_source(name, text, is_library) : source);
        }
        source = sources_.at(number);
    }

private:
    void bytes(void* data, std::size_t count) {
        if (!reads_) {
            written.append(static_cast<const char*>(data), count);
            return;
        }
        if (count > unread_.size()) throw io::Error("it ends early");
        unread_.remove_prefix(unread_.copy(static_cast<char*>(data), count));
    }

    std::size_t length(std::size_t count) {
        (*this)(count);
        return count;
    }

    bool reads_ = false;
    std::string_view unread_;
    std::vector<dsl::SourcePtr> sources_{nullptr};
};

}  // namespace

std::string encode(const StoredCall& call) {
    Archive archive;
    StoredCall copy = call;
    archive(copy);
    return std::move(archive.written);
}

StoredCall decode(std::string_view bytes) {
    Archive archive(bytes);
    StoredCall call;
    archive(call);
    return call;
}

}  // namespace gk::prebuilt
