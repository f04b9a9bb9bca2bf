import random

import pytest

from workbench.core.views import Location
from workbench.widgets.rows import markdown
from workbench.widgets.rows.lines import row
from workbench.widgets.rows.links import with_links
from workbench.widgets.rows.markdown import markdown_lines

REPLY = """# Cause

It is `List<int>`, see cart.py:4.

| File | Lines |
|---|--:|
| **a.py** | 7 |
| [docs](http://a.test) | 120 |

- one
  ```sh
  make
  ```

```python
total = 1

rate = 2
```
Done."""


def texts(lines):
    return [line.strip.text.rstrip() for line in lines]


def test_a_table_is_aligned_and_code_keeps_its_blank_lines(palette):
    shown = "\n".join(texts(markdown_lines(REPLY, 60, palette)))
    assert "It is List<int>, see cart.py:4." in shown
    assert "a.py                      7\ndocs (http://a.test)    120" in shown
    assert "make" in shown and " total = 1\n\n rate = 2\n\nDone." in shown and "```" not in shown


@pytest.mark.parametrize("step", [1, 7])
def test_a_streamed_reply_ends_up_as_the_whole_one_is_drawn(palette, step):
    drawn = {}
    for end in range(0, len(REPLY), step):
        markdown_lines(REPLY[:end], 40, palette, drawn)
    assert texts(markdown_lines(REPLY, 40, palette, drawn)) == texts(markdown_lines(REPLY, 40, palette))


def nested_list(choose, margin="", depth=0):
    is_numbered = choose.random() < 0.5
    for number in range(1, choose.randint(2, 8)):
        marker = f"{number}. " if is_numbered else "- "
        inner = margin + " " * len(marker)
        yield f"{margin}{marker}item **{number}** " + "word " * choose.randrange(12)
        if choose.random() < 0.15:
            yield from (f"{inner}```", f"{inner}- no item", f"{inner}```")
        if depth == 0 or (depth < 3 and choose.random() < 0.4):
            yield from nested_list(choose, inner, depth + 1)


@pytest.mark.parametrize("seed", range(10))
def test_a_nested_list_is_cut_into_short_pieces_and_looks_the_same(palette, monkeypatch, seed):
    text = "- Findings\n" + "\n".join(nested_list(random.Random(seed), "  "))
    assert max(piece.text.count("\n") for piece in markdown.pieces(text)) < markdown.PIECE_LINES + 3
    cut = texts(markdown_lines(text, 50, palette))
    monkeypatch.setattr(markdown, "PIECE_LINES", 10_000)
    assert cut == texts(markdown_lines(text, 50, palette))


def test_a_very_long_paragraph_is_cut_between_sentences_and_outside_its_marks(palette):
    text = "See `a. B` and **one. Two. Three** here. " * 600
    assert max(len(piece.text) for piece in markdown.pieces(text)) < markdown.PIECE_CHARACTERS + 50
    shown = " ".join(texts(markdown_lines(text, 60, palette)))
    assert shown.split() == text.replace("`", "").replace("*", "").split()


@pytest.mark.parametrize("stray", ["a_name", "2 * 3", "a[0"])
def test_a_mark_that_is_never_closed_does_not_keep_a_paragraph_whole(palette, stray):
    text = f"See {stray} here. " + "Then more follows. " * 600
    assert max(len(piece.text) for piece in markdown.pieces(text)) < 2 * markdown.PIECE_CHARACTERS
    assert " ".join(texts(markdown_lines(text, 60, palette))).split() == text.split()


def test_a_wide_table_wraps_its_long_cells_and_loses_no_word(palette):
    words = [f"word{number}" for number in range(20)]
    lines = markdown_lines(f"| a | b |\n|-|-|\n| 日本語 | {' '.join(words)} |", 30, palette)
    assert max(line.strip.cell_length for line in lines) <= 30
    assert " ".join(texts(lines[2:])).split() == ["日本語", *words]


@pytest.mark.parametrize(
    "text", ["a\x1b[2Jb", "&#27;[2J &#8238;", "|a|\n|-|\n|&#27;[2J|", "```\n\x1b[2J\n```"]
)
def test_no_control_character_is_drawn(palette, text):
    assert "".join(texts(markdown_lines(text, 40, palette))).isprintable()


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("see src/a.py:4, and (b.ts:10:2)", [("src/a.py", 4), ("b.ts", 10)]),
        ("[a.py:3] app/[id]/page.tsx:7", [("a.py", 3), ("app/[id]/page.tsx", 7)]),
        ("Makefile:12", [("Makefile", 12)]),
        ("http://a.test:80 example.com:443 at 12:30", []),
    ],
)
def test_places_are_told_from_addresses_and_times(text, places):
    target = next(with_links([row((text, None))], 80)).target
    assert [link.location for link in (target.all if target else ())] == [Location(*each) for each in places]


def test_a_click_finds_its_place_after_wide_characters():
    links = next(with_links([row(("日本語 a.py:4", None))], 80)).target
    assert (links.at(6), links.at(7), links.at(13)) == (None, Location("a.py", 4), None)


@pytest.mark.parametrize("form", ["See {} now", "- See {} now", "```\n{}\n```"])
def test_each_row_of_a_folded_path_opens_the_whole_of_it(palette, form):
    path = "src/" + "folder/" * 9 + "number.py"
    for width in range(24, 90):
        lines = markdown_lines(form.format(f"{path}:316"), width, palette)
        links = [(line, link) for line in lines if line.target for link in line.target.all]
        assert {link.location for _, link in links} == {Location(path, 316)}, width
        assert "".join(line.strip.text[link.start : link.end] for line, link in links) == f"{path}:316"
