import contextlib
import os
import signal

import pytest
from textual import events

from tests.support.model import say, use
from tests.support.programs import WORKBENCH, until
from tests.support.window import Window
from workbench.app.editor.dialogs import IGNORE_KEYS_SECONDS
from workbench.app.editor.rescue import RescueCopies
from workbench.core.config.locations import state_dir
from workbench.core.workspace import textfile

CODE = "def total(items):\n    amount = 0\n    return amount\n"


@pytest.fixture
def file(project):
    (project / "cart.txt").write_text(CODE)
    return project / "cart.txt"


async def open_file(app, place):
    app.app.go_to(app.app.prompt)
    await app.send(f"/open {place}")
    name = os.path.basename(place).split(":")[0]
    await until(lambda: getattr(app.app.focused, "path", None) and app.app.focused.path.name == name)


@pytest.fixture
def editor(screen, file):
    @contextlib.asynccontextmanager
    async def opened(place="cart.txt:2", **options):
        async with screen(**options) as app:
            await open_file(app, place)
            yield app

    return opened


async def test_f4_says_how_to_open_a_file_and_the_picker_finds_one_loosely(screen, file):
    async with screen(size=(80, 24)) as app:
        await app.press("f4")
        await app.sees("No file is open")
        await app.press("ctrl+p", *"crtx", "enter")
        await app.sees("1  def total(items):")
        await app.press("f4", *"hello")
        await app.sees("│ hello")
        await app.press("f4", "#", "f1")
        await app.sees("Go to the definition", "Accept the suggestion")
        await app.press("escape")
        await app.sees("1  #def total")


async def test_typing_pasting_and_undoing_happen_in_order_and_are_saved(editor, file):
    async with editor() as app:
        await app.press("end", "enter", *"x = ")
        app.app.post_message(events.Paste("1\r\n2"))
        await app.press("enter", "ctrl+z", "tab", "3", "ctrl+s")
        await until(lambda: file.read_text() == CODE.replace("0\n", "0\n    x = 1\n2   3\n"))
        await app.loses("cart.txt •")
        await app.press("f4")
        await app.send("/undo")
        await app.sees("othing to undo")


SAVED_AS = {
    "crlf with a bom": "\ufeffa\r\nb é\r\n".encode(),
    "mixed ends": b"a\r\nb\nc\rd\r\n\n",
    "no last end": b"a\nb",
    "utf-16": "a\r\nb é\r\n".encode("utf-16"),
    "latin-1": "a\nb café déjà vu à la crème\n".encode("latin-1"),
    "controls": "a\nb\x0c\u2028\x85\x1b[2J\u202e\t日本 é ü ".encode() + b"\xff\n",
}


async def test_a_save_changes_no_byte_outside_the_edit(screen, project):
    async with screen() as app:
        for number, data in enumerate(SAVED_AS.values()):
            (path := project / f"file{number}.py").write_bytes(data)
            await open_file(app, f"{path.name}:2")
            await app.press("X", "ctrl+s", "end")
            encoding = "utf-16-le" if data.startswith(b"\xff") else "ascii"
            expected = data.replace("b".encode(encoding), "Xb".encode(encoding), 1)
            await until(lambda path=path, expected=expected: path.read_bytes() == expected)
            await app.sees("2  Xb")
            assert not {"\x1b", "\x0c", "\u202e"} & set(app.text)


async def test_what_cannot_be_opened_is_refused_by_name(screen, file, project):
    (project / "blob").write_bytes(b"\0\1\2" * 99)
    (project / "huge").write_text("x\n" * 2_100_000)
    os.mkfifo(project / "pipe")
    causes = {
        "blob": "binary",
        "huge": "too large",
        "pipe": "FIFO",
        "cart.tx:3": "has: cart.txt",
        "/": "a folder",
    }
    async with screen() as app:
        for name, cause in causes.items():
            await app.send(f"/open {name}")
            await app.sees(cause)
        await open_file(app, "cart.txt:999")
        await app.sees("4:1")


async def test_a_file_outside_the_project_is_read_only(editor, tmp_path):
    (tmp_path / "outside.txt").write_text("theirs\n")
    async with editor(str(tmp_path / "outside.txt")) as app:
        await app.press("x", "enter", "tab", "ctrl+k", "right")
        await app.sees("1  theirs", "read-only  1:2")


async def test_a_clean_text_follows_the_agent_and_the_disk_with_its_cursor(editor, file, tool):
    async with editor() as app:
        await tool("replace", path="cart.txt", old="def", new="import os\ndef")
        await app.sees("1  import os", "3:1")
        file.write_text("short")
        await app.sees("1  short", "1:1")
        assert "amount = 0" not in app.text and "cart.txt •" not in app.text


