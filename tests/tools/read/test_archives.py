import gzip
import io
import tarfile
import zipfile

import pytest

from tests.tools.read.test_documents import RATES


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


@pytest.mark.parametrize("pack", [zipped, tarred])
async def test_members_are_read_by_the_same_rules(read, refusal, project, pack):
    members = {"src/x.py": "a\r\nb\r\nc\r\n".encode("utf-16"), "r.pdf": RATES.read_bytes(), "../x": b"out"}
    (project / "a").write_bytes(pack(members | {"in.zip": zipped({"deep.txt": "deep"})}))
    listing = await read("a")
    assert "src/x.py (20 bytes)" in listing and "../x (3 bytes; unsafe" in listing
    assert (await read("a:src/x.py:2-3")).startswith("[a:src/x.py]\n2:b\n3:c")
    assert "| domestic | 4.50 |" in await read("a:r.pdf:1")
    assert "1:deep" in await read("a:in.zip:deep.txt")
    assert "leads out of the archive" in await refusal("a:../x")
    assert "no member 'nope'" in await refusal("a:nope")
    assert [path.name for path in project.parent.rglob("*")] == ["project", "a"]


async def test_bombs_are_refused(refusal, project):
    zeros = bytes(101_000_000)
    (project / "a.zip").write_bytes(zipped({"word/document.xml": zeros}))
    (project / "a.gz").write_bytes(gzip.compress(bytes(10**6), 1) * 2000)
    nested = b"core"
    for _ in range(5):
        nested = gzip.compress(nested)
    (project / "nested.gz").write_bytes(nested)
    for path in ("a.zip", "a.zip:word/document.xml", "a.gz", "nested.gz"):
        assert "archive bomb" in await refusal(path)


async def test_an_entity_bomb_in_a_document_is_refused(refusal, project):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    xml = f'<!DOCTYPE d [<!ENTITY e0 "laugh">{entities}]><d>&e10;</d>'
    (project / "a.docx").write_bytes(zipped({"word/document.xml": xml}))
    assert "damaged" in await refusal("a.docx")


async def test_a_compressed_log_reads_as_text(read, project):
    (project / "a.log.gz").write_bytes(gzip.compress(b"one\ntwo\n"))
    assert "2:two" in await read("a.log.gz:-1")


async def test_a_compressed_log_reads_as_its_text_and_is_not_called_damaged(tool, project):
    (project / "app.log.gz").write_bytes(gzip.compress(b"started\n"))
    assert (await tool("read", path="app.log.gz")).text == "[app.log.gz]\n1:started"
