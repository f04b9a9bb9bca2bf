import json
import os
import signal
import subprocess

import pytest

from tests.support.model import Scripted, results, say, think, use
from tests.support.programs import REPOSITORY, WORKBENCH, need


@pytest.fixture
def workbench(project, model):
    def run(*arguments, stdin=""):
        return subprocess.run(
            [WORKBENCH, *arguments], cwd=project, input=stdin, capture_output=True, text=True
        )

    return run


def test_text_is_the_last_reply_and_piped_input_joins_the_prompt(workbench, model):
    model.script(say("First.", use("write", path="a", content="")), say("The \x1b[2Janswer."))
    done = workbench("-p", "explain", stdin="a log\r\n")
    assert (done.returncode, done.stdout) == (0, "The ␛[2Janswer.\n")
    assert done.stderr.startswith("workbench: write a: Refused") and done.stderr.count("\n") == 1
    assert model.requests[0]["messages"][0]["content"][0]["text"] == "explain\n\na log\n"
    assert "nobody is there to ask" in results(model.requests[1])[0]


def test_turn_finished_lists_what_changed_and_what_was_refused(workbench, model):
    calls = use("run", command="touch made"), use("run", command="rm made")
    model.script(say(*calls), say("Done."), say("Nothing."))
    finished = json.loads(workbench("-p", "go", "--allow", "touch", "--output-format", "json").stdout)
    assert finished["changed"] == ["made"]
    assert finished["refused"] == [{"name": "run", "input": {"command": "rm made"}}]
    quiet = json.loads(workbench("-p", "go", "--output-format", "json").stdout)
    assert (quiet["changed"], quiet["refused"]) == ([], [])


def test_stream_json_and_then_json_on_the_same_conversation(workbench, model):
    model.script(
        say("Go.", use("run", command="""echo '@BLYCK@ {"label":"x"}'""")), say("Done."), say("Again.")
    )
    done = workbench("-p", "go", "--allow", "echo", "--output-format", "stream-json")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    seen = {line["type"]: line for line in lines}
    assert (lines[0]["type"], lines[-1]["type"]) == ("turn_started", "turn_finished")
    assert seen["tool_started"]["name"] == "run" and seen["tool_started"]["id"] == seen["tool_finished"]["id"]
    assert seen["tool_finished"]["is_error"] is False and "exit code 0" in seen["tool_finished"]["output"]
    assert {"label": "x", "seq": 1, "source": "terminal", "level": "debug"}.items() <= seen["probe"][
        "event"
    ].items()
    conversation = seen["turn_started"]["conversation"]
    last = json.loads(workbench("-p", "more", "--resume", conversation, "--output-format", "json").stdout)
    assert (last["reason"], last["text"], last["conversation"]) == ("done", "Again.", conversation)
    assert last["usage"]["input_tokens"] > 0 and last["cost_usd"] > 0
    assert len(model.requests[2]["messages"]) == 5


def test_exit_codes_for_failure_and_the_step_limit(workbench, model):
    model.script(Scripted(status=401), say(use("find", glob="*")))
    failed = workbench("-p", "go")
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert workbench("-p", "go", "--max-steps", "1").returncode == 3


def test_the_newest_python_loads_little_of_the_sdk_and_still_reads_its_answers(project, model, tmp_path):
    (tmp_path / "workbench").symlink_to(REPOSITORY)
    code = (
        "import sys; from workbench.app.cli import main; "
        "print(main(), sum(name.startswith('anthropic.types.beta') for name in sys.modules))"
    )
    model.server.model_info = {
        "max_tokens": 4096,
        "capabilities": {"thinking": {"types": {"adaptive": {"supported": True}}}},
    }
    model.script(say(think("Hm."), "A look.", use("find", glob="*")), Scripted(status=401))
    done = subprocess.run(
        [need("python-for-workbench"), "-c", code, "-p", "go"],
        cwd=project,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        input="",
        capture_output=True,
        text=True,
    )
    status, loaded = map(int, done.stdout.split()[-2:])
    assert status == 1 and "key was rejected" in done.stderr and loaded < 1000
    last = model.requests[1]
    assert (last["max_tokens"], last["thinking"]["type"]) == (4096, "adaptive")
    assert [block["type"] for block in last["messages"][1]["content"]] == ["thinking", "text", "tool_use"]


def test_an_interrupt_ends_the_command_and_exits_130(project, model):
    model.script(say(use("run", command="""echo '@BLYCK@ {"label":"up"}'; sleep 60""")))
    command = [WORKBENCH, "-p", "go", "--approval", "all", "--output-format", "stream-json"]
    with subprocess.Popen(command, cwd=project, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        next(line for line in process.stdout if json.loads(line)["type"] == "probe")
        process.send_signal(signal.SIGINT)
        assert json.loads(process.stdout.readlines()[-1])["reason"] == "interrupted"
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere"], "nowhere does not exist"),
        (["docter"], "Did you mean `workbench doctor`?"),
        (["fix", "it"], "in quotes"),
        (["-p", "x", "--resume"], "needs an ID"),
        (["-p", ""], "needs a prompt"),
        (["-p", "x", "--resume", "../x"], "no conversation"),
        (["-p", "x", "--continue"], "no conversation to continue"),
        (["-p", "x", "--add-dir", "gone"], "does not exist"),
        (["-p", "x", "--max-steps", "0"], "max_steps"),
        ([], "needs a terminal"),
    ],
)
def test_bad_usage_exits_2_with_one_line(workbench, arguments, words):
    done = workbench(*arguments)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and words in done.stderr


def test_doctor_notices_a_base_url_that_is_no_address(workbench, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "127.0.0.1:9")
    done = workbench("doctor")
    assert done.returncode == 1 and "is no web address" in done.stdout


def test_a_deleted_current_folder_is_named(project):
    command = ["sh", "-c", 'rmdir "$PWD"; exec "$0" -p x', WORKBENCH]
    done = subprocess.run(command, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 2 and "current folder has been deleted" in done.stderr
