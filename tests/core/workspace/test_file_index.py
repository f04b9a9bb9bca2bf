from tests.support.programs import until
from workbench.core.workspace.file_index import FileIndex


async def test_a_name_beats_a_path_which_beats_loose_letters(bench, tool, project):
    for name in ("c/a/r/t.py", "cart/x.py", "deep/er/Cart.py", "other.py", "ignored/cart.py", "a[1].py"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()
    (project / ".gitignore").write_text("ignored\n")
    index = bench.service(FileIndex)
    await index.refresh()
    await until(lambda: index.search("cart", print) == ["deep/er/Cart.py", "cart/x.py", "c/a/r/t.py"])
    await until(lambda: index.search("[1]", print) == ["a[1].py"])
    await tool("write", path="fresh.txt", content="")
    await until(lambda: index.search("fresh", print) == ["fresh.txt"])
