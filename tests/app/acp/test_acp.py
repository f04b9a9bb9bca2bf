import json
import threading

from tests.support.files import fill
from tests.support.model import Scripted, results, say, think, use
from tests.support.programs import until
from tests.tools.mcp.test_loose_servers import LOOSE

ENDED, CANCELLED = {"stopReason": "end_turn"}, {"stopReason": "cancelled"}


async def test_a_turn_streams_asks_and_shows_its_diff_and_can_be_loaded_later(open_editor, model, project):
    fill(project, {"a.py": "one\ntwo\n"})
    editor, path = await open_editor(), str(project / "a.py")
    model.script(say(think("Hmm."), "Let me look at that file first.", use("read", path="a.py:2")))
    model.script(
        say(use("replace", path="a.py", old="two", new="2"), use("run", command="rm a.py")), say("Done.")
    )
    editor.choices = ["allow_once", "reject_once"]
    session = await editor.new()
    assert await editor.prompt(session, "fix it") == ENDED
    assert (project / "a.py").read_text() == "one\n2\n"
    assert len(editor.saw("agent_message_chunk")) > 2 and editor.text("agent_thought_chunk") == "Hmm."
    read, replace, run = editor.saw("tool_call")
    assert [each["kind"] for each in (read, replace, run)] == ["read", "edit", "execute"]
    assert read["locations"] == [{"path": path, "line": 2}]
    diff = {"type": "diff", "path": path, "oldText": "one\ntwo\n", "newText": "one\n2\n"}
    asked = editor.permissions[0]["toolCall"]
    assert (asked["toolCallId"], asked["content"]) == (replace["toolCallId"], [diff])
    last = {each["toolCallId"]: each for each in editor.saw("tool_call_update")}
    assert [each["status"] for each in last.values()] == ["completed", "completed", "failed"]
    assert last[replace["toolCallId"]]["content"] == [diff]
    await editor.close()

    later = await open_editor()
    (listed,) = (await later.request("session/list", cwd=str(project)))["sessions"]
    assert (listed["sessionId"], listed["title"]) == (session, "fix it")
    await later.request("session/load", sessionId=session, cwd=str(project), mcpServers=[])
    assert later.text("user_message_chunk") == "fix it" and later.text() == editor.text()
    assert len(later.saw("tool_call")) == 3
    model.script(say("Still here."))
    assert await later.prompt(session, "and now?") == ENDED
    assert "fix it" in json.dumps(model.requests[-1])


async def test_conversations_run_at_once_with_their_own_modes_and_cancel_alone(editor, model, project):
    planning, free = await editor.new("plan"), await editor.new("all")
    model.script(
        say("A long and slow reply that goes on.", break_after=3, resume=(resume := threading.Event()))
    )
    slow = editor.prompt(planning, "think")
    await until(lambda: editor.text(session=planning))
    assert "still working" in (await editor.prompt(planning, "more"))["error"]
    model.script(say(use("write", path="a", content="")), say("Wrote it."))
    assert await editor.prompt(free, "write") == ENDED
    assert (project / "a").exists() and editor.text(session=free) == "Wrote it." and not slow.done()
    editor.cancel(planning)
    assert await slow == CANCELLED
    resume.set()
    model.script(say(use("write", path="b", content="")), say(use("plan", plan="Write b.")), say("Going."))
    editor.choices = ["allow_once"]
    await editor.prompt(planning, "write")
    assert "plan mode" in results(model.requests[-2])[0]
    assert editor.saw("current_mode_update", planning)[-1]["currentModeId"] != "plan"


async def test_cancelling_ends_a_command_and_an_open_request(editor, model, project):
    session = await editor.new()
    model.script(say(use("run", command="touch never")), say(use("run", command="touch began; sleep 60")))
    turn = editor.prompt(session, "go")
    await until(lambda: editor.permissions)
    editor.cancel(session)
    assert await turn == CANCELLED
    editor.choices = ["allow_once"]
    turn = editor.prompt(session, "go")
    await until((project / "began").exists)
    editor.cancel(session)
    assert await turn == CANCELLED and not (project / "never").exists()


async def test_unsaved_text_is_read_and_edited_and_never_lost(editor, model, project):
    fill(project, {"a.py": "saved\n", "b.py": "old(1)\n"})
    editor.buffers = {str(project / "a.py"): "saved\ntyped\n", str(project / "b.py"): "old(1)\ntyped\n"}
    model.script(say(use("read", path="a.py")), say(use("replace", path="a.py", old="saved", new="changed")))
    model.script(say(use("ast_edit", pattern="old($A)", rewrite="new($A)", lang="python")))
    model.script(say(use("resolve", action="apply", reason="ok")), say("Done."))
    await editor.prompt(await editor.new("edits"), "go")
    assert "2:typed" in results(model.requests[1])[0]
    assert (project / "a.py").read_text() == editor.buffers[str(project / "a.py")] == "changed\ntyped\n"
    assert "unsaved changes" in results(model.requests[4])[0] and (project / "b.py").read_text() == "old(1)\n"


async def test_commands_attachments_and_the_editors_mcp_servers_reach_the_model(editor, model, project):
    fill(project, {".claude/commands/ship.md": "Ship $ARGUMENTS.", "a b.txt": "linked-words\n"})
    session = await editor.new(servers=[{"name": "loose", "env": [], **LOOSE}])
    (offered,) = await until(lambda: editor.saw("available_commands_update"))
    assert [each["name"] for each in offered["availableCommands"]] == ["ship", "compact"]
    link = {"type": "resource_link", "uri": (project / "a b.txt").as_uri(), "name": "a b.txt"}
    selection = {
        "type": "resource",
        "resource": {"uri": f"{(project / 'c').as_uri()}#L3:4", "text": "chosen-words"},
    }
    model.script(say("Shipped."))
    await editor.prompt(session, "/ship v2 ", link, selection)
    sent = json.dumps(model.requests[0])
    assert all(words in sent for words in ("Ship v2", "linked-words", "c:3-4", "chosen-words"))
    await until(lambda: "malformed" in editor.text())
    model.script(say("Yes."))
    await editor.prompt(session, "again")
    assert "mcp__loose__echo" in json.dumps(model.requests[1])


async def test_a_fault_is_an_error_that_names_its_cause(editor, model, project):
    session, place = await editor.new(), {"cwd": str(project), "mcpServers": []}
    model.script(Scripted(status=401, message="no"))
    for answer, words in (
        (editor.prompt(session, "hi"), "key was rejected"),
        (editor.prompt("nope", "hi"), "No conversation 'nope'"),
        (editor.request("session/new", cwd=str(project / "gone"), mcpServers=[]), "does not exist"),
        (editor.request("session/load", sessionId="../nope", **place), "no conversation"),
        (editor.request("session/set_mode", sessionId=session, modeId="yolo"), "There is no mode"),
    ):
        assert words in (await answer)["error"]
    assert "empty" in (await editor.prompt(session, " "))["error"]
