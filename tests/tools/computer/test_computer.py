import base64
import io
import re
import subprocess
import threading
from pathlib import Path

import pytest
from PIL import Image

from tests.support.programs import need, until
from tests.support.site import virtual_display
from workbench.core import events
from workbench.tools.computer import desktop
from workbench.tools.computer.control import Control


@pytest.fixture
def display(monkeypatch, tmp_path):
    """Twice as wide as a screenshot, and cut off from the desktop of whoever runs the tests."""
    for name in ("WAYLAND_DISPLAY", "AT_SPI_BUS_ADDRESS", "NO_AT_BRIDGE", "XDG_SESSION_TYPE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    with virtual_display("2560x1200") as name:
        monkeypatch.setenv("DISPLAY", name)
        yield


@pytest.fixture
async def window(display, bench, monkeypatch, tmp_path):
    """Gives what the window has printed."""
    bus = await bench.processes.spawn(
        [need("dbus-daemon"), "--session", "--print-address"], stderr=subprocess.DEVNULL
    )
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", (await bus.stdout.readline()).decode().strip())
    if subprocess.run(["/usr/bin/python3", "-c", "import gi; gi.require_version('Gtk', '3.0')"]).returncode:
        need("python3-gi with gir1.2-gtk-3.0")
    with (log := tmp_path / "window.log").open("w") as output:
        await bench.processes.spawn(
            ["/usr/bin/python3", Path(__file__).with_name("window.py")], stdout=output
        )
    await until(lambda: "shown" in log.read_text())
    return log.read_text


@pytest.fixture
async def computer(display, tool, bench):
    await bench.service(Control).switch(True)
    bench.questions.attended = True
    bench.bus.subscribe(events.Asked, lambda asked: bench.questions.answer(asked.id, "a"))

    async def act(action, *, fails=False, **arguments):
        result = await tool("computer", action=action, **arguments)
        assert result.is_error == fails, result.text
        return result if result.images else result.text

    return act


async def test_a_gtk_window_is_read_typed_into_and_clicked(window, computer):
    while "Order form" not in await computer("windows"):
        pass
    tree = await computer("observe", target="order")
    field, hide = (re.search(rf"{word}.*ref=(\w+)", tree)[1] for word in ("text_field", "Hide"))
    await computer("type", target=field, text="Two Mugs:")
    assert "Typed 3 characters, but no key gives '€'" in await computer("type", text=" 24€", fails=True)
    await computer("type", target=field, text=" €, Zoë!")
    await computer("click", target="send")
    await until(lambda: "sent" in window())
    assert "sent Two Mugs: 24 €, Zoë!\n" in window()

    await computer("click", target=f"[ref={field}]")
    await computer("press", text="ctrl+A")
    await computer("press", text="Ctrl+c")
    assert await computer("clipboard") == "Two Mugs: 24 €, Zoë!"
    await computer("clipboard", text="茶 pasted")
    await computer("press", text="Ctrl+v")
    await computer("press", text="backspace", count=2)
    await computer("click", target=hide)
    await until(lambda: "hidden" in window())
    assert "Observe again" in await computer("click", target=hide, fails=True)
    assert '= "茶 past"' in await computer("observe")


async def test_the_mouse_goes_where_the_scaled_screenshot_shows(window, computer):
    picture = Image.open(io.BytesIO(base64.b64decode((await computer("screenshot")).images[0].data))).convert(
        "L"
    )
    assert picture.size == (1280, 600) and picture.getpixel((190, 50)) > 200 > picture.getpixel((210, 50))
    await computer("click", target="(50, 60)", button="right")
    await computer("drag", target="10,10", to="100,20")
    await computer("scroll", target="10,10", text="down", count=2)
    await until(lambda: window().count("scroll down") == 2)
    assert [
        [int(number) // 2 for number in found]
        for found in re.findall(r"(?:down|up) \d (\d+) (\d+)", window())
    ] == [
        [50, 60],
        [50, 60],
        [10, 10],
        [100, 20],
    ]
    assert "down 3" in window()


async def test_what_cannot_work_says_why(computer, bench, monkeypatch):
    assert "at-spi2-core" in await computer("observe", fails=True)
    assert "off the screen" in await computer("click", target="5000,1", fails=True)
    assert "neither x,y nor a ref" in await computer("click", target="Send", fails=True)
    assert "drag needs to" in await computer("drag", target="1,1", fails=True)
    assert "Nokey" in await computer("press", text="Ctrl+Nokey", fails=True)
    monkeypatch.delenv("DISPLAY")
    assert "DISPLAY is not set" in await computer("screenshot", fails=True)


def test_a_tree_is_cut_at_its_size_and_at_its_time_even_within_one_call(monkeypatch):
    assert desktop._within_limits(iter(range(1500))) == (list(range(1500)), False)
    assert desktop._within_limits(iter(range(1501))) == (list(range(1500)), True)

    def stalling():
        yield "window"
        answered.wait(20)
        yield "button"

    answered = threading.Event()
    monkeypatch.setattr(desktop, "TREE_SECONDS", 0.5)
    assert desktop._within_limits(stalling()) == (["window"], True)
    answered.set()
