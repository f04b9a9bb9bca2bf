import asyncio
import getpass
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from asyncio.subprocess import PIPE

import pexpect
import pytest

from tests.core.probes.test_reading import wire
from tests.support.model import say as reply
from tests.support.programs import WORKBENCH, need, until
from workbench.core.bench import Bench
from workbench.core.config.locations import socket_path
from workbench.core.probes.capture.tails import Tails
from workbench.core.probes.relay.server import Relay


def labels(bench):
    return [event.label for event in bench.probes.read().events]


def say(label):
    return f"printf %s {shlex.quote(wire(label).decode())}"


async def relayed(folder, script, *wrapper):
    process = await asyncio.create_subprocess_exec(
        WORKBENCH, "run", "--", *wrapper, "sh", "-c", script, cwd=folder, stdin=PIPE, stdout=PIPE, stderr=PIPE
    )
    return *await process.communicate(b"input\xff"), process.returncode


@pytest.fixture
async def relay(bench):
    await bench.service(Relay).start()


async def test_run_leaves_output_and_exit_code_alone_and_sends_probes(relay, bench, project):
    (project / "deep").mkdir()
    script = f'{say("out")}; cat; {say("tty")} >"$BLYCK_TTY"; exit 7'
    assert await relayed(project / "deep", script) == (wire("out") + b"input\xff", wire("tty"), 7)
    assert sorted(labels(bench)) == ["out", "tty"]
    assert socket_path("relay", project).stat().st_mode & 0o077 == 0


async def test_run_works_with_no_workbench_open(project):
    assert await relayed(project, "echo a; echo b >&2; kill -TERM $$") == (b"a\n", b"b\n", -signal.SIGTERM)
    missing = subprocess.run([WORKBENCH, "run", "--", "no-such-program"], capture_output=True, text=True)
    assert missing.returncode == 127 and "no-such-program" in missing.stderr


def test_run_keeps_a_terminal_a_terminal(project):
    code = "import os, time; print(os.get_terminal_size(), flush=True)\n"
    # Short sleeps, since Python misses a signal that comes just as it starts to block.
    code += "try: print(input()); [time.sleep(0.01) for _ in range(9999)]\nexcept KeyboardInterrupt: exit(5)"
    child = pexpect.spawn(
        WORKBENCH, ["run", sys.executable, "-c", code], cwd=project, dimensions=(31, 77), echo=False
    )
    child.expect_exact("columns=77, lines=31)\r\n")
    child.sendline("typed")
    child.expect_exact("typed\r\n")
    child.sendintr()
    child.expect(pexpect.EOF)
    assert child.wait() == 5


def test_run_gives_a_curses_program_its_keys_and_restores_the_terminal(project):
    (project / "a.py").write_text(
        "import curses\nexit(curses.wrapper(lambda screen: screen.addstr('ready') or screen.getch()))"
    )
    script = f"before=$(stty -g); {WORKBENCH} run {sys.executable} a.py; "
    script += 'echo "key $?"; [ "$before" = "$(stty -g)" ] && echo restored'
    child = pexpect.spawn("sh", ["-c", script], cwd=project, env=os.environ | {"TERM": "xterm"})
    child.expect_exact("ready")
    child.send("A")
    child.expect_exact("key 65\r\nrestored")
    child.close()


async def test_run_does_not_wait_for_children_left_behind(relay, bench, project):
    os.mkfifo(project / "gate")
    script = f"(cat gate; {say('late')}) &"
    process = await asyncio.create_subprocess_exec(WORKBENCH, "run", "sh", "-c", script, cwd=project)
    assert await process.wait() == 0
    await asyncio.to_thread((project / "gate").write_text, "")
    await until(lambda: labels(bench) == ["late"])


async def test_nothing_is_captured_twice(relay, tool, bench, project):
    inner = f"{shlex.quote(WORKBENCH)} run -- sh -c"
    await tool(
        "run", command=f"{inner} {shlex.quote(say('shown'))}; {inner} {shlex.quote(say('saved'))} >log"
    )
    await relayed(project, say("nested"), WORKBENCH, "run", "--")
    await tool(
        "run", command=f"{WORKBENCH} probes log; {WORKBENCH} probes --json log; {WORKBENCH} release-check"
    )
    assert sorted(labels(bench)) == ["nested", "saved", "shown"]


async def test_a_second_workbench_takes_over_when_the_first_quits(bench, project):
    first = Bench(project)
    await first.service(Relay).start()
    await bench.service(Relay).start()
    await relayed(project, say("one"))
    assert (labels(first), labels(bench)) == (["one"], [])
    await first.aclose()
    await until(socket_path("relay", project).exists)
    await relayed(project, say("two"))
    assert labels(bench) == ["two"]