async def test_unsaved_work_stops_the_agent_and_a_save_asks_before_it_overwrites(editor, file, tool):
    async with editor() as app:
        await app.press(*"mine")
        await app.sees("cart.txt •")
        refused = await tool("replace", path="cart.txt", old="total", new="sum")
        assert "unsaved changes" in refused.text and file.read_text() == CODE
        file.write_text("theirs\n")
        await app.sees("changed on disk", "mine    amount")
        await app.press("ctrl+s")
        await app.sees("Overwrite it")
        await app.press("enter", "escape")
        await app.loses("Overwrite it")
        assert file.read_text() == "theirs\n"
        await app.press("ctrl+s")
        await app.sees("Overwrite it")
        await app.pilot.pause(IGNORE_KEYS_SECONDS)
        await app.press("o")
        await until(lambda: "mine" in file.read_text())


async def test_typing_on_after_a_save_does_not_answer_its_question(editor, file, monkeypatch):
    monkeypatch.setattr("workbench.app.editor.dialogs.IGNORE_KEYS_SECONDS", 60)
    async with editor() as app:
        await app.press("#")
        file.write_text("theirs\n")
        await app.press("ctrl+s")
        await app.sees("Overwrite it")
        await app.press(*"for")
        await app.pilot.pause()
        assert "Overwrite it" in app.text and file.read_text() == "theirs\n"


async def test_enter_on_a_probe_opens_its_line(screen, bench, file):
    bench.probes.add("seen", {"n": 1}, loc="cart.txt:3", source="log", session_id="one")
    async with screen() as app:
        await app.sees("seen")
        app.app.go_to(app.app.probe_panel.query_one("ProbeList"))
        await app.press("enter")
        await app.sees("⏎ open")
        await app.press("enter")
        await app.sees("return amount  ◂ n=1", "3:1")


async def test_a_deleted_file_keeps_its_text_and_can_be_saved_again(editor, file):
    async with editor() as app:
        file.unlink()
        await app.sees("deleted on disk", "amount = 0")
        await app.press("ctrl+s")
        await app.sees("was moved or deleted")
        assert not file.exists()
        await app.pilot.pause(IGNORE_KEYS_SECONDS)
        await app.press("s")
        await until(lambda: file.exists() and file.read_text() == CODE)


@pytest.mark.parametrize(("key", "saved"), [("s", True), ("d", False)])
async def test_quitting_asks_about_unsaved_work(editor, file, key, saved):
    async with editor() as app:
        await app.press("#", "ctrl+q")
        await app.sees("cart.txt has unsaved changes")
        await app.press("escape")
        await app.loses("has unsaved changes")
        await app.press("#", "ctrl+q")
        await app.sees("cart.txt has unsaved changes")
        app.app.post_message(events.Key(key, key))
        await until(lambda: app.app.return_code == 0)
    assert ("##" in file.read_text()) == saved
    assert list(state_dir("rescue").iterdir()) == []


async def test_a_save_that_fails_keeps_the_work_and_the_app(editor, project):
    (project / "old.txt").write_bytes(data := "café déjà vu à la crème\n".encode("latin-1"))
    async with editor("old.txt") as app:
        app.app.post_message(events.Paste("😀"))
        await app.press("ctrl+q")
        await app.sees("has unsaved changes")
        await app.press("s")
        await app.sees("U+1F600", "old.txt •")
        assert app.app.return_code is None and (project / "old.txt").read_bytes() == data


async def test_tabs_are_few_and_only_clean_ones_close_unasked(editor, project):
    async with editor() as app:
        await app.press("#")
        for number in range(9):
            (project / f"n{number}").write_text(f"file {number}")
            await open_file(app, f"n{number}")
        await until(lambda: len(app.app.editing.files) == 8)
        await app.press("ctrl+pagedown")
        await app.sees("#    amount")
        await app.press("ctrl+w")
        await app.sees("has unsaved changes")
        await app.press("d")
        await app.sees("file 2")
        await app.click("n5")
        await app.sees("file 5")


async def test_find_steps_through_matches_and_leaves_one_selected(editor, file):
    async with editor("cart.txt") as app:
        await app.press("ctrl+f", *"amount(")
        await app.sees("no match")
        await app.press("backspace")
        await app.sees("1 of 2")
        await app.press("enter", "enter", "up")
        await app.sees("2 of 2")
        await app.press("escape", "0", "ctrl+g", "1", "enter")
        await app.sees("return 0", "1:1")


async def test_probe_values_stand_at_their_lines_and_follow_them(editor, bench):
    def run(*probes):
        capture = bench.probes.begin_run(source="terminal", pane_id="", command="pytest")
        for level, line, value in probes:
            probe = f'{{"label":"p","level":"{level}","vals":{{"n":{value}}},"loc":"cart.txt:{line}"}}'
            capture.feed(f"@BLYCK@ {probe}\n".encode())
        capture.close()

    run(("debug", 2, 1), ("debug", 2, 2))
    async with editor("cart.txt") as app:
        await app.sees("amount = 0  ◂ n=2")
        await app.press("enter")
        await app.sees("3      amount = 0  ◂ n=2")
        run(("assert", 3, 7), ("debug", 3, 8))
        await app.sees("✗ 4      return amount  ✗ ASSERT p n=7")
        run(("debug", 2, 5))
        await app.sees("amount = 0  ◂ n=5")
        await app.loses("✗ 4")
        failure = {"test": "test_" + "long" * 40, "message": "NameError: rate"}
        bench.probes.add("crash", failure, level="error", loc="cart.txt:3", source="log", session_id="two")
        await app.sees("return amount  ✗ ERROR crash NameError")


