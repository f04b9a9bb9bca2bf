import errno
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.agent import AgentDriver
from tests.support.model import Scripted, every_api, fault_in, results, say, think, use
from tests.support.programs import WORKBENCH
from workbench.core import events
from workbench.core.agent.context import derive
from workbench.core.agent.conversation import Conversation
from workbench.core.agent.entries import Outcome, Prompt
from workbench.core.agent.logfile import parse, saved_conversations
from workbench.core.bench import Bench
from workbench.core.config.locations import state_dir
from workbench.core.errors import WorkbenchError
from workbench.core.model.providers.messages_api import wire_messages

# Written by format version 1, with every kind of entry. It must open in every later release.
VERSION_1 = Path(__file__).with_name("version-1.jsonl").read_bytes()


def request_after(entries):
    return {"messages": wire_messages(derive([*entries, Prompt(99, "go on")]))}


def test_a_log_of_format_1_opens_whole():
    entries, damaged = parse(VERSION_1, "log")
    assert damaged == 0
    assert [json.loads(msgspec.json.encode(entry)) for entry in entries] == list(
        map(json.loads, VERSION_1.splitlines())
    )


def test_a_log_cut_at_any_byte_gives_a_valid_request():
    for length in range(len(VERSION_1)):
        entries, damaged = parse(VERSION_1[:length], "log")
        assert damaged == 0 and len(entries) >= VERSION_1[:length].count(b"\n")
        assert fault_in(request_after(entries)) is None


@given(st.lists(st.sampled_from(VERSION_1.splitlines()) | st.binary(max_size=20), max_size=25))
def test_lines_lost_doubled_or_garbled_still_give_a_valid_request(lines):
    entries, _ = parse(b"\n".join([VERSION_1.splitlines()[0], *lines]), "log")
    assert fault_in(request_after(entries)) is None


async def test_resuming_brings_back_messages_roots_cost_and_checkpoints(
    agent, model, bench, project, tmp_path
):
    (extra := tmp_path.resolve() / "extra").mkdir()
    bench.roots.add(extra, read_only=True)
    model.script(say(think("Hm"), use("write", path="a.txt", content="x")), say("Made."), say("Yes."))
    spent = (await agent.ask("make it")).cost_usd
    await agent.session.aclose()
    later = Bench(project)
    resumed = AgentDriver(later, Conversation.resume(agent.session.conversation.id, later.bus))
    assert resumed.session.usage().cost_usd == pytest.approx(spent, abs=1e-6)
    assert later.roots.all == bench.roots.all
    assert list(later.writer.checkpoints.changed_paths()) == [project / "a.txt"]
    await resumed.ask("is it there?")
    assert [message["role"] for message in model.requests[2]["messages"]] == ["user", "assistant"] * 2 + [
        "user"
    ]
    await resumed.session.aclose()
    await later.aclose()


async def test_a_log_has_one_writer_and_is_private(agent, model, bench):
    model.script(say("Hi."))
    await agent.ask("hi")
    with pytest.raises(WorkbenchError, match="open in another workbench"):
        Conversation.resume(agent.session.conversation.id, bench.bus)
    assert agent.session.conversation.path.stat().st_mode & 0o077 == state_dir().stat().st_mode & 0o077 == 0


def test_a_log_from_a_newer_version_is_refused_untouched(bench):
    newer = VERSION_1.replace(b'"version":1', b'"version":2')[:-5]
    (path := state_dir("conversations") / "new.jsonl").write_bytes(newer)
    with pytest.raises(WorkbenchError, match="newer Workbench"):
        Conversation.resume("new", bench.bus)
    assert path.read_bytes() == newer


async def test_a_full_disk_is_reported_once_and_loses_nothing(agent, model, monkeypatch):
    model.otherwise = say("Ok.")
    await agent.ask("one")
    log, write, room = agent.session.conversation.path.stat().st_ino, os.write, [10]

    def filling(fd, data):
        if os.fstat(fd).st_ino != log:
            return write(fd, data)
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(fd, data[: room.pop()])

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", filling)
        assert (await agent.ask("two")).reason == "done"
    await agent.ask("three")
    assert ["No space left" in failure.message for failure in agent.saw(events.Failed)] == [True]
    entries, damaged = parse(agent.session.conversation.path.read_bytes(), "log")
    assert ([entry.text for entry in entries if isinstance(entry, Prompt)], damaged) == (
        ["one", "two", "three"],
        0,
    )


