import os
import re
import tracemalloc

import pytest

from workbench.core.outputs import RESULT_LIMIT


def numbers(text):
    return [int(number) for number in re.findall(r"^(\d+):", text, re.MULTILINE)]


@pytest.mark.parametrize(
    ("selector", "wanted"),
    [
        (":5-7", [5, 6, 7]),
        (":50+2", [50, 51]),
        (":-2", [99, 100]),
        (":1-2,40-41", [1, 2, 40, 41]),
        (":99-500", [99, 100]),
        (":raw", list(range(1, 101))),
    ],
)
async def test_selectors_choose_lines(read, project, selector, wanted):
    (project / "a.txt").write_text("x\n" * 100)
    text = await read(f"a.txt{selector}")
    assert re.match(r"\[a\.txt#[0-9a-f]{4}\]\n", text) and numbers(text) == wanted


async def test_a_real_name_wins_over_a_selector(read, project):
    (project / "a.txt").write_text("plain\n")
    (project / "a.txt:1").write_text("odd\n")
    assert (await read("a.txt:1")).endswith("1:odd")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
async def test_a_file_reads_the_same_however_it_was_saved(read, project, encoding, end):
    (project / "a.csv").write_bytes(f"name,price{end}café,€5{end}".encode(encoding))
    assert (await read("a.csv")).split("\n")[1:] == ["1:name,price", "2:café,€5"]


async def test_one_stray_nul_does_not_make_a_file_binary(read, project):
    (project / "a.csv").write_bytes(b"name,price\nmu\0g,5\n")
    assert "2:mu\0g,5" in await read("a.csv")


async def test_bad_targets_name_their_cause(refusal, project):
    os.mkfifo(project / "pipe")
    (project / "blob").write_bytes(bytes(range(256)))
    (project / "cart.py").write_text("x\n")
    (project / "loop").symlink_to("loop")
    for path, cause in {
        "pipe": "FIFO",
        "blob": "binary",
        "loop": "symbolic links",
        "carts.py:1-3": "does not exist. Its folder has: cart.py",
        "cart.py:9": "only 1 line",
        "cart.py:0": "count from 1",
        "cart.py:top": "not a selector",
        "ftp://x": "cannot open ftp://",
    }.items():
        assert cause in await refusal(path)


async def test_following_the_hints_gives_every_line_once(read, project):
    (project / "a.log").write_text(f"{'word ' * 10}\n" * 3000)
    seen, path = [], "a.log"
    while path:
        text = await read(path)
        assert len(text) <= RESULT_LIMIT
        seen += numbers(text)
        path = (hint := re.search(r"For the rest, read (\S+)\]", text)) and hint[1]
    assert seen == list(range(1, 3001))


async def test_a_very_long_line_can_be_read_to_its_end(read, project):
    (project / "a.js").write_text("x" * 70_000 + "END")
    text = await read("a.js")
    while hint := re.search(r"line cut; read (\S+)\]", text):
        text = await read(hint[1])
    assert text.endswith("xEND")


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("a.py", "def f{}():\n    a = 1\n    hidden = a\n    return a\n"),
        ("a.ts", "function f{}() {{\n  const hidden = 1;\n  return 2;\n}}\n"),
        ("a.go", "func f{}() int {{\n\thidden := 1\n\treturn 2\n}}\n"),
        ("a.rs", "fn f{}() -> u8 {{\n    let hidden = 1;\n    2\n}}\n"),
    ],
)
async def test_long_source_is_folded(read, project, name, function):
    (project / name).write_text("".join(map(function.format, range(100))))
    text = await read(name)
    assert "f99()" in text and not re.search(r"^\d+:.*hidden", text, re.MULTILINE)
    assert "hidden" in await read(re.search(r"as in (\S+),", text)[1])
    assert len(numbers(await read(f"{name}:raw"))) == 400


async def test_a_few_lines_of_a_huge_log_take_little_memory(read, project):
    with (project / "big.log").open("w") as file:
        file.writelines(f"{'.' * 90} {number}\n" for number in range(1, 400_001))
    await read("big.log:1")
    tracemalloc.start()
    middle, end = await read("big.log:200000+50"), await read("big.log:-2")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert numbers(middle) == list(range(200_000, 200_050)) and ". 200049" in middle
    assert numbers(end) == [399_999, 400_000]
    assert peak < 3_000_000


async def test_a_folder_is_listed(read, project):
    (project / "src").mkdir()
    (project / "a.txt").write_text("abc")
    (project / "link").symlink_to("a.txt")
    assert await read(".") == "src/\na.txt (3 bytes)\nlink -> a.txt"
