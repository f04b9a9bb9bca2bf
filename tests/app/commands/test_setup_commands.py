from tests.support.files import fill
from tests.support.programs import until
from workbench.core.permissions.book import RuleBook


async def test_permissions_lists_a_rule_and_removes_it_after_asking(screen, bench):
    book = bench.service(RuleBook)
    async with screen() as app:
        await app.send("/permissions")
        await app.sees("There are no rules.")
        book.save("Bash(make *)")
        await app.send("/permissions")
        await app.sees("allow Bash(make *)", "saved for this project")
        await app.press("enter")
        await app.click("[y] yes")
        await app.sees("Removed allow Bash(make *).")
    assert not list(book.entries())


async def test_skills_hooks_and_mcp_say_what_there_is_or_where_it_goes(screen, project):
    async with screen() as app:
        for command, answer in (("/skills", "There are none."), ("/hooks", "no hooks"), ("/mcp", "No MCP")):
            await app.send(command)
            await app.sees(answer)
        fill(project, {".agents/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ships it\n---\nGo.\n"})
        await app.send("/skills")
        await app.sees("project skill", "Ships it")


async def test_the_model_picker_takes_any_id_and_then_an_effort(screen, bench):
    async with screen() as app:
        await app.send("/model")
        await app.sees("per million")
        await app.send("another")
        await app.sees("The model's id")
        await app.send("my-model")
        await app.sees("Effort")
        await app.send("low")
        await until(lambda: (bench.settings.model, bench.settings.effort) == ("my-model", "low"))
