import gc
import random
import weakref

import pytest

from tests.support.programs import until
from workbench.core.terminal.emulation.emulator import emulator_class
from workbench.core.terminal.emulation.pyte_emulator import PyteEmulator
from workbench.core.terminal.keys import encode_key, encode_mouse, encode_paste


@pytest.fixture(params=[emulator_class(), PyteEmulator])
def terminal(request):
    replies = []
    emulator = request.param(20, 4, replies.append)
    emulator.replies = replies
    return emulator


def shown(terminal):
    return ["".join(text for text, _ in row).rstrip() for row in terminal.visible_rows()]


def test_colour_and_wide_characters_split_anywhere(terminal):
    for byte in "a\x1b[1;31m漢\x1b[0mé".encode():
        terminal.feed(bytes([byte]))
    _, (text, pen), *_ = terminal.visible_rows()[0]
    assert (shown(terminal)[0], text, pen.foreground, pen.bold) == ("a漢é", "漢", 1, True)
    assert tuple(terminal.cursor()) == (4, 0)


def test_scrollback(terminal):
    terminal.feed(b"\r\n".join(b"%d" % number for number in range(10)))
    terminal.scroll(-3)
    assert (shown(terminal), terminal.scrolled_back()) == (["3", "4", "5", "6"], 3)


def test_a_full_screen_program_leaves_the_screen_as_it_was(terminal):
    terminal.feed(b"before\x1b[?1049h\x1b[Hinside")
    assert shown(terminal)[0] == "inside"
    terminal.feed(b"\x1b[?1049l")
    assert shown(terminal)[0] == "before"


def test_it_answers_a_cursor_query(terminal):
    terminal.feed(b"ab\x1b[6n")
    assert terminal.replies == [b"\x1b[1;3R"]


def test_input_follows_the_modes_that_the_program_set(terminal):
    assert (encode_key("up", None, terminal), encode_paste("a\nb", terminal)) == (b"\x1b[A", b"a\rb")
    terminal.feed(b"\x1b[?1h\x1b[?2004h\x1b[?1000h\x1b[?1006h")
    assert encode_key("up", None, terminal) == b"\x1bOA"
    assert encode_paste("a\x1b[201~b", terminal) == b"\x1b[200~a[201~b\x1b[201~"
    assert encode_mouse("press", 0, 2, 1, terminal) == b"\x1b[<0;3;2M"


async def test_a_closed_pane_is_freed(bench, project):
    pane = await bench.panes.run("echo hi", project)
    while pane.alive:
        await pane.changed(1)
    await bench.panes.close(pane)
    emulator = weakref.ref(pane.emulator)
    del pane
    await until(lambda: gc.collect() >= 0 and emulator() is None)


def test_a_flood_leaves_the_same_screen_history_and_colour_as_a_trickle():
    lines = [b"line %d \xc3\xa9\r\n" % number for number in range(60_000)]
    data = b"\x1b[31m" + b"".join(lines[:30_000]) + b"\x1b[32m" + b"".join(lines[30_000:])
    flooded, trickled = (emulator_class()(20, 4, print) for _ in range(2))
    for start in range(0, len(data), 20_001):
        flooded.feed(chunk := data[start : start + 20_001])
        for piece in range(0, len(chunk), 1000):
            trickled.feed(chunk[piece : piece + 1000])
        if start % 400_020 in (340_017, 360_018):
            assert (flooded.visible_rows(), flooded.cursor()) == (trickled.visible_rows(), trickled.cursor())
    assert flooded.visible_rows() == trickled.visible_rows()
    history = flooded.contents().splitlines()
    assert len(history) > 1000 and history == [line.decode().strip() for line in lines[-len(history) :]]


@pytest.mark.parametrize("seed", range(4))
def test_a_coloured_flood_leaves_the_same_colours_on_the_screen_and_in_the_history(seed):
    chance = random.Random(seed)
    # One program resets its colours, and another turns each off by itself.
    codes = [b"31", b"1", b"22", b"39", b"44", b"49", b"38;5;208", b"1;32", *[b"0", b""] * (seed % 2)]
    data = b"".join(
        b"%d \x1b[%smof\x1b[K it\r\n" % (number, chance.choice(codes))
        if chance.random() < 0.3
        else b"%d\r\n" % number
        for number in range(90_000)
    )
    flooded, trickled = (emulator_class()(20, 4, print) for _ in range(2))
    for number, start in enumerate(range(0, len(data), 20_001)):
        flooded.feed(chunk := data[start : start + 20_001])
        for piece in range(0, len(chunk), 1000):
            trickled.feed(chunk[piece : piece + 1000])
        if number > 15 and chance.random() < 0.3:
            assert flooded.visible_rows() == trickled.visible_rows()
    for lines in (0, -7, -3000, -3000):
        flooded.scroll(lines)
        trickled.scroll(lines)
        assert flooded.visible_rows() == trickled.visible_rows()
