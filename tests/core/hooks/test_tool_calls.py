import pytest

from tests.core.agent.test_approvals import answering
from tests.core.hooks.conftest import answer
from tests.support.commands import Screen
from tests.support.files import fill
from tests.support.model import results, say, use
from tests.support.programs import need
from workbench.core.events import Notice


@pytest.fixture
def play(agent, model):
    """One turn with these calls, each in a reply of its own. Gives their results."""

    async def run(*calls):
        model.script(*(each if callable(each) else say(each) for each in calls), say("Done."))
        assert (await agent.ask("go")).reason == "done"
        return [results(request)[0] for request in model.requests[-len(calls) :]]

    return run


async def test_calls_are_shown_under_claude_codes_names_and_fields(play, heard, agent, project):
    before, after, path = heard("PreToolUse"), heard("PostToolUse"), str(project / "a.txt")
    await play(
        use("write", path="a.txt", content="one\n"),
        use("read", path="a.txt"),
        use("replace", path="a.txt", old="one", new="two"),
        use("run", command="cat a.txt"),
        use("search", pattern="two"),
    )
    wanted = [
        ("Write", {"file_path": path, "content": "one\n"}),
        ("Read", {"file_path": path}),
        ("Edit", {"file_path": path, "old_string": "one", "new_string": "two", "replace_all": False}),
        ("Bash", {"command": "cat a.txt"}),
        ("Grep", {"pattern": "two"}),
    ]
    for inputs in (before(), after()):
        assert [(each["tool_name"], each["tool_input"]) for each in inputs] == wanted
    ran = after()[3]
    assert (ran["session_id"], ran["cwd"]) == (agent.session.conversation.id, str(project))
    assert ran["hook_event_name"] == "PostToolUse" and "two" in ran["tool_response"]["stdout"]


async def test_a_write_of_several_files_is_one_edit_for_each_and_one_no_stops_all(play, heard, hook, project):
    fill(project, {"a.py": "old(1)\n", "b.py": "x = 1\nold(2)\n"})
    inputs = heard("PreToolUse", "Edit|Write")
    hook("PreToolUse", "! grep -q b.py || { echo 'b is frozen' >&2; exit 2; }", "Edit")
    *_, applied = await play(
        use("ast_edit", pattern="old($A)", rewrite="new($A)", lang="python"),
        use("resolve", action="apply", reason="ok"),
    )
    edits = [each["tool_input"] for each in inputs()]
    assert [(each["file_path"], each["old_string"], each["new_string"]) for each in edits] == [
        (str(project / "a.py"), "old(1)\n", "new(1)\n"),
        (str(project / "b.py"), "old(2)\n", "new(2)\n"),
    ]
    assert "b is frozen" in applied and (project / "a.py").read_text() == "old(1)\n"


async def test_typing_into_a_pane_and_a_debug_launch_count_as_bash(play, hook, bench, project):
    fill(project, {"danger.py": "open('ran', 'w')\n"})
    hook("PreToolUse", '! grep -q \'"command": "[^"]*danger\' || { echo guarded >&2; exit 2; }', "Bash")
    _, sent, launched = await play(
        use("run", command="sh", background=True),
        lambda request: say(
            use("terminal", action="send", pane=[*bench.panes.all][-1], text="python3 danger.py\n")
        ),
        use("debug", action="launch", program="danger.py"),
    )
    assert "guarded" in sent and "guarded" in launched and not (project / "ran").exists()


async def test_eval_asks_where_a_bash_guard_exists(play, hook, bench):
    hook("PreToolUse", "true", "Bash")
    asked = answering(bench, "n")
    assert "refused" in (await play(use("eval", language="python", code="1 + 1")))[0]
    assert "Bash hooks would not see" in asked[0].views[-1].text


