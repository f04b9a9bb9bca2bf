import asyncio
import os
import re
import signal
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest
from playwright.async_api import BrowserContext

from tests.support.model import say, use
from tests.support.programs import WORKBENCH, children_with, need, until
from tests.support.site import serving, virtual_display
from workbench.core import events
from workbench.tools.browser import chromium
from workbench.tools.browser.service import Tabs

FORM = """<meta http-equiv=Content-Security-Policy content="script-src 'self' 'unsafe-inline'">
<title>Form</title><label>Name <input id=name
onkeydown="if (event.key == 'Enter') out.append('hi ' + value)"></label>
<select aria-label=Size><option>S<option>L</select><p id=out></p>
<button onclick="alert('a'); out.append(confirm('sure?'), prompt('who?'))">Ask</button>
<button disabled>Off</button><i>twice</i><i>twice</i><a href=form.html target=_blank>Pop</a>
<h2>Search</h2><label>Search: <input name=query></label><label><input type=checkbox>Agree</label>
<input type=file id=upload><details open></details><b onclick="out.append('more')">Details</b>
<iframe srcdoc="<button onclick='this.innerText = `pressed`'>Inner</button>"></iframe>"""


def probe(label):
    return f"""console.log('@BLYCK@ {{"label":"{label}"}}');"""


def running_on(state):
    """The browser's processes, known by the profile under that folder."""
    return [p for p in psutil.process_iter(["cmdline"]) if str(state) in " ".join(p.info["cmdline"] or ())]


def driver():
    return children_with("run-driver")[0]


@pytest.fixture
def site(project):
    need("chromium")
    (project / "form.html").write_text(FORM)
    with serving(project) as server:
        yield server


@pytest.fixture
def browser(tool):
    return lambda action, **arguments: tool("browser", action=action, **arguments)


async def test_a_page_is_worked_by_refs_selectors_and_words_in_named_tabs(browser, site, bench, model):
    page = (await browser("open", url=f"{site.url}/form.html")).text
    name, inner = (re.search(rf'"{word}" \[ref=(\w+)', page)[1] for word in ("Name", "Inner"))
    await browser("fill", target=name, text="Zoë")
    assert "hi Zoë" in (await browser("press", target="#name", text="return")).text
    assert '"L" [selected]' in (await browser("fill", target="Size", text="L")).text
    assert "pressed" in (await browser("click", target=inner)).text
    asked = (await browser("click", target="Ask", text="me")).text
    assert "trueme" in asked and "[confirm dialog accepted: sure?]" in asked
    assert (await browser("evaluate", text="({n: out.childNodes.length})")).text == '{"n":3}'
    for code, value in {
        "const got = await fetch('/'); return got.status": "200",
        "const got = await fetch('/')\ngot.status": "200",
        "{a: document.querySelectorAll('h2'), b: new Set([NaN])}": '{"a":["<h2>Search</h2>"],"b":["NaN"]}',
        "function one() { return 1 }\none()": "1",
    }.items():
        assert (await browser("evaluate", text=code)).text == value
    assert (await browser("evaluate", target="h2", text="h => h.tagName")).text == '"H2"'
    for number, target in enumerate(("Search", "query", 'textbox "Search:"'), 700):
        assert str(number) in (await browser("fill", target=target, text=number)).text
    assert "[checked]" in (await browser("fill", target="Agree", text="true")).text
    assert '"S" [selected]' in (await browser("click", target="S")).text
    assert "more" in (await browser("click", target="Details")).text
    await browser("fill", target="upload", text="form.html")
    await browser("observe", target="h2")
    assert not (await browser("click", target=f'textbox "Name" [ref={name}]')).is_error
    assert (await browser("evaluate", text="upload.files[0].name")).text == '"form.html"'
    assert "Directory listing" in (await browser("observe", url="/")).text
    await browser("open", url="/form.html")
    assert (await browser("screenshot")).images[0].media_type == "image/png"
    assert (
        "HTTP 404" in (await browser("open", tab="other", url=site.url.removeprefix("http://") + "/no")).text
    )
    await browser("click", tab="main", target="Pop")
    while "tab-2" not in (await browser("tabs")).text:
        await asyncio.sleep(0.05)
    await browser("close", tab="other")
    assert [line.split()[0] for line in (await browser("tabs")).text.split("\n")] == ["main", "tab-2"]
    assert "ANTHROPIC_BASE_URL" in driver().environ() and "ANTHROPIC_API_KEY" not in driver().environ()
    assert running_on(os.environ["XDG_STATE_HOME"])
    await bench.aclose()
    assert not running_on(os.environ["XDG_STATE_HOME"])