async def test_a_real_server_gives_diagnostics_and_definitions_for_unsaved_text(editor, project):
    (project / "pyproject.toml").write_text("")
    (project / "money.py").write_text("RATE = 2\n\n\ndef taxed(amount):\n    return amount * RATE\n")
    (project / "main.py").write_text("from money import taxed\n\n")
    async with editor("main.py:2") as app:
        await app.press(*"taxed(nothing)")
        await app.sees("● 2  taxed(nothing)", "`nothing`")
        await app.press("home", "f12")
        await app.sees("return amount * RATE", "4:5")
        await app.press("ctrl+b")
        await app.sees("taxed(nothing)", "2:1")


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_unsaved_work_outlives_the_app_and_is_offered_on_the_next_open(project, file, model, ending):
    def start():
        window = Window([WORKBENCH], project)
        window.sees("Ask anything")
        window.send("/open cart.txt\r")
        return window

    with start() as window:
        window.sees("def total")
        window.send("precious ")
        window.sees("precious def")
        if ending == signal.SIGKILL:
            window.until(
                lambda: any("precious " in each.read_text() for each in state_dir("rescue").glob("*.json"))
            )
        window.process.send_signal(ending)
        window.exit_code()
    assert file.read_text() == CODE
    with start() as window:
        window.sees("were rescued")
        window.pause(IGNORE_KEYS_SECONDS)
        window.send("r")
        window.sees("cart.txt •")
        window.send("\x13")
        window.until(lambda: file.read_text() == f"precious {CODE}" and not os.listdir(state_dir("rescue")))


@pytest.mark.parametrize(
    ("base", "newer", "warning", "restored"),
    [
        ("a\nb\nc\n", "a\nb\nnew\n", "keeps both", "mine\nb\nnew\n"),
        ("a\nb\nc\n", "new\nb\nc\n", "REPLACES", "mine\nb\nc\n"),
        (None, "a\nb\nnew\n", "REPLACES", "mine\nb\nc\n"),
    ],
)
async def test_rescued_work_says_what_it_would_do_to_newer_work(screen, file, base, newer, warning, restored):
    earlier_run = RescueCopies()
    earlier_run.keep(file, "mine\nb\nc\n", base)
    earlier_run.flush()
    os.utime(earlier := next(state_dir("rescue").iterdir()), (1, 1))
    file.write_text(newer)
    async with screen() as app:
        await app.send("/open cart.txt")
        await app.sees("were rescued", warning)
        await app.pilot.pause(IGNORE_KEYS_SECONDS)
        await app.press("r")
        await until(lambda: not earlier.exists())
        assert app.app.editing.current.text.text == restored


async def test_enter_on_a_location_in_a_card_opens_it(screen, model, file):
    model.script(say(use("search", pattern="return")), say("Found."))
    async with screen() as app:
        await app.send("look")
        await app.sees("Found.")
        app.app.go_to(app.app.chat)
        await app.sees("search")
        await app.click("search")
        await app.sees("cart.txt:3")
        await app.press("down", "enter")
        await until(lambda: getattr(app.app.focused, "path", None) == file)
        assert app.app.focused.cursor_location[0] == 2


async def test_a_save_that_first_empties_the_file_leaves_the_cursor_where_it_was(editor, file, monkeypatch):
    async with editor("cart.txt:2:5") as app:
        load = textfile.load

        def load_while_it_is_saved(*arguments):
            loaded = load(*arguments)
            if not loaded.data:
                file.write_text(CODE + "# theirs\n")
            return loaded

        monkeypatch.setattr(textfile, "load", load_while_it_is_saved)
        file.write_text("")
        await app.sees("# theirs", "2:5")


async def test_a_line_that_is_opened_has_lines_below_it_in_sight(screen, project):
    (project / "long.txt").write_text("".join(f"row {number}.\n" for number in range(1, 200)))
    async with screen() as app:
        await app.send("/open long.txt:90")
        await app.sees("row 87.", "row 93.")
        await app.pilot.resize_terminal(120, 24)
        await app.loses("row 83.")
        await app.sees("row 89.", "row 91.")


async def test_tab_shifts_selected_lines_by_the_files_own_indent(screen, project):
    (project / "shift.txt").write_text("a\n  b\nc\n")
    async with screen() as app:
        await app.send("/open shift.txt:1")
        await app.sees("1:1")
        text = app.app.editing.current.text
        await app.press("shift+down", "shift+down", "tab")
        await until(lambda: text.lines == ["  a", "    b", "c", ""])
        await app.press("shift+tab", "shift+tab")
        await until(lambda: text.lines == ["a", "b", "c", ""])