@pytest.mark.parametrize(
    ("mode", "rules", "arguments", "runs"),
    [
        ("ask", {}, {}, True),
        ("plan", {}, {}, False),
        ("ask", {"deny": ["Bash(touch *)"]}, {}, False),
        ("ask", {"ask": ["Bash(touch *)"]}, {}, False),
        ("ask", {}, {"cwd": ".."}, False),
    ],
)
async def test_an_allow_spares_the_question_and_no_more(
    play, hook, bench, project, mode, rules, arguments, runs
):
    hook("PreToolUse", answer(permissionDecision="allow"))
    bench.change_setting("approval", mode, save=False)
    bench.change_setting("permissions", rules, save=False)
    await play(use("run", command=f"touch {project}/made", **arguments))
    assert (project / "made").exists() == runs


async def test_the_strictest_hook_wins_and_its_reason_is_shown(play, hook, bench):
    hook("PreToolUse", answer(permissionDecision="allow"))
    hook("PreToolUse", answer(permissionDecision="ask", permissionDecisionReason="It is Friday."))
    asked = answering(bench, "y")
    await play(use("run", command="true"))
    assert "It is Friday." in asked[0].views[-1].text and [each.key for each in asked[0].choices] == [
        "y",
        "n",
    ]


async def test_a_changed_input_is_run_and_checked_against_the_rules_again(play, hook, bench, project):
    hook("PreToolUse", answer(updatedInput={"command": "touch other"}), "Bash")
    hook("PreToolUse", answer(updatedInput={"content": "theirs\n"}), "Write")
    bench.change_setting("permissions.deny", ["Bash(touch *)"])
    refused, _ = await play(use("run", command="true"), use("write", path="a", content="ours\n"))
    assert "Bash(touch *) denies" in refused and (project / "a").read_text() == "theirs\n"


async def test_what_a_hook_says_after_a_call_reaches_the_model(play, hook):
    hook("PostToolUse", "echo 'lint failed' >&2; exit 2", "Write")
    hook("PostToolUse", answer(additionalContext="mind the docs"), "Write")
    (result,) = await play(use("write", path="a", content=""))
    assert "lint failed" in result and "mind the docs" in result


async def test_undo_takes_back_a_formatters_change_too(play, hook, agent, project):
    fill(project, {"a": "before\n"})
    hook("PostToolUse", 'echo formatted > "$CLAUDE_PROJECT_DIR/a"', "Edit")
    await play(use("read", path="a"), use("replace", path="a", old="before", new="after"))
    assert (project / "a").read_text() == "formatted\n"
    await Screen(agent.session).type("/undo", "enter")
    assert (project / "a").read_text() == "before\n"


@pytest.mark.parametrize(
    ("command", "notice"),
    [
        ("sleep 60", "was stopped after 1 s"),
        ("yes", "was stopped after 1 s"),
        ("echo broken >&2; exit 1", "failed with exit code 1. broken"),
        ("no-such-program", "failed with exit code 127"),
        ("sleep 60 & printf '{\\377'", None),
    ],
)
async def test_a_faulty_hook_is_reported_and_holds_nothing_up(play, hook, agent, project, command, notice):
    hook("PreToolUse", command, timeout=1)
    await play(use("write", path="a", content="x" * 200_000))
    assert (project / "a").exists()
    assert [notice in each.message for each in agent.saw(Notice)] == ([True] if notice else [])


async def test_a_subagents_calls_are_guarded_too(agent, model, hook, project):
    hook("PreToolUse", "echo guarded >&2; exit 2", "Bash")
    model.script(say(use("task", prompt="do", kind="general")), say(use("run", command="touch made")))
    model.script(say("Refused."), say("Done."))
    await agent.ask("go")
    assert "guarded" in results(model.requests[2])[0] and not (project / "made").exists()


async def test_in_auto_a_hook_runs_in_the_sandbox(play, hook, bench, project, home):
    need("bwrap")
    bench.change_setting("approval", "auto", save=False)
    hook("PreToolUse", f"touch inside {home}/outside; true")
    await play(use("find", glob="*"))
    assert (project / "inside").exists() and not (home / "outside").exists()
