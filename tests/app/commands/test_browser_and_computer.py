import contextlib
import json
import re
import shutil
import subprocess
import sys
import urllib.request

import pytest

from tests.support.model import results, say, use
from tests.support.programs import REPOSITORY, need, until
from tests.support.site import serving, virtual_display
from workbench.core.config import settings
from workbench.core.events import Asked
from workbench.core.processes.sessions import end_sessions
from workbench.tools.browser.service import Tabs


@pytest.fixture
def display(monkeypatch):
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with virtual_display() as name:
        monkeypatch.setenv("DISPLAY", name)
        yield


async def test_the_agent_finds_the_web_shops_bug_from_both_sides_probes(agent, model, project, bench):
    need("chromium")
    shutil.copytree(REPOSITORY / "examples/web-shop", project, dirs_exist_ok=True)

    def latest(pattern):
        return re.findall(pattern, json.dumps(model.requests[-1]["messages"]))[-1]

    def start():
        return (
            say(use("run", command=f"{sys.executable} server.py 0", background=True)),
            lambda _: say(
                use("terminal", action="wait", pane=latest(r"agent-\d+"), pattern="Serving on .*/")
            ),
            lambda _: say(use("browser", action="open", url=latest(r"http://127.0.0.1:\d+/"))),
            say(
                *(use("browser", action="click", target=name) for name in ("Add mug", "Add mug", "Check out"))
            ),
            say(use("debug_read")),
        )

    model.script(*start(), say("The server ignores the quantity."))
    await agent.ask("The shop charges too little.")
    seen = json.loads(results(model.requests[-1])[0])["events"]
    assert [(event["source"], event["label"], event["level"]) for event in seen] == [
        ("preview", "page-add", "debug"),
        ("preview", "page-add", "debug"),
        ("terminal", "server-line", "debug"),
        ("preview", "totals-agree", "assert"),
    ]
    assert (seen[-1]["vals"], seen[-1]["loc"]) == ({"shown": 2400, "charged": 1200}, "cart.js:21")

    fix = use("replace", path="server.py", old="+= CENTS[item]", new="+= CENTS[item] * quantity")
    model.script(say(use("read", path="server.py"), fix), *start(), say("Fixed."))
    await agent.ask("Fix it.")
    last = json.loads(results(model.requests[-1])[0])["events"][-1]
    assert (last["label"], last["level"], last["vals"]["charged"]) == ("totals-agree", "info", 2400)


async def test_a_crash_in_the_visible_preview_calls_the_agent_in(display, screen, model, project, bench):
    need("chromium")
    (project / "index.html").write_text("<button onclick='pay()'>Pay</button><script src=pay.js></script>")
    (project / "pay.js").write_text("function pay() {\n  undefined.total; // the fault\n}\n")
    model.script(say("I saw it break."))
    with serving(project) as site:
        async with screen() as app:
            await app.send(f"/browser {site.url}")
            await app.sees("in tab preview")
            tabs = bench.service(Tabs)
            assert "Headless" in await tabs.named("preview").page.evaluate(
                "document.cookie = 'a=1'; navigator.userAgent"
            )
            await app.send("/browser")
            await app.sees("The browser is visible. Saved.")
            assert "headless = false" in settings.user_file().read_text()
            page = tabs.named("preview").page
            await page.wait_for_load_state()
            assert await page.evaluate("[document.cookie, /Headless/.test(navigator.userAgent)]") == [
                "a=1",
                False,
            ]
            await app.press("f8")
            await app.sees("auto-investigate on")
            await page.click("button")
            await app.sees("I saw it break.")
            await tabs.aclose()
    assert "2:  undefined.total; // the fault" in json.dumps(model.requests[0])


async def test_attach_warns_first_and_leaves_the_users_browser_open(screen, tool, project, bench, tmp_path):
    (project / "index.html").write_text("<title>Mine</title><button onclick='null.x'>Go</button>")
    with serving(project) as site, contextlib.ExitStack() as cleanup:
        flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--remote-debugging-port=0"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        command = [need("chromium"), *flags, f"--user-data-dir={tmp_path}/theirs", site.url]
        theirs = subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
        cleanup.callback(theirs.wait)
        cleanup.callback(end_sessions, {theirs.pid: 0})
        ports = tmp_path / "theirs/DevToolsActivePort"
        port = (await until(lambda: site.asked and ports.exists() and ports.read_text())).split()[0]
        async with screen() as app:
            await app.send(f"/browser attach {port}")
            await app.sees("with your logins")
            await app.press("n")
            await app.loses("with your logins")
            assert (await tool("browser", action="tabs")).text == "No tab is open."
            for ending in (lambda: tool("browser", action="close"), bench.service(Tabs).aclose):
                await app.send(f"/browser attach {port}")
                await app.sees("with your logins")
                await app.press("y")
                await app.sees("your Chrome attached")
                clicked = (await tool("browser", action="click", target="Go")).text
                assert "Tab attached: Mine" in clicked and "crash at index.html:1" in clicked
                await ending()
                await app.loses("your Chrome attached")
            bench.change_setting("browser.allowed_domains", ["127.0.0.1"])
            await app.send(f"/browser attach {port}")
            await app.sees("cannot hold")
        await bench.aclose()
        assert theirs.poll() is None
        listed = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}/json"
        )
        assert "Mine" in [tab["title"] for tab in json.load(listed)]


async def test_computer_is_absent_until_turned_on_and_then_asks_until_always(display, screen, model, bench):
    def offered():
        return "computer" in [tool["name"] for tool in model.requests[-1]["tools"]]

    def look():
        return say(use("computer", action="screenshot"))

    model.script(look(), say("First."), look(), look(), say("Second."), say("Third."))
    async with screen() as app:
        await app.send("go")
        await app.sees("First.")
        assert not offered() and "no tool named" in results(model.requests[-1])[0]
        await app.send("/computer on")
        await until(lambda: "computer on" in app.text.split("\n")[-1])
        asked = []
        bench.bus.subscribe(Asked, asked.append)
        await app.send("go")
        await app.sees("Allow computer screenshot?")
        bench.questions.answer(asked[0].id, "a")
        await app.sees("Second.")
        assert offered() and len(asked) == 1 and "1280×800" in results(model.requests[-1])[0]
        await app.send("/computer off")
        await until(lambda: "computer on" not in app.text.split("\n")[-1])
        await app.send("go")
        await app.sees("Third.")
        assert not offered() and not settings.user_file().exists()
