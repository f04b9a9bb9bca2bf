import signal
import termios

import psutil
import pytest

from tests.support.model import say, use
from tests.support.programs import WORKBENCH, is_gone
from tests.support.window import Window
from workbench.core.logs import log_file
from workbench.widgets.prompt.request import IGNORE_KEYS_SECONDS

F3, F8, QUIT = "\x1bOR", "\x1b[19~", "\x11"


@pytest.fixture
def window(project, model):
    with Window([WORKBENCH, "--approval", "all"], project) as window:
        window.sees("Ask anything", "│$")
        yield window


def running(processes):
    return [process for process in processes if not is_gone(process.pid)]


def test_the_demo_finds_and_fixes_the_double_coupon_with_no_key(project):
    with Window([WORKBENCH, "demo"], project, (80, 24)) as window:
        window.sees("Allow replace shop/checkout.py?", "›[y]", timeout=90)
        window.pause(2 * IGNORE_KEYS_SECONDS)
        window.send("y")
        window.sees("50.0 → 45.0", "Type /record", "mended crash")
        window.send("/record\r")
        window.sees("Suspect 1", "⇒ returns")
        window.send("q")
        window.sees("tests pass")
        window.send(QUIT)
        assert window.exit_code() == 0


def test_a_crash_in_the_users_shell_starts_an_investigation_and_a_notification(window, model, project):
    (project / "app.py").write_text("prices = {}\nprint(prices['tea'])\n")
    model.script(say("The key is missing."))
    window.send(f"{F8}{F3}python3 app.py\r")
    window.sees("auto-investigate on", "The key is missing.")
    assert "2:print(prices['tea'])" in model.requests[0]["messages"][0]["content"][-1]["text"]
    assert b"Workbench: investigating" in window.output or b"Workbench;investigating" in window.output


@pytest.mark.parametrize("sequence", ["\x1b[100;6u", "\x1b[68;6u", "\x1b[27;6;68~", "\x04"])
def test_ctrl_shift_d_as_terminals_send_it(window, sequence):
    window.send(sequence)
    window.until(lambda: "@BLYCK@ live" not in window.text)


@pytest.mark.parametrize("ending", ["quit", "terminate", "hang up"])
def test_however_it_ends_no_child_is_left(window, model, ending):
    model.script(say(use("run", command="trap '' HUP TERM; sleep 600 & echo UP$?; wait")))
    window.send(f"go\r{F3}nohup sleep 601 >/dev/null 2>&1 & echo ALSO$?\r")
    window.sees("UP0", "ALSO0")
    family = [window.process, *window.process.children(recursive=True)]
    if ending == "hang up":
        window.child.ptyproc.fileobj.close()
        window.child.ptyproc.wait()
    else:
        window.send(QUIT) if ending == "quit" else window.process.send_signal(signal.SIGTERM)
        assert window.exit_code() == (0 if ending == "quit" else 143)
        assert termios.tcgetattr(window.child.child_fd)[3] & termios.ECHO
        assert not any(window.terminal.mode(mode) for mode in (1049, 1000, 1003, 2004))
        assert "workbench --resume" in window.text and "Traceback" not in window.text
    psutil.wait_procs(family[1:], timeout=3)
    assert running(family) == []
    assert not log_file().exists() or " ERROR " not in log_file().read_text()


def test_the_prompt_opens_in_the_users_editor(project, model):
    editor = """sh -c 'printf "more? "; read more; echo " $more" >> "$1"' --"""
    with Window([WORKBENCH], project, env={"VISUAL": editor}) as window:
        window.sees("Ask anything")
        window.send("draft\x07")
        window.sees("more?")
        window.send("and more\r")
        window.sees("│ draft and more", "auto-investigate")


def test_no_color_sends_no_colour(project, model):
    with Window([WORKBENCH], project, env={"NO_COLOR": "1"}) as window:
        window.sees("Ask anything", "│$")
        colours = {colour for row in window.terminal.visible_rows() for _, pen in row for colour in pen[:2]}
    assert colours == {None}


def test_doctor_names_each_lack_with_its_remedy(project):
    (project / "main.zig").write_text("")
    with Window([WORKBENCH, "doctor"], project, (250, 60)) as window:
        assert window.exit_code() == 0
        window.sees("export ANTHROPIC_API_KEY", "zls", "debugpy", "shell", "browser")
        lacks = window.text.partition("\n\n")[0]
        assert lacks.startswith("This project lacks") and "zls" in lacks and "delve" not in lacks


def test_a_turn_that_fails_at_once_leaves_the_agent_free(window, model):
    model.otherwise = say("Hello there.")
    window.send("hi\r")
    window.sees("Hello there.")
    window.until(lambda: "Esc stops" not in window.text)
    window.send("/new\r/compact\r")
    window.sees("nothing to compact")
    window.send("hi\r")
    window.sees("Hello there.")