async def test_each_mistake_is_named_and_the_browser_goes_on(browser, site, bench, monkeypatch):
    async def fault(action, **arguments):
        result = await browser(action, **arguments)
        assert result.is_error
        return result.text

    assert "No tab is open" in await fault("observe")
    assert "fill needs target and text" in await fault("fill")
    assert "not javascript" in await fault("open", url="javascript:void(0)")
    assert "outside the workspace" in await fault("open", url=Path(__file__).as_uri())
    with socket.socket() as unready:
        unready.bind(("127.0.0.1", 0))
        assert "REFUSED" in await fault("open", url=f"127.0.0.1:{unready.getsockname()[1]}")
    assert "Form" in (await browser("open", url=f"{site.url}/form.html")).text
    assert "The options are: S, L" in await fault("fill", target="Size", text="XL")
    assert "not a file in the workspace" in await fault("fill", target="#upload", text=__file__)
    (bench.roots.cwd / "private.txt").touch()
    bench.change_setting("permissions.deny", ["Read(private.txt)"], save=False)
    assert "denies reading" in await fault("fill", target="#upload", text="private.txt")
    assert "No visible field" in await fault("fill", target="Ask", text="x", timeout_s=0.5)
    assert "The tabs are: main" in await fault("observe", tab="x")
    assert "Observe it again" in await fault("click", target="e999")
    assert "2 elements match" in await fault("click", target="twice")
    assert "not enabled" in await fault("click", target="Off", timeout_s=1)
    assert "nope is not defined" in await fault("evaluate", text="nope")
    assert "never yielded was stopped" in await fault("evaluate", text="while (true) {}", timeout_s=0.2)
    assert (await browser("evaluate", text="1 + 1")).text == "2"
    assert "stuck" in await fault("evaluate", text="document.cookie = 'a=1'; for (;;) alert()", timeout_s=0.2)
    assert "Form" in (await browser("open")).text
    assert (await browser("evaluate", text="document.cookie")).text == '"a=1"'
    for process in running_on(os.environ["XDG_STATE_HOME"]):
        if os.getsid(process.pid) == process.pid:
            process.kill()
    while "main" in (await browser("tabs")).text:
        await asyncio.sleep(0.05)
    # As when the news of its pages has come, and that of its context not yet.
    monkeypatch.setattr(BrowserContext, "is_closed", lambda context: False)
    assert "Form" in (await browser("open", url="form.html")).text
    await browser("evaluate", text="document.body.style.height = '200000px'")
    assert "This is its start" in (await browser("screenshot", target="body")).text
    driver().kill()
    while "main" in (await browser("tabs")).text:
        await asyncio.sleep(0.05)
    assert "Form" in (await browser("open", url="form.html")).text


async def test_probes_and_crashes_arrive_from_pages_frames_and_workers(browser, site, project, bench):
    (project / "frame.html").write_text(f"<script>{probe('frame')}</script>")
    for name in ("worker", "shared", "service"):
        (project / f"{name}.js").write_text(
            f"{probe(name)}\nsetTimeout(() => {{ throw new Error('{name}') }})"
        )
    (project / "app.js").write_text(
        f"""{probe("page")} console.log('%cpl%s', 'color: red', 'ain'); console.log('@BLYCK@ {{broken');
        new Worker('worker.js'); new SharedWorker('shared.js');
        navigator.serviceWorker.register('service.js'); Promise.reject(new RangeError('rejected'));
        setTimeout(() => {{ throw 'a string' }});
        null.x"""
    )
    (project / "bad.js").write_text("\nlet = = 1")
    (project / "object.js").write_text("Promise.reject({code: 4})")
    elsewhere = site.url.replace("127.0.0.1", "localhost")
    (project / "index.html").write_text(
        f"<script src=app.js?v=1></script><iframe src={elsewhere}/frame.html></iframe>"
        "<script src=bad.js></script><script src=object.js></script>"
    )
    assert "crash at app.js:5: TypeError" in (await browser("open", url=site.url)).text
    await until(lambda: bench.probes.last_seq >= 14)
    got = bench.probes.read(source="preview").events
    labels = sorted(event.label for event in got if event.label != "crash")
    assert labels == ["frame", "malformed", "page", "service", "shared", "worker"]
    assert sorted((event.loc, event.vals["message"][:16]) for event in got if event.level == "error") == [
        ("app.js:3", "RangeError: reje"),
        ("app.js:4", "a string"),
        ("app.js:5", "TypeError: Canno"),
        ("bad.js:2", "SyntaxError: Une"),
        ("object.js:1", '{"code":4}'),
        ("service.js:2", "Error: service"),
        ("shared.js:2", "Error: shared"),
        ("worker.js:2", "Error: worker"),
    ]
    assert "log: plain" in (await browser("console")).text


async def test_each_load_is_a_run_and_shows_the_edited_file(browser, site, project, bench):
    (project / "index.html").write_text("<script src=app.js></script>")
    for age, label in ((0, "before"), (10, "after")):
        (project / "app.js").write_text(probe(label))
        # An old file is one that a cache would keep.
        os.utime(project / "app.js", (10**9, 10**9 + age))
        await browser("open", url=f"{site.url}/#top")
    first, second = bench.probes.read().events
    assert (first.label, second.label, second.loc) == ("before", "after", "app.js:1")
    assert first.session_id != second.session_id


