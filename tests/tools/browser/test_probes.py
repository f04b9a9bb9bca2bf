import pytest

from tests.support.programs import need, until
from tests.support.site import serving
from tests.support.watching import free_port, probe, seen, use_node, write

APP = """
    import { useState } from "react";
    import { twice } from "./plain.js";

    type Item = { name: string };
    const first: Item[] = [{ name: "pen" }];

    export function App() {
      const [items, setItems] = useState(first);
      const add = (event: { target: unknown }) => {
        setItems([...items, { name: `cup ${twice(items.length)}` }]);
      };
      return (
        <main>
          <button onClick={add}>Add</button>
          {items.map((item) => (
            <p key={item.name}>{item.name}</p>
          ))}
        </main>
      );
    }
"""
VITE = {
    "index.html": '<div id="root"></div>\n<script type="module" src="/src/main.tsx"></script>',
    "vite.config.mjs": 'import react from "@vitejs/plugin-react";\n'
    'export default { plugins: [react()], cacheDir: ".cache" };',
    "src/App.tsx": APP,
    "src/plain.js": 'import "react";\nexport function twice(n) {\n  return n * 2;\n}\n',
    "src/unused.ts": "export const never = 1;\n",
    "src/main.tsx": """
        import { createRoot } from "react-dom/client";
        import { App } from "./App";
        const root = document.getElementById("root")!;
        createRoot(root).render(<App />);
    """,
}


@pytest.fixture
def browser(tool):
    need("chromium")
    return lambda action, **arguments: tool("browser", action=action, **arguments)


@pytest.fixture
async def vite(tool, project, monkeypatch):
    use_node(monkeypatch, project)
    write(project, VITE)

    async def serve(command):
        port = free_port()
        await tool("run", command=f"{command} --host 127.0.0.1 --port {port}", background=True)
        await tool(
            "run", command=f"until curl -s --noproxy '*' 127.0.0.1:{port}; do sleep 0.2; done", timeout_s=90
        )
        return f"http://127.0.0.1:{port}/"

    return serve


async def test_a_vite_and_react_app_is_probed_from_its_first_line_and_across_a_hot_reload(
    browser, vite, bench, project
):
    probes = [
        probe("src/App.tsx", 16, "item.name"),
        probe("src/main.tsx", 4, "root", label="start"),
        probe("src/App.tsx", 10, "items.length", label="add", condition="items.length > 1"),
        probe("src/plain.js", 3, "n", label="plain"),
        probe("src/unused.ts", 1, "1", label="unused"),
    ]
    opened = (await browser("open", url=await vite("npx vite"), probes=probes, timeout_s=60)).text
    await until(lambda: seen(bench))
    assert "src/unused.ts:1: not loaded so far" in opened
    assert (seen(bench)[-1], seen(bench, "start")[-1]) == ("pen", "[HTMLDivElement]")
    assert {(each.loc, each.source) for each in bench.probes.read(label="p").events} == {
        ("src/App.tsx:16", "debugger")
    }
    clicked = (await browser("click", target="Add")).text
    assert '{"item.name": "cup 2"}' in clicked
    assert "its condition was never true" in clicked
    source = project / "src/App.tsx"
    source.write_text("// Two lines\n// more.\n" + source.read_text())
    await until(lambda: bench.probes.read(label="p").events[-1].loc == "src/App.tsx:18")
    await browser("click", target="Add")
    assert (seen(bench, "add"), seen(bench, "plain")) == ([2], [1, 2])


async def test_a_built_app_is_probed_through_its_source_map(browser, vite, bench):
    url = await vite("npx vite build --sourcemap --minify false && npx vite preview")
    await browser("open", url=url, probes=[probe("src/App.tsx", 16, "item.name")], timeout_s=60)
    await until(lambda: seen(bench) == ["pen"])


async def test_plain_and_inline_scripts_and_what_gave_nothing(browser, project, bench):
    page = "<p>Hi</p>\n<script src=lib/a.js></script>\n<script>let n = f(1);\nn += 1;\ndebugger;</script>"
    write(
        project,
        {
            "index.html": page,
            "lib/a.js": "function f(x) {\n  if (!x)\n    x = 5;\n  return x;\n}",
            "a.py": "x",
        },
    )
    probes = [probe("index.html", 4, "n"), probe("lib/a.js", 4, "x + 1"), probe("lib/a.js", 4, "x + 2")]
    with serving(project) as site:
        text = (
            await browser(
                "open", url=site.url, probes=[*probes, probe("lib/a.js", 3, "x"), probe("a.py", 1, "x")]
            )
        ).text
        assert seen(bench) == [2, 3, 1]
        assert "lib/a.js:3: not reached so far" in text
        assert "a.py:1: not watched: a page runs only JavaScript" in text
        await browser("open")
        await browser("open", probes=[])
        assert seen(bench) == [2, 3, 1] * 2
