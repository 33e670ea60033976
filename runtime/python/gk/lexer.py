"""A Pygments lexer. Pygments finds it by the name `gk` once this package is installed."""

from pygments.lexer import RegexLexer, bygroups, include, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

__all__ = ["GkLexer"]

_NAME = r"[^\W\d]\w*"


def _string(quote: str, has_fields: bool) -> list[tuple[object, ...]]:
    fields: list[tuple[object, ...]] = [
        (r"\{\{|\}\}", String.Escape),
        (r"\{", String.Interpol, "field"),
    ]
    return [
        *(fields if has_fields else []),
        (r"\\.", String.Escape),
        (f"{quote}|$", String, "#pop"),
        (rf"[^\\{{}}\n{quote}]+|.", String),
    ]


class GkLexer(RegexLexer):  # type: ignore[misc]
    name = "gk"
    aliases = ["gk"]
    filenames = ["*.gk"]
    mimetypes = ["text/x-gk"]

    tokens = {
        "root": [
            (r"\s+", Whitespace),
            (r"#.*", Comment.Single),
            (r"@math\b(?=\((default|exact|fast)\))", Name.Decorator),
            (rf"(kernel|fn)([ \t]+)({_NAME})", bygroups(Keyword, Whitespace, Name.Function)),
            (words(("kernel", "fn", "param", "import", "as", "return"), suffix=r"\b"), Keyword),
            (words(("for", "in", "while", "break", "continue"), suffix=r"\b"), Keyword),
            (r"[{};]", Punctuation),
            include("expression"),
        ],
        "expression": [
            (r"[ \t]+", Whitespace),
            (r"(if|else)\b", Keyword),
            (r"(and|or|not)\b", Operator.Word),
            (r"(true|false|None|pi|inf|nan)\b", Keyword.Constant),
            (r"(bool|[iu](8|16|32|64)|b?f16|f32|f64|c64|c128|f8e4m3|f8e5m2)\b", Keyword.Type),
            (r'f"', String, "double with fields"),
            (r"f'", String, "single with fields"),
            (r'"', String, "double"),
            (r"'", String, "single"),
            (r"0[xX][\da-fA-F_]+", Number.Hex),
            (r"\d[\d_]*(?![\w.])", Number.Integer),
            (r"(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][-+]?\d+)?j?", Number.Float),
            (rf"{_NAME}(?=[ \t]*\()", Name.Function),
            (_NAME, Name),
            (r"[-+*/%@&|^~<>=!]+", Operator),
            (r"[][(),:.]", Punctuation),
        ],
        "field": [
            (r"(:[^][}\n]*)?\}|$", String.Interpol, "#pop"),
            include("expression"),
        ],
        "double": _string('"', has_fields=False),
        "single": _string("'", has_fields=False),
        "double with fields": _string('"', has_fields=True),
        "single with fields": _string("'", has_fields=True),
    }
