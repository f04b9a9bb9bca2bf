import re
import threading

from tests.support.model import results, say, use
from tests.support.programs import until
from workbench.core import events


def prompt_of(request):
    return request["messages"][0]["content"][0]["text"]


async def test_an_explorer_only_reads_and_its_report_and_history_can_be_read(agent, model, project):
    (project / "a.txt").write_text("alpha\n")
    model.script(
        say(use("task", prompt="look around")),
        say(
            use("read", path="a.txt"),
            use("write", path="b", content=""),
            use("lsp", action="rename", apply=True),
        ),
        say("It holds alpha."),
        lambda request: say(
            *(use("read", path=url) for url in re.findall(r"\w+://\w+", results(request)[0]))
        ),
        say("Done."),
    )
    finished = await agent.ask("go")
    assert prompt_of(model.requests[1]) == "look around"
    assert not {"write", "run", "task"} & {tool["name"] for tool in model.requests[1]["tools"]}
    assert [block.get("is_error") for block in model.requests[2]["messages"][-1]["content"]] == [
        None,
        True,
        True,
    ]
    report, history = results(model.requests[4])
    assert "It holds alpha." in report and "1:alpha" in history
    assert [spent.purpose for spent in agent.saw(events.Spent)].count("subagent") == 2
    assert finished.usage.input_tokens == sum(spent.usage.input_tokens for spent in agent.saw(events.Spent))


async def test_a_general_subagent_can_write_but_not_start_another(agent, model, project):
    model.script(
        say(use("task", prompt="do it", kind="general")),
        say(use("write", path="b", content="x"), use("task", prompt="deeper")),
        say("Done."),
        say("Done."),
    )
    await agent.ask("go")
    assert (project / "b").exists() and "no tool named 'task'" in results(model.requests[2])[1]


async def test_subagents_run_side_by_side_up_to_the_limit_and_all_stop(agent, model, bench):
    model.script(say(use("task", prompt="under the old limit")), say("Done."), say("Done."))
    await agent.ask("first")
    agent.events.clear()
    model.requests.clear()
    bench.change_setting("max_subagents", 2, save=False)
    model.script(say(*(use("task", prompt=f"job {number}") for number in range(3))))
    model.otherwise = say("Thinking…", break_after=3, resume=threading.Event())
    turn = agent.ask("go")
    await until(lambda: len({event.parent for event in agent.saw(events.TextStreamed)}) == 2)
    agent.session.interrupt()
    assert (await turn).reason == "interrupted"
    await until(lambda: model.server.abandoned == 2)
    assert len(set(map(prompt_of, model.requests[1:]))) == len(model.requests[1:]) == 2
