#include "compiler/check/joins.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "compiler/check/lists.hpp"
#include "compiler/check/statements.hpp"
#include "compiler/check/types.hpp"

namespace gk::check {
namespace {

Value common_array_form(Context& cx, const Array& a, const Array& b) {
    // There a name has the type of the path that was taken, so none may be promoted.
    if (cx.top_level_loop != nullptr && cx.at_top_level() && !is_one_type(a.type, b.type))
        return Unreadable{ErrorKind::type, "has a type for each path"};
    if (a.rank != b.rank) {
        return Unreadable{
            ErrorKind::rank,
            fmt::format("has rank {} on one path and rank {} on another", a.rank, b.rank),
            "ranks must agree where paths join: use zeros_like, full or broadcast_to"};
    }
    Array form{.rank = a.rank, .host = a.host && b.host};
    try {
        form.type = promote(cx, a.type, b.type);
    } catch (const dsl::ScriptError& error) {
        return Unreadable{error.kind(),
                          "has no one type where paths join: " + error.diagnostic().message,
                          error.diagnostic().hint};
    }
    if (form.rank > 0) form.type = settled_type(cx, form.type);
    return form;
}

/// Joins the values that the paths bring, one from each.
class Joiner {
public:
    Joiner(Context& cx, ir::BlockId start, std::vector<const Path*> paths)
        : cx_(cx), paths_(std::move(paths)) {
        if (cx.in_fn()) return;
        std::vector<ir::BlockId> ends;
        for (const Path* path : paths_) ends.push_back(path->block);
        cx.graph.join(start, ends);
    }

    Value join(const std::vector<Value>& values) {
        if (values.size() == 1 || std::ranges::all_of(values, [&](const Value& value) {
                return identical(value, values[0]);
            })) {
            return values[0];
        }
        if (std::optional<Value> list = join_lists(values)) return *list;
        Value form = values[0];
        for (const Value& value : values) form = common_form(cx_, form, value);
        if (form.as<Unreadable>() != nullptr) return form;

        std::vector<std::vector<Array>> arrays;
        for (std::size_t path = 0; path < paths_.size(); ++path) {
            const Setting<ir::BlockId> on_path(cx_.graph.block,
                                               cx_.in_fn() ? cx_.graph.block : paths_[path]->block);
            arrays.push_back(conform(cx_, values[path], form));
        }
        std::size_t next = 0;
        return map_arrays(form, [&](const Array& leaf) {
            Nodes nodes;
            for (const std::vector<Array>& of_path : arrays) nodes.push_back(of_path[next].node);
            ++next;
            return cx_.array(merge(nodes), leaf.type);
        });
    }

private:
    /// Lists of sizes join element by element, so that they can still serve as shapes.
    std::optional<Value> join_lists(const std::vector<Value>& values) {
        std::vector<Value> tuples;
        for (const Value& value : values) {
            const auto* list = value.as<Array>();
            if (cx_.in_fn() || list == nullptr || list->rank != 1 ||
                !is_integer(list->type.dtype) || !is_host_list(cx_, *list) ||
                list->elements->items.size() > ir::max_rank ||
                list->elements->shape != values[0].as<Array>()->elements->shape) {
                return std::nullopt;
            }
            tuples.emplace_back(Tuple{unpack(cx_, value)});
        }
        Value joined = join(tuples);
        if (joined.as<Tuple>() == nullptr) return joined;
        std::vector<Array> items;
        for (const Value& item : joined.as<Tuple>()->items) items.push_back(*item.as<Array>());
        return stack(cx_, items);
    }

    NodeId merge(const Nodes& nodes) {
        ir::GraphBuilder& g = cx_.graph;
        if (std::ranges::count(nodes, nodes[0]) == std::ssize(nodes)) return nodes[0];
        if (cx_.in_fn()) {
            NodeId chosen = nodes.back();
            for (std::size_t i = nodes.size() - 1; i-- > 0;) {
                if (nodes[i] != chosen) chosen = g.select(paths_[i]->reached, nodes[i], chosen);
            }
            return chosen;
        }
        const bool host = std::ranges::all_of(nodes, [&](NodeId node) { return g[node].host; });
        const ir::SlotId slot = g.new_slot({g.dtype(nodes[0]), g.rank(nodes[0]), host});
        for (std::size_t i = 0; i < nodes.size(); ++i) {
            g.program.blocks[paths_[i]->block].assignments.push_back({slot, nodes[i]});
        }
        return g.input(slot);
    }