@every_api
def test_killed_at_random_points_it_resumes_with_all_that_was_complete(model, project):
    chance = random.Random(9)
    model.otherwise = lambda _: say(
        "Step.", use("find", glob="*"), use("write", path=f"f{chance.random()}", content="x")
    )
    reported = set()
    for life in range(4):
        command = [
            WORKBENCH,
            "-p",
            "go",
            "--approval=all",
            "--output-format=stream-json",
            *["--continue"] * bool(life),
        ]
        with subprocess.Popen(
            command, cwd=project, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        ) as process:
            for _, line in zip(range(random.Random(life).randrange(8, 80)), process.stdout, strict=False):
                if (event := json.loads(line))["type"] == "tool_finished":
                    reported.add(event["id"])
            time.sleep(chance.random() / 100)
            process.kill()
        assert process.returncode == -signal.SIGKILL
    (saved,) = saved_conversations()
    entries, _ = parse((state_dir("conversations") / f"{saved.id}.jsonl").read_bytes(), "log")
    assert reported and reported <= {entry.started.id for entry in entries if isinstance(entry, Outcome)}


async def test_old_results_are_trimmed_before_anything_is_summarised(agent, model, bench, project):
    bench.change_setting("context_window", 60_000, save=False)
    (project / "big.txt").write_text("".join(f"line {n} {'x' * 60}\n" for n in range(200)))
    model.script(*(say(use("read", path="big.txt:1-200")) for _ in range(14)), say("Done."))
    assert (await agent.ask("read it often")).reason == "done"
    last = json.dumps(model.requests[-1]["messages"])
    assert (
        "trimmed to save space" in last
        and "read it often" in last
        and "line 199" in results(model.requests[-1])[0]
    )
    assert agent.session.conversation.path.read_text().count('"outcome"') == 14


@pytest.mark.parametrize("asked_for", [True, False])
async def test_a_summary_keeps_the_task_the_files_and_the_reminders(agent, model, bench, asked_for):
    bench.reminders.append(lambda: "A probe is in cart.py.")
    model.script(say(use("write", path="made.txt", content="x")), say("A forgettable remark."))
    await agent.ask("the original task")
    if asked_for:
        model.script(say("We chose tabs."), say("Ok."))
        await agent.session.compact()
    else:
        model.script(Scripted(status=400, message="prompt is too long"), say("We chose tabs."), say("Ok."))
    assert (await agent.ask("next")).reason == "done"
    sent = json.dumps(model.requests[-1]["messages"])
    assert all(
        kept in sent
        for kept in ("original task", "We chose tabs.", "made.txt", "probe is in cart.py", "next")
    )
    assert "forgettable" not in sent and "forgettable" in agent.session.conversation.path.read_text()


async def test_the_summariser_reads_the_notes_that_the_model_left_between_calls(agent, model):
    model.script(
        say(think("The cache is not the cause."), use("find", glob="*")), say("Done."), say("Summary.")
    )
    await agent.ask("the task")
    await agent.session.compact()
    assert len(model.requests) == 3
    assert "> The cache is not the cause." in json.dumps(model.requests[-1]["messages"])


async def test_the_context_counts_the_tools_after_a_resumed_conversation_is_summarised(agent, model, bench):
    model.script(say("Done."), say("Summary."))
    await agent.ask("the task")
    name = agent.session.conversation.id
    agent.session.switch_to(Conversation.new(bench.roots.cwd, bench.bus))
    agent.session.switch_to(Conversation.resume(name, bench.bus))
    await agent.session.compact()
    assert len(model.requests) == 2 and agent.session.usage().context_tokens > 2000


async def test_a_model_that_gives_no_summary_still_makes_room(agent, model):
    model.script(say("Filler. " * 2000 + "The last word."), say(), say("Ok."))
    await agent.ask("the task")
    await agent.session.compact()
    await agent.ask("next")
    sent = json.dumps(model.requests[-1]["messages"])
    assert "the task" in sent and "The last word." in sent and len(sent) < 5000
