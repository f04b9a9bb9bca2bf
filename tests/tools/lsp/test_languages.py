import re

import pytest

from tests.tools.lsp.projects import SAMPLES, at, listed
from workbench.core.workspace.writer import Change
from workbench.tools.lsp.broker import wire
from workbench.tools.lsp.service import LanguageServers


@pytest.fixture(params=SAMPLES)
def sample(request, project):
    SAMPLES[request.param].create(project)
    return SAMPLES[request.param]


async def test_a_server_answers_in_full_from_its_first_request(sample, tool, bench, project):
    """One test, as most of its time goes to starting the server."""
    word = sample.word
    new = word[0] + "ally"
    assert (
        listed(await tool("lsp", action="references", symbol=word, **at(sample.definition)))
        == sample.references
    )
    await bench.service(LanguageServers).link.send(wire.Restart())
    assert listed(await tool("lsp", action="references", symbol=word, **at(sample.use))) == sample.references

    assert listed(await tool("lsp", action="definition", symbol=word, **at(sample.use))) == {
        sample.definition
    }
    assert word in (await tool("lsp", action="hover", symbol=word, **at(sample.use))).text
    assert sample.definition in listed(
        await tool("lsp", action="symbols", path=at(sample.definition)["path"])
    )
    assert sample.definition in listed(await tool("lsp", action="symbols", query=word))
    assert (await tool("lsp", action="diagnostics", path=at(sample.use)["path"])).summary == "no problems"

    preview = await tool("lsp", action="rename", symbol=word, new_name=new, **at(sample.use))
    assert {file.path for file in preview.views[0].files} == {at(each)["path"] for each in sample.references}
    assert all((project / name).read_bytes() == text.encode() for name, text in sample.files.items())
    applied = await tool("lsp", action="rename", symbol=word, new_name=new, apply=True, **at(sample.use))
    assert not applied.is_error and "diagnostics" not in applied.text, applied.text
    for name, text in sample.files.items():
        assert (project / name).read_bytes() == re.sub(rf'(?<!"){word}(?! in a)', new, text).encode()

    name, good, bad = sample.fault
    before = (project / name).read_bytes()
    broken = before.replace(good.encode(), bad.encode())
    notes = (await bench.writer.apply([Change(project / name, before, broken)])).notes
    assert f"{name}:{len(before.splitlines())}: error" in notes
    assert (await bench.writer.apply([Change(project / name, broken, b"\n" + broken)])).notes == ""

    # As a shell command would.
    use = project / at(sample.use)["path"]
    use.write_bytes(b"\r\n" + use.read_bytes())
    moved = f"{at(sample.use)['path']}:{at(sample.use)['line'] + 1}"
    found = listed(await tool("lsp", action="references", symbol=new, **at(sample.definition)))
    assert moved in found and sample.use not in found