@pytest.mark.parametrize(("allowed", "other"), [("127.0.0.1", "localhost"), ("localhost", "127.0.0.1")])
async def test_allowed_domains_hold_for_redirects_and_subrequests(
    browser, site, project, bench, allowed, other
):
    here, there = (f"http://{host}:{site.server_port}" for host in (allowed, other))
    (project / "w.js").write_text(f"fetch('{there}/worker').catch(() => {{}}).then(() => postMessage(1))")
    reach = f"""Promise.allSettled([fetch('{there}/fetch'), fetch('/to/{there}/hop'),
        new Promise(done => Object.assign(new Image(), {{onerror: done, src: '{there}/image'}})),
        new Promise(done => new Worker('w.js').onmessage = done),
        new Promise(done => new WebSocket('{there.replace("http", "ws")}/socket').onerror = done)
    ]).then(() => 1)"""
    await browser("open", url=f"{here}/form.html")
    await browser("evaluate", text=reach)
    assert len({asked for asked in site.asked if asked.startswith(other)}) == 5
    site.asked.clear()
    bench.change_setting("browser.allowed_domains", [allowed])
    await browser("open")
    assert f"blocked: {other} is not in" in (await browser("evaluate", text=reach)).text
    for url in (there, f"{here}/to/{there}/page"):
        refused = await browser("open", url=url)
        assert refused.is_error and f"{other} is not in browser.allowed_domains" in refused.text
    assert {asked.partition("/")[0] for asked in site.asked} == {allowed}
    bench.change_setting("browser.allowed_domains", ["a, EXCLUDE *"])
    assert "Write a host" in (await browser("open")).text


async def test_with_none_installed_chromium_is_downloaded_with_progress(
    browser, tool, site, tmp_path, monkeypatch
):
    monkeypatch.setattr(chromium, "PROGRAMS", ())
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "browsers"))
    (tmp_path / "mirror").mkdir()
    with serving(tmp_path / "mirror") as mirror:
        monkeypatch.setenv("PLAYWRIGHT_DOWNLOAD_HOST", mirror.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert "could not be downloaded" in (await browser("open", url=site.url)).text
        archive = tmp_path / "mirror" / mirror.asked[0].partition("/")[2].lstrip("/")
        archive.parent.mkdir(parents=True)
        with zipfile.ZipFile(archive, "w") as packed:
            for folder in (archive.stem, "chrome-linux"):
                packed.writestr(f"{folder}/chrome", f'#!/bin/sh\nexec {need("chromium")} "$@"\n')
        assert "Form" in (await browser("open", url=f"{site.url}/form.html")).text
    shown = [event.views[0].text for event in tool.events if isinstance(event, events.ToolProgress)]
    assert any("Downloading Chromium: 100%" in text for text in shown)


async def test_esc_during_the_launch_leaves_one_usable_browser(browser, site):
    opening = asyncio.create_task(browser("open", url=site.url))
    await until(lambda: running_on(os.environ["XDG_STATE_HOME"]))
    opening.cancel()
    assert "Form" in (await browser("open", url=f"{site.url}/form.html")).text
    await browser("close")
    assert not running_on(os.environ["XDG_STATE_HOME"])


async def test_without_playwright_the_install_command_is_given(browser, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    assert f"{sys.executable} -m pip install 'playwright>=" in (await browser("tabs")).text


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
async def test_chromium_and_kernels_end_with_workbench_on_a_signal(model, site, project, number):
    spin = "import os, pathlib; pathlib.Path('pid').write_text(str(os.getpid()))\nwhile True: pass"
    model.script(say(use("browser", action="open", url=site.url), use("eval", language="python", code=spin)))
    command = [WORKBENCH, "-p", "go", "--approval", "all"]
    with subprocess.Popen(command, cwd=project, stdin=subprocess.DEVNULL) as workbench:
        try:
            await until(lambda: (project / "pid").exists(), 60)
            family = psutil.Process(workbench.pid).children(recursive=True)
            assert set(running_on(os.environ["XDG_STATE_HOME"])) & set(family)
        finally:
            workbench.send_signal(number)

    def alive():
        found = psutil.process_iter(["status"])
        return [process for process in found if process in family and process.info["status"] != "zombie"]

    await until(lambda: not alive())


@pytest.mark.parametrize("hidden", [True, False])
async def test_a_dialog_between_actions_is_never_accepted_and_blocks_nothing(
    browser, site, bench, monkeypatch, hidden
):
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    bench.change_setting("browser.headless", hidden)
    with virtual_display() as display:
        monkeypatch.setenv("DISPLAY", display)
        await browser("open", url=f"{site.url}/form.html")
        page = bench.service(Tabs).named("main").page
        async with page.context.expect_event("dialog"):
            await page.evaluate("setTimeout(() => out.append(confirm('erase?')))")
        assert (await browser("evaluate", text="out.innerText")).text.startswith('"false"')
        await browser("close")
