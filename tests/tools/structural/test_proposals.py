import asyncio

import pytest

from tests.support.programs import until
from tests.tools.lsp.projects import write
from workbench.core.events import Asked

RULE = {"pattern": "f($X)", "rewrite": "g($X)"}


@pytest.fixture(autouse=True)
def files(tool, bench, project):
    bench.writer.observers.clear()
    write(project, {"a.js": "f(1);\n", "b.js": "f(2);\n"})


def contents(project):
    return (project / "a.js").read_text() + (project / "b.js").read_text()


async def test_a_proposal_writes_nothing_until_it_is_applied(tool, project):
    proposed = await tool("ast_edit", **RULE)
    assert proposed.summary == "proposal p1: 2 changes in 2 files"
    assert [file.hunks.split("\n")[1:] for file in proposed.views[0].files] == [
        ["-f(1);", "+g(1);"],
        ["-f(2);", "+g(2);"],
    ]
    assert contents(project) == "f(1);\nf(2);\n"
    applied = await tool("resolve", action="apply", reason="f is going away")
    assert applied.views[0].text == "Applied p1: f is going away"
    assert contents(project) == "g(1);\ng(2);\n"
    assert "already applied" in (await tool("resolve", action="apply", reason="again")).text


async def test_a_rejected_proposal_keeps_its_reason_and_an_earlier_one_can_be_named(tool, project):
    await tool("ast_edit", **RULE)
    await tool("ast_edit", pattern="f($X)", rewrite="h($X)")
    rejected = await tool("resolve", action="reject", reason="wrong name")
    assert rejected.views[0].text == "Rejected p2: wrong name"
    assert "already rejected" in (await tool("resolve", action="apply", reason="oops")).text
    assert "no proposal p9" in (await tool("resolve", action="apply", reason="oops", proposal="p9")).text
    await tool("resolve", action="apply", reason="right name", proposal="p1")
    assert contents(project) == "g(1);\ng(2);\n"


async def test_a_file_changed_since_refuses_the_whole_proposal(tool, project):
    await tool("ast_edit", **RULE)
    write(project, {"b.js": "f(3);\n"})
    result = await tool("resolve", action="apply", reason="tidier")
    assert result.is_error and "b.js changed since proposal p1" in result.text
    assert contents(project) == "f(1);\nf(3);\n"


async def test_overlapping_matches_are_shown_as_collisions(tool, project):
    write(project, {"a.js": "f(f(1));\n"})
    result = await tool("ast_edit", rules=[RULE, {"pattern": "f(2)", "rewrite": "two"}])
    assert result.summary.endswith("2 changes in 2 files, 2 collisions")
    assert "a.js:1: f(1) (rule 1) overlaps" in result.views[0].text
    assert "b.js:1: f(2) (rule 2) overlaps" in result.views[0].text
    await tool("resolve", action="apply", reason="outer first")
    assert contents(project) == "g(f(1));\ng(2);\n"


async def test_only_applying_asks_for_approval_and_shows_the_diff(tool, bench, project):
    bench.change_setting("approval", "ask", save=False)
    bench.questions.attended = True
    await tool("ast_edit", **RULE)
    applying = asyncio.ensure_future(tool("resolve", action="apply", reason="tidier"))
    [asked] = await until(lambda: [event for event in tool.events if isinstance(event, Asked)])
    assert [file.path for file in asked.views[1].files] == ["a.js", "b.js"]
    assert contents(project) == "f(1);\nf(2);\n"
    bench.questions.answer(asked.id, "y")
    assert not (await applying).is_error
    assert contents(project) == "g(1);\ng(2);\n"


async def test_a_read_only_root_is_left_out_and_named(tool, bench, project):
    write(other := project.parent / "library", {"c.js": "f(3);\n"})
    bench.roots.add(other, read_only=True)
    assert "was added read-only" in (await tool("ast_edit", **RULE)).text
    await tool("resolve", action="apply", reason="tidier")
    assert contents(project) + (other / "c.js").read_text() == "g(1);\ng(2);\nf(3);\n"


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"pattern": "f($X)"}, "needs pattern and rewrite"),
        ({}, "needs pattern and rewrite"),
        ({"pattern": "f($X)", "rewrite": "g($Y)"}, "uses $Y, which the pattern does not capture"),
        ({"pattern": "f($X)", "rewrite": "f($X)"}, "nothing would change"),
        ({"rules": [RULE, {"pattern": "f(", "rewrite": ""}]}, "`f(` does not parse"),
    ],
)
async def test_a_bad_rule_is_explained(arguments, says, tool):
    result = await tool("ast_edit", **arguments)
    assert result.is_error and says in result.text, result.text


async def test_a_project_large_enough_for_workers_is_searched_and_rewritten_alike(tool, project):
    for path in project.iterdir():
        path.unlink()
    for number in range(40):
        (project / f"m{number:02}.js").write_bytes(b"f(%d);\r\n" % number)
    found = await tool("ast_grep", pattern="f($X)")
    assert found.text.split("\n")[1:] == [f"m{n:02}.js:1: f({n})  [$X={n}]" for n in range(40)]
    assert (await tool("ast_edit", pattern="f($X)", rewrite="g($X")).is_error
    await tool("ast_edit", pattern="f($X)", rewrite="g($X)")
    await tool("resolve", action="apply", reason="Renamed.")
    assert [path.read_bytes() for path in sorted(project.iterdir())] == [b"g(%d);\r\n" % n for n in range(40)]
