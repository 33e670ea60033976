// The grammar. Every rule commits as soon as it is recognised, so no text is read more than twice.
#include <tao/pegtl.hpp>
#include <tao/pegtl/contrib/analyze.hpp>

#include "dsl/parser.hpp"
#include "dsl/syntax_error.hpp"
#include "dsl/syntax_tree.hpp"

namespace gk::dsl::syntax {
namespace {

using namespace tao::pegtl;

struct Progress {
    SourcePtr source;
    const StopSignal& stop;
    Tree tree;
    std::vector<Span> comments;
    int depth = 0;
    int brackets = 0;

    [[nodiscard]] std::uint32_t offset(const char* at) const {
        return static_cast<std::uint32_t>(at - source->text().data());
    }
};

// Rules that `Builder` gives a meaning to.

template <Kind K, typename... Rules>
struct node : seq<Rules...> {
    static constexpr Kind kind = K;
};

template <Expected E>
struct refuse : any {
    static constexpr Expected expected = E;
};

/// Counts toward `max_nesting`. Inside brackets, a newline is a space.
template <bool Bracket, typename... Rules>
struct nested : seq<Rules...> {
    static constexpr int brackets = Bracket ? 1 : 0;
};

struct bracketed_newline : one<'\n'> {};
struct comment : seq<one<'#'>, star<not_one<'\n'>>> {};

template <typename Rule>
struct Builder : normal<Rule> {
    template <apply_mode A, rewind_mode M, template <typename...> class Action,
              template <typename...> class Control, typename Input>
    static bool match(Input& in, Progress& progress) {
        const std::uint32_t begin = progress.offset(in.current());
        const std::size_t mark = progress.tree.size();
        if constexpr (requires { Rule::expected; }) reject(progress.source, begin, Rule::expected);
        if (std::is_same_v<Rule, bracketed_newline> && progress.brackets == 0) return false;
        if constexpr (requires { Rule::brackets; }) {
            if (++progress.depth > max_nesting) {
                reject(progress.source, begin, Expected::less_nesting);
            }
            progress.brackets += Rule::brackets;
        }
        const bool matched = normal<Rule>::template match<A, M, Action, Control>(in, progress);
        if constexpr (requires { Rule::brackets; }) {
            --progress.depth;
            progress.brackets -= Rule::brackets;
        }
        if (!matched) {
            if (progress.tree.size() > mark) progress.tree.resize(mark);
        } else if constexpr (std::is_same_v<Rule, comment>) {
            // Looking ahead passes the same comment many times.
            if (progress.comments.empty() || progress.comments.back().begin < begin)
                progress.comments.push_back(
                    {progress.source, begin, progress.offset(in.current())});
        } else if constexpr (A == apply_mode::action && requires { Rule::kind; }) {
            if constexpr (Rule::kind == Kind::expression) progress.stop.throw_if_stopped();
            progress.tree.push_back({Rule::kind, begin, progress.offset(in.current()),
                                     static_cast<std::uint32_t>(progress.tree.size() - mark)});
        }
        return matched;
    }
};

template <Expected E, typename... Rules>
using expect = sor<seq<Rules...>, refuse<E>>;

// clang-format off

// Text

struct gap : star<sor<blank, comment, bracketed_newline>> {};
struct open_gap : star<sor<space, comment>> {};
struct comma : seq<gap, one<','>, open_gap> {};

/// Beyond ASCII, the blocks of Unicode that hold letters and not spaces, punctuation or symbols.
struct letter : sor<identifier_first,
                    utf8::ranges<0xB5, 0xB5, 0xC0, 0xD6, 0xD8, 0xF6, 0xF8, 0x1FFF, 0x2071, 0x209C,
                                 0x2100, 0x214F, 0x2C00, 0x2DFF, 0x3040, 0xD7FF, 0x10000, 0x1D7FF,
                                 0x20000, 0x3FFFF>> {};
struct word_end : not_at<sor<letter, digit>> {};
#define GK_WORD(text) seq<TAO_PEGTL_STRING(text), word_end>

struct reserved : sor<GK_WORD("kernel"), GK_WORD("fn"), GK_WORD("return"), GK_WORD("if"),
                      GK_WORD("else"), GK_WORD("for"), GK_WORD("in"), GK_WORD("while"),
                      GK_WORD("break"), GK_WORD("continue"), GK_WORD("and"), GK_WORD("or"),
                      GK_WORD("not"), GK_WORD("true"), GK_WORD("false"), GK_WORD("None"),
                      GK_WORD("import"), GK_WORD("as"), GK_WORD("param")> {};
struct name : node<Kind::name, not_at<reserved>, letter, star<sor<letter, digit>>> {};

/// Takes in whatever clings to the digits, for the conversion to judge.
struct digits : star<sor<seq<one<'e', 'E'>, one<'+', '-'>>, identifier_other>> {};
struct number : node<Kind::number, sor<seq<one<'0'>, one<'x', 'X'>, star<identifier_other>>,
                                       seq<digit, digits, opt<one<'.'>, digits>>,
                                       seq<one<'.'>, digit, digits>>> {};

template <char Quote>
struct quoted : seq<one<Quote>, star<sor<seq<one<'\\'>, not_one<'\n'>>, not_one<Quote, '\n'>>>,
                    expect<Expected::close_quote, one<Quote>>> {};
struct text : node<Kind::string, sor<quoted<'"'>, quoted<'\''>>> {};

// Expressions

struct expression;
struct required : expect<Expected::expression, expression> {};
struct single_equals : seq<one<'='>, not_at<one<'='>>> {};

template <typename Item>
struct items : opt<Item, star<comma, Item>, opt<node<Kind::comma, comma>>> {};
template <typename... Rules>
struct round : seq<one<'('>, nested<true, gap, Rules..., gap, expect<Expected::close_round, one<')'>>>> {};
template <typename... Rules>
struct square : seq<one<'['>, nested<true, gap, Rules..., gap, expect<Expected::close_square, one<']'>>>> {};

struct argument : sor<node<Kind::named_argument, name, gap, single_equals, gap, required>, expression> {};
struct call : node<Kind::call, name, gap, round<items<argument>>> {};

template <char Quote>
struct field;
template <char Quote, typename... Others>
struct format_text : node<Kind::format_text,
                          plus<sor<Others..., seq<one<'\\'>, not_one<'\n'>>, not_one<Quote, '\n', '{', '}'>>>> {};
template <char Quote>
struct format_spec : node<Kind::format_string, star<sor<format_text<Quote>, field<Quote>>>> {};
template <char Quote>
struct field : node<Kind::field, one<'{'>, nested<false, gap, required, gap, opt<one<':'>, format_spec<Quote>>,
                                                  expect<Expected::close_field, one<'}'>>>> {};
template <char Quote>
struct formatted : seq<one<Quote>, star<sor<format_text<Quote, two<'{'>, two<'}'>>, field<Quote>>>,
                       expect<Expected::close_quote, one<Quote>>> {};
struct format_string : node<Kind::format_string, one<'f'>, sor<formatted<'"'>, formatted<'\''>>> {};

struct item_name : seq<sor<name, text>, open_gap, single_equals> {};
struct named_item : node<Kind::named_argument, item_name, gap, required> {};
struct record : node<Kind::record, at<one<'('>, open_gap, item_name>,
                     round<items<sor<named_item, seq<not_at<one<')'>>, refuse<Expected::item_name>>>>>> {};
/// Any word will do. One that is called is left for the error, which knows what was meant.
struct member : node<Kind::member, one<'.'>, letter, star<sor<letter, digit>>, not_at<one<'('>>> {};

struct colon : seq<gap, node<Kind::colon, one<':'>>, gap, opt<expression>> {};
struct dots : node<Kind::ellipsis, three<'.'>> {};
struct subscript : sor<dots, node<Kind::slice, sor<expression, colon>, star<colon>>> {};
struct subscripts : node<Kind::subscripts, square<expect<Expected::expression, subscript>,
                                                  star<comma, subscript>, opt<comma>>> {};

struct primary : sor<number, text, format_string, call, name,
                     node<Kind::true_literal, GK_WORD("true")>,
                     node<Kind::false_literal, GK_WORD("false")>,
                     node<Kind::none_literal, GK_WORD("None")>,
                     node<Kind::list, square<items<expression>>>,
                     record,
                     node<Kind::bracketed, round<items<expression>>>> {};
struct indexed : seq<primary, star<sor<member, seq<gap, subscripts>>>> {};

struct prefix : node<Kind::prefix, sor<one<'-', '+', '~'>, GK_WORD("not")>> {};
struct operand : sor<indexed, seq<plus<prefix, gap>, expect<Expected::expression, indexed>>> {};
struct arithmetic : sor<two<'*'>, two<'/'>, two<'<'>, two<'>'>, one<'+', '-', '*', '/', '%', '@', '^'>,
                        seq<one<'&'>, not_at<one<'&'>>>, seq<one<'|'>, not_at<one<'|'>>>> {};
struct comparison : sor<seq<one<'=', '!', '<', '>'>, one<'='>>, one<'<', '>'>> {};
struct infix : node<Kind::infix, not_at<arithmetic, one<'='>>,
                    sor<arithmetic, comparison, GK_WORD("and"), GK_WORD("or")>> {};
/// A flat list, which the conversion folds by precedence.
struct operators : node<Kind::operators, operand,
                        star<gap, infix, open_gap, expect<Expected::expression, operand>>> {};
struct choice : seq<gap, GK_WORD("if"), open_gap, expect<Expected::expression, operators>, open_gap,
                    expect<Expected::else_branch, GK_WORD("else")>, open_gap, nested<false, required>> {};
struct expression : node<Kind::expression, operators, opt<choice>> {};
struct expressions : node<Kind::expressions, expression, star<comma, required>> {};

// Statements

struct statements;
struct block : seq<open_gap, expect<Expected::block, node<Kind::block, one<'{'>,
                   nested<false, statements, expect<Expected::statement, one<'}'>>>>>> {};

struct assign_operator : node<Kind::assign_operator, opt<arithmetic>, single_equals> {};
struct simple : node<Kind::simple, expressions,
                     opt<gap, assign_operator, open_gap, expect<Expected::expression, expressions>>> {};
struct branch : seq<GK_WORD("if"), gap, required, block> {};
struct else_word : seq<open_gap, GK_WORD("else"), open_gap> {};
struct if_statement : node<Kind::if_statement, branch, star<else_word, branch>, opt<else_word, block>> {};
struct for_statement : node<Kind::for_statement, GK_WORD("for"), gap, expect<Expected::name, name>, gap,
                            expect<Expected::in, GK_WORD("in")>, gap, required, block> {};
struct while_statement : node<Kind::while_statement, GK_WORD("while"), gap, required, block> {};
struct return_statement : node<Kind::return_statement, GK_WORD("return"), gap,
                               expect<Expected::expression, expressions>> {};
struct param : node<Kind::param, GK_WORD("param"), gap, expect<Expected::name, name>, gap,
                    expect<Expected::equals, single_equals>, open_gap, required> {};
struct import : node<Kind::import, GK_WORD("import"), gap, expect<Expected::path, text>> {};

// Definitions

struct shape : node<Kind::shape, square<items<sor<dots, name, number>>>> {};
struct annotation : node<Kind::annotation, name, opt<gap, shape>> {};
struct parameter : sor<node<Kind::star, one<'*'>>,
                       node<Kind::parameter, name, opt<gap, one<':'>, gap, expect<Expected::type, annotation>>,
                            opt<gap, single_equals, gap, required>>> {};
struct result : seq<open_gap, string<'-', '>'>, open_gap,
                    expect<Expected::type, sor<node<Kind::result_tuple, round<items<annotation>>>,
                                               node<Kind::result, annotation>>>> {};
struct signature : node<Kind::signature, sor<GK_WORD("kernel"), GK_WORD("fn")>, gap,
                        expect<Expected::name, name>, gap,
                        expect<Expected::open_round, round<items<parameter>>>, opt<result>> {};
struct math : node<Kind::math, one<'@'>, expect<Expected::name, name>,
                   expect<Expected::open_round, round<expect<Expected::name, name>>>> {};
struct definition : node<Kind::definition,
                         sor<signature, seq<math, open_gap, expect<Expected::definition, signature>>>,
                         block> {};

struct statement_end : seq<gap, expect<Expected::statement_end, at<sor<one<'\n', ';', '}'>, eof>>>> {};
struct statement : sor<if_statement, for_statement, while_statement, definition,
                       seq<sor<node<Kind::break_statement, GK_WORD("break")>,
                               node<Kind::continue_statement, GK_WORD("continue")>,
                               return_statement, param, import, simple>,
                           statement_end>> {};
struct separators : star<sor<space, comment, one<';'>>> {};
struct statements : seq<separators, star<statement, separators>> {};
struct script : node<Kind::script, statements, expect<Expected::statement, eof>> {};

// clang-format on

using Input = memory_input<tracking_mode::lazy>;

void require_utf8(const Span& part) {
    Input in(part.text(), "");
    if (tao::pegtl::parse<seq<star<utf8::not_one<0>>>>(in) && in.empty()) return;
    const auto offset = static_cast<std::uint32_t>(in.current() - part.source->text().data());
    fail(ErrorKind::syntax, {part.source, offset, offset}, "the text is not UTF-8",
         "save the file with the encoding UTF-8");
}

}  // namespace

Recognised recognise(const Span& part, const StopSignal& stop) {
    require_utf8(part);
    Progress progress{part.source, stop};
    Input in(part.text(), "");
    tao::pegtl::parse<script, nothing, Builder>(in, progress);
    return {std::move(progress.tree), std::move(progress.comments)};
}

std::size_t grammar_cycles() { return analyze<script>(); }

}  // namespace gk::dsl::syntax
