from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from rich.style import Style

from workbench.widgets.editor.document import ExactDocument
from workbench.widgets.editor.syntax import syntax_for

SOURCE = 'def é(x):\n    """日本\n    more"""\n    return x + 1  # done\n'
SPOTS = st.tuples(st.integers(0, 4), st.integers(0, 12))


@settings(max_examples=50)
@given(st.lists(st.tuples(SPOTS, SPOTS, st.text('é"#x \n', max_size=4)), max_size=6))
def test_after_edits_are_undone_the_colours_are_those_of_a_fresh_parse(edits):
    document = ExactDocument(SOURCE, lambda edit, old: syntax.edited(edit, old))
    syntax = syntax_for(Path("a.py"), document.lines)
    fresh, undo = syntax.colours(range(5)), []
    for *spots, text in edits:
        rows = [min(row, document.line_count - 1) for row, _ in spots]
        start, end = sorted(
            (row, min(spot[1], len(document[row]))) for row, spot in zip(rows, spots, strict=True)
        )
        result = document.replace_range(start, end, text)
        undo.append((start, result.end_location, result.replaced_text))
        syntax.catch_up()
    for edit in reversed(undo):
        document.replace_range(*edit)
    syntax.catch_up()
    assert (document.text, syntax.colours(range(5))) == (SOURCE, fresh)


def coloured(name, text, row):
    lines = text.split("\n")
    spans = syntax_for(Path(name), lines).colours(range(row, row + 1))[row]
    return {lines[row][span.start : span.end]: span.style for span in spans}


def test_a_row_inside_a_long_string_is_coloured_as_one():
    assert coloured("a.py", 'x = """\n' + "if\n" * 500 + '"""', 400) == {"if": Style.parse("green")}


def test_a_language_with_no_grammar_is_coloured_too():
    assert coloured("a.ts", "\n" * 300 + "return 1", 300)["return"] == Style.parse("magenta")
