import json

from tests.support.model import say, use
from tests.support.programs import until
from workbench.core.events import Failed, Notice, PromptReturned, ToolStarted


async def test_start_and_prompt_hooks_add_context(agent, model, hook, heard):
    starts, prompts = heard("SessionStart"), heard("UserPromptSubmit")
    hook("SessionStart", "echo on-main", "startup")
    hook("UserPromptSubmit", "echo it-is-late")
    model.otherwise = say("Yes.")
    await agent.ask("one")
    await agent.ask("two")
    sent = json.dumps(model.requests[-1])
    assert (sent.count("on-main"), sent.count("it-is-late")) == (1, 2)
    await agent.session.compact()
    await agent.ask("three")
    assert [each["source"] for each in starts()] == ["startup", "compact"]
    assert [each["prompt"] for each in prompts()] == ["one", "two", "three"]


async def test_a_blocked_prompt_is_handed_back_and_never_sent(agent, model, hook):
    hook("UserPromptSubmit", "! grep -q password || { echo 'no secrets' >&2; exit 2; }")
    assert (await agent.ask("my password")).reason == "error"
    model.script(say(use("run", command="sleep 0.3")), say("Done."))
    turn = agent.ask("work")
    await until(lambda: agent.saw(ToolStarted))
    agent.ask("another password")
    assert (await turn).reason == "done"
    assert [each.text for each in agent.saw(PromptReturned)] == ["my password", "another password"]
    assert "no secrets" in agent.saw(Failed)[0].message and "password" not in json.dumps(
        model.requests[-1]["messages"]
    )


async def test_an_interrupt_ends_a_slow_hook_and_keeps_the_prompt(agent, hook, project):
    hook("UserPromptSubmit", "touch began; sleep 60")
    turn = agent.ask("long thought")
    await until((project / "began").exists)
    agent.session.interrupt()
    assert (await turn).reason == "interrupted" and agent.saw(PromptReturned)[0].text == "long thought"


async def test_a_stop_hook_sends_the_agent_back_but_not_for_ever(agent, model, hook, heard):
    inputs = heard("Stop")
    hook("Stop", """echo '{"decision": "block", "reason": "tests fail"}'""")
    model.otherwise = say("Finished.")
    assert (await agent.ask("go")).reason == "done"
    assert len(model.requests) == 9 and "tests fail" in json.dumps(model.requests[1]["messages"][-1])
    assert [each["stop_hook_active"] for each in inputs()] == [False] + [True] * 8
    assert "overridden" in agent.saw(Notice)[-1].message


async def test_a_hook_can_end_the_turn(agent, model, hook):
    hook("PostToolUse", """echo '{"continue": false, "stopReason": "enough"}'""")
    model.script(say(use("run", command="true")), say("Next turn."))
    assert (await agent.ask("go")).reason == "done" and len(model.requests) == 1
    assert "enough" in agent.saw(Notice)[-1].message
    await agent.ask("again")
    assert len(model.requests) == 2
