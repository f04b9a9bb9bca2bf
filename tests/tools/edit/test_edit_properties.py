"""Edits against a plain list of lines, and seeded fuzzing of patches and selectors."""

import codecs
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.core.errors import WorkbenchError
from workbench.core.workspace import textfile
from workbench.tools.edit.relocation import Relocation

# The encoding, its BOM, and the text that a file in it may hold. \udcff stands for a stray byte.
SAVED_AS = {
    "utf-8": ("utf-8", b"", "é😀\u2028"),
    "utf-8 with a BOM": ("utf-8", codecs.BOM_UTF8, "é😀"),
    "a stray byte": ("utf-8", b"", "\udcff"),
    "utf-16-le": ("utf-16-le", codecs.BOM_UTF16_LE, "é😀\u0a0d"),
    "utf-16-be": ("utf-16-be", codecs.BOM_UTF16_BE, "é😀"),
    "windows-1252": ("cp1252", b"", "é€"),
}


def random_operations(rng, total):
    """Each is its line in the patch, the slice that it replaces, and its new lines."""
    operations, at = [], 0
    while at < total:
        new = [rng.choice(["", "new", "\tnew ", "+x", "PUT 1", "[a#abcd]"]) for _ in range(rng.randint(1, 3))]
        stop = min(total, at + rng.randint(1, 3))
        operations += rng.choice(
            [
                [],
                [(f"PUT {at + 1}-{stop}", at, stop, new)],
                [(f"CUT {at + 1}-{stop}", at, stop, [])],
                [(f"PUT <{at + 1}", at, at, new)],
                [(f"PUT >{stop}", stop, stop, new)],
            ]
        )
        at = stop
    return operations or [("PUT <1", 0, 0, ["new"])]


def applied(lines, operations):
    """Pairs of text and line end. A new line has a list of the ends that it may take."""
    result = list(lines)
    for _, start, stop, new in reversed(operations):
        nearby = lines[start:stop] or lines[max(start - 1, 0) : start + 1]
        ends = [end for _, end in nearby if end] or [end for _, end in lines[-2:-1]] or ["\n"]
        result[start:stop] = [(text, ends) for text in new]
    return result


@pytest.mark.parametrize("saved_as", SAVED_AS)
async def test_an_edit_equals_the_same_edit_of_a_list(tool, opened, project, saved_as):
    encoding, bom, letters = SAVED_AS[saved_as]
    rng = random.Random(saved_as)
    for _ in range(60):
        styles = rng.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
        words = ["", "same", "\tx  ", "a\fb", *(f"x {letter} y" for letter in letters)]
        lines = [(rng.choice(words), rng.choice(styles)) for _ in range(rng.randint(1, 9))]
        if rng.random() < 0.4:
            lines[-1] = ("last", "")
        data = bom + "".join(map("".join, lines)).encode(encoding, "surrogateescape")
        operations = random_operations(rng, len(lines))
        blocks = ["\n+".join([head, *new]) for head, _, _, new in rng.sample(operations, len(operations))]
        patch = "\n".join([await opened("a.txt", data), *blocks])

        result = await tool("edit", patch=patch)

        assert not result.is_error, (data, patch, result.text)
        after = (project / "a.txt").read_bytes()
        assert after.startswith(bom)
        found = re.findall(
            r"(?!\Z)([^\r\n]*)(\r\n|\r|\n|\Z)", after[len(bom) :].decode(encoding, "surrogateescape")
        )
        expected = applied(lines, operations)
        assert [text for text, _ in found] == [text for text, _ in expected], (data, patch)
        for number, ((text, end), (_, wanted)) in enumerate(zip(found, expected, strict=True), 1):
            if isinstance(wanted, list):
                bare = number == len(found) and not lines[-1][1] and text
                assert end in ([""] if bare else wanted), (data, patch)
            else:
                assert end == wanted or (not wanted and number < len(found)), (data, patch)


@settings(max_examples=300)
@given(
    st.sampled_from([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE]), st.binary(max_size=60)
)
def test_any_bytes_that_count_as_text_encode_back_to_themselves(bom, body):
    try:
        file = textfile.decode(bom + body)
    except WorkbenchError:
        return
    assert file.encode(file.text) == bom + body


def test_a_line_is_never_relocated_to_a_namesake():
    rng, relocated = random.Random(1), 0
    for _ in range(1500):
        old = [
            (number, rng.choice(["}", "", "return x", f"u{number}", f"v{number}"])) for number in range(14)
        ]
        new, at = list(old), rng.randrange(14)
        new[at : at + rng.randint(0, 2)] = [(None, rng.choice(["}", "fresh"]))] * rng.randint(0, 2)
        relocation = Relocation([text for _, text in old], [text for _, text in new])
        for number, text in old:
            # A line that gave way to its very twin is, to any reader, unchanged.
            if (shift := relocation.shift(number, number + 1)) is not None:
                assert new[number + shift] in ((number, text), (None, text)), (old, new, number)
                relocated += 1
    assert relocated > 10_000


def mutated(rng, text, pieces):
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(pieces) + text[at + rng.randint(0, 2) :]
    return text


async def test_a_mangled_patch_applies_or_is_refused_whole(tool, opened, project, caplog):
    rng, outcomes = random.Random(2), set()
    pieces = [*"\n\r\0 +-<>@#[]019٣", "", "PUT ", "CUT ", "MV ", "REM\n", "9" * 30, "\ud800", "x" * 300]
    for _ in range(400):
        for path in project.iterdir():
            path.unlink()
        a, b = await opened("a.txt", "1\n2\n3\n4\n"), await opened("b.txt", "x\n")
        patch = mutated(rng, f"{a}\nPUT 1-2\n+new\nCUT 4 @n\n{b}\nPUT >1 @n\nMV c.txt\n", pieces)
        result = await tool("edit", patch=patch)
        outcomes.add(result.is_error)
        if result.is_error:
            files = {path.name: path.read_text() for path in project.iterdir()}
            assert files == {"a.txt": "1\n2\n3\n4\n", "b.txt": "x\n"}, patch
        assert not caplog.records, patch
    assert outcomes == {True, False}


async def test_a_mangled_selector_gives_true_lines_or_an_error(tool, opened, caplog):
    rng, outcomes = random.Random(3), set()
    await opened("a.txt", "".join(f"line {number}\n" for number in range(1, 101)))
    pieces = [*":-+,@? 019٣\0\n/", "", "raw", "9" * 30, "\ud800", "x" * 300]
    for _ in range(800):
        path = "a.txt" + mutated(rng, rng.choice([":5-8", ":50+30", ":-20", ":1-9,40-60", ":raw"]), pieces)
        result = await tool("read", path=path)
        outcomes.add(result.is_error)
        if not result.is_error and "@" not in path:
            rows = re.findall(r"^(\d+):(.*)", result.text, re.MULTILINE)
            assert rows and all(text == f"line {number}" for number, text in rows), path
        assert not caplog.records, path
    assert outcomes == {True, False}
