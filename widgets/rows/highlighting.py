"""Source code as coloured text, in the theme's sixteen terminal colours."""

from functools import lru_cache
from pathlib import PurePath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename, get_lexer_by_name
from pygments.token import Token, _TokenType
from pygments.util import ClassNotFound
from rich.style import Style
from rich.text import Text

from workbench.core.plaintext import printable

HIGHLIGHTED_CHARACTERS = 40_000
HIGHLIGHTED_LINE = 2_000

_STYLES = {
    Token.Comment: Style(color="bright_black", italic=True),
    Token.Keyword: Style(color="magenta"),
    Token.Keyword.Constant: Style(color="yellow"),
    Token.Keyword.Type: Style(color="cyan"),
    Token.Operator.Word: Style(color="magenta"),
    Token.Name.Builtin: Style(color="cyan"),
    Token.Name.Class: Style(color="cyan"),
    Token.Name.Decorator: Style(color="yellow"),
    Token.Name.Function: Style(color="blue"),
    Token.Name.Tag: Style(color="blue"),
    Token.Literal.String: Style(color="green"),
    Token.Literal.Number: Style(color="yellow"),
    Token.Generic.Deleted: Style(color="red"),
    Token.Generic.Inserted: Style(color="green"),
    Token.Generic.Heading: Style(bold=True),
    Token.Generic.Subheading: Style(bold=True),
}


@lru_cache(maxsize=256)
def _style(token: _TokenType) -> Style | None:
    return _STYLES.get(token) or (_style(token.parent) if token.parent else None)


@lru_cache(maxsize=128)
def _lexer(language: str, name: str) -> Lexer | None:
    if not language:
        found = find_lexer_class_for_filename(name) if name else None
        return found(stripnl=False) if found else None
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def highlight(code: str, language: str = "", path: str = "") -> list[Text]:
    """One printable text for each line."""
    code = printable(code)
    plain = code.split("\n")
    suffix = PurePath(path).suffix
    lexer = _lexer(language.lower(), f"x{suffix}" if suffix else PurePath(path).name)
    if lexer is None or len(code) > HIGHLIGHTED_CHARACTERS or max(map(len, plain)) > HIGHLIGHTED_LINE:
        return [Text(line) for line in plain]
    lines = [Text()]
    for token, value in lexer.get_tokens(code):
        for number, part in enumerate(value.split("\n")):
            if number:
                lines.append(Text())
            lines[-1].append(part, _style(token))
    return (lines + [Text()] * len(plain))[: len(plain)]
