import pytest

from tests.support.files import fill
from tests.support.programs import need


async def test_lua_says_nothing_of_a_clean_or_unchanged_file_and_is_still_right(tool, project):
    need("lua-language-server")
    fill(project, {"a.lua": "local a = 1\nprint(a)\n"})

    async def problems():
        return (await tool("lsp", action="diagnostics", path="a.lua")).text

    assert await problems() == "No problems in 1 file"
    assert "a.lua:2: error" in (await tool("replace", path="a.lua", old="(a)", new="(a")).text
    await tool("replace", path="a.lua", old="1", new="2")
    assert "a.lua:2: error" in await problems()
    await tool("replace", path="a.lua", old="(a", new="(a)")
    assert await problems() == "No problems in 1 file"


@pytest.mark.parametrize(
    ("server", "files"),
    [
        ("css", {"bad.scss": ".a { .b { top: 0 }\n", "bad.less": ".a { top: }\n", "ok.scss": "$a: 1px;\n"}),
        (
            "json",
            {
                "bad.json": "{ // no\n}",
                "tsconfig.app.json": '{ // yes\n"a": 1,\n}',
                "jsconfig.json": "{//\n}",
            },
        ),
    ],
)
async def test_each_dialect_is_judged_by_its_own_rules(tool, project, server, files):
    need(f"vscode-{server}-language-server")
    fill(project, files)
    for name in files:
        text = (await tool("lsp", action="diagnostics", path=name)).text
        assert ": error: " in text if name.startswith("bad") else text == "No problems in 1 file"