async def test_rubbish_on_the_socket_does_no_harm(relay, bench, project):
    for rubbish in (b"GET / HTTP/1.1\r\n\r\n", b"\x01\0\0\0\x02{}", b"\x04\0\0\0\x01x"):
        reader, writer = await asyncio.open_unix_connection(socket_path("relay", project))
        writer.write(rubbish)
        assert await reader.read() == b""
        writer.close()
    await relayed(project, say("fine"))
    assert labels(bench) == ["fine"]


async def rotate_and_truncate(log, seen):
    with log.open("ab", buffering=0) as old:
        old.write(wire("first"))
        await until(lambda: "first" in seen())
        log.rename(log.with_suffix(".1"))
        log.write_bytes(wire("rotated"))
        await until(lambda: "rotated" in seen())
        old.write(wire("straggler"))
        await until(lambda: "straggler" in seen())
    log.write_bytes(wire("truncated-and-longer"))
    await until(lambda: "truncated-and-longer" in seen())
    return ["first", "rotated", "straggler", "truncated-and-longer"]


async def test_tail_follows_a_log_through_rotation_and_truncation(bench, project):
    (project / "app.log").write_bytes(wire("old"))
    tails = bench.service(Tails)
    assert tails.follow("app.log") and not tails.follow("./app.log")
    assert await rotate_and_truncate(project / "app.log", lambda: labels(bench)) == labels(bench)
    assert bench.probes.read().events[0].source == "log"


async def test_a_followed_log_that_a_pane_shows_too_is_captured_once(tool, bench, project):
    (project / "app.log").touch()
    bench.service(Tails).follow("app.log")
    await tool("run", command=f"({say('both')}; {say('both')}) | tee -a app.log; {say('logged')} >>app.log")
    await until(lambda: "logged" in labels(bench))
    assert labels(bench) == ["both", "both", "logged"]


async def test_run_reaches_a_headless_turn(model, project):
    def run_outside(_):
        subprocess.run([WORKBENCH, "run", "sh", "-c", say("outside")], cwd=project, capture_output=True)
        return reply("Done.")

    model.script(run_outside)
    process = await asyncio.create_subprocess_exec(
        WORKBENCH,
        "-p",
        "hi",
        "--output-format=stream-json",
        cwd=project,
        stdin=subprocess.DEVNULL,
        stdout=PIPE,
    )
    events = map(json.loads, (await process.communicate())[0].splitlines())
    assert [each["event"]["label"] for each in events if each["type"] == "probe"] == ["outside"]


async def test_probes_follow_does_too(project):
    (project / "app.log").write_bytes(wire("old"))

    def seen():
        return [json.loads(line)["label"] for line in (project / "out").read_text().split("\n")[:-1]]

    with (project / "out").open("w") as out:
        process = subprocess.Popen(
            [WORKBENCH, "probes", "app.log", "--follow", "--json"], cwd=project, stdout=out
        )
    try:
        assert ["old", *await rotate_and_truncate(project / "app.log", seen)] == seen()
    finally:
        process.terminate()
        process.wait()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_probes_reads_standard_input_and_shows_it_safely(encoding):
    data = (wire("é\x1b[2J", {"n": 1}) * 1500).decode().encode(encoding)
    lines = (
        subprocess.run([WORKBENCH, "probes"], input=data, capture_output=True).stdout.decode().splitlines()
    )
    assert (len(lines), lines[0]) == (1500, "1 debug  é␛[2J  n=1")


async def test_probes_are_captured_through_ssh(tool, bench, tmp_path):
    ssh, sshd = need("ssh"), need("/usr/sbin/sshd")
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    (tmp_path / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        "PidFile none\nStrictModes no\nPasswordAuthentication no\nUsePAM yes\n"
    )
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    log = tmp_path / "log"
    server = subprocess.Popen([sshd, "-D", "-f", tmp_path / "config", "-E", log])
    try:
        await until(lambda: log.exists() and "Server listening" in log.read_text())
        options = f"-t -F none -i {tmp_path}/user -p {port} -o IdentityAgent=none"
        options += f" -o UserKnownHostsFile={tmp_path}/known"
        result = await tool(
            "run", command=f"{ssh} {options} {getpass.getuser()}@127.0.0.1 {shlex.quote(say('far'))}"
        )
        assert labels(bench) == ["far"], result.text
    finally:
        server.terminate()
        server.wait()