    Context& cx_;
    std::vector<const Path*> paths_;
};

}  // namespace

Path current_path(const Context& cx) {
    Path path = cx.frame->path;
    path.block = cx.graph.block;
    return path;
}

void resume(Context& cx, Path path) {
    if (!cx.in_fn()) cx.graph.block = path.block;
    cx.guard = cx.graph.both(cx.frame->outer_guard, path.reached);
    cx.frame->path = std::move(path);
}

std::pair<Path, Path> fork(Context& cx, NodeId condition) {
    ir::GraphBuilder& g = cx.graph;
    Path yes = current_path(cx);
    Path no = yes;
    if (cx.in_fn()) {
        yes.reached = g.both(yes.reached, condition);
        no.reached = g.both(no.reached, g.negation(condition));
    } else {
        std::tie(yes.block, no.block) = g.branch(condition);
    }
    return {std::move(yes), std::move(no)};
}

bool join(Context& cx, ir::BlockId start, std::vector<Path> paths) {
    if (paths.empty()) return false;
    if (paths.size() == 1) {
        if (!cx.in_fn()) cx.graph.join(start, std::array{paths[0].block});
        paths[0].block = cx.graph.block;
        resume(cx, std::move(paths[0]));
        return true;
    }
    std::vector<const Path*> incoming;
    std::set<std::string> names;
    Path joined{.reached = cx.graph.boolean(!cx.in_fn())};
    for (const Path& path : paths) {
        incoming.push_back(&path);
        for (const auto& variable : path.variables) names.insert(variable.first);
        if (cx.in_fn()) joined.reached = cx.graph.either(joined.reached, path.reached);
    }
    Joiner joiner(cx, start, incoming);
    for (const std::string& name : names) {
        std::vector<Value> values;
        for (const Path& path : paths) {
            if (const auto found = path.variables.find(name); found != path.variables.end())
                values.push_back(found->second);
        }
        joined.variables[name] =
            values.size() == paths.size()
                ? joiner.join(values)
                : Unreadable{ErrorKind::name, "is not assigned on every path that leads here",
                             "give it a value before the 'if' or the loop"};
    }
    joined.block = cx.graph.block;
    resume(cx, std::move(joined));
    // A gradient needs a mark of the joined value too.
    for (const std::string& name : cx.frame->differentiated) {
        const auto found = cx.frame->path.variables.find(name);
        if (found == cx.frame->path.variables.end()) continue;
        found->second = map_arrays(found->second, [&](const Array& x) {
            return cx.graph[x.node].kind == ir::NodeKind::mark ? x
                                                               : *as_bound(cx, name, x).as<Array>();
        });
    }
    return true;
}

Value join_returns(Context& cx, ir::BlockId start, const std::vector<Returned>& returns) {
    std::vector<const Path*> paths;
    std::vector<Value> values;
    for (const Returned& returned : returns) {
        paths.push_back(&returned.path);
        values.push_back(returned.value);
    }
    Value result = Joiner(cx, start, paths).join(values);
    if (const auto* problem = result.as<Unreadable>()) {
        cx.fail(problem->kind, "the result " + problem->reason, problem->hint);
    }
    return result;
}

Value common_form(Context& cx, const Value& a, const Value& b) {
    if (a.as<Unreadable>() != nullptr) return a;
    if (b.as<Unreadable>() != nullptr) return b;
    if (a.as<Array>() != nullptr && b.as<Array>() != nullptr) {
        return common_array_form(cx, *a.as<Array>(), *b.as<Array>());
    }
    const auto* first = a.as<Tuple>();
    const auto* second = b.as<Tuple>();
    if (first != nullptr && second != nullptr && first->lines_up_with(*second)) {
        Tuple form{.names = first->names};
        for (std::size_t i = 0; i < first->items.size(); ++i) {
            form.items.push_back(common_form(cx, first->items[i], second->items[i]));
            if (form.items.back().as<Unreadable>() != nullptr) return form.items.back();
        }
        return form;
    }
    if (identical(a, b)) return a;
    if (a.index() == b.index() && first == nullptr) {
        return Unreadable{ErrorKind::type,
                          fmt::format("is {} that differs between paths", to_string(a)),
                          "only numbers and arrays can be chosen at run time"};
    }
    return Unreadable{ErrorKind::type, fmt::format("is {} on one path and {} on another",
                                                   to_string(a), to_string(b))};
}

std::vector<Array> conform(Context& cx, const Value& value, const Value& form) {
    std::vector<Array> given;
    map_arrays(value, [&](const Array& x) { return given.emplace_back(x); });
    std::size_t next = 0;
    map_arrays(form, [&](const Array& leaf) {
        Array& x = given[next++];
        if (x.defined) {
            cx.require(*x.defined, ErrorKind::rank,
                       "a scalar becomes an array in a loop that had no pass; start it as an "
                       "array, with zeros_like");
        }
        return x = convert(cx, x, leaf.type, leaf.type.untyped ? Fit::wrap : Fit::check);
    });
    given.resize(next);
    return given;
}

}  // namespace gk::check
