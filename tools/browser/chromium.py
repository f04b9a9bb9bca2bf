"""Finding or downloading Chromium, and starting it on a profile of our own."""

from __future__ import annotations

import asyncio
import contextlib
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING

from workbench.core.bench import Bench
from workbench.core.config.locations import name_for, state_dir
from workbench.core.errors import WorkbenchError
from workbench.core.probes.capture.scanner import without_escapes
from workbench.core.processes.launch import Launch
from workbench.core.sandbox.current import current_sandbox
from workbench.core.system.locks import claim_slot
from workbench.tools.browser.confinement import Proxy
from workbench.tools.browser.domains import Domains

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, Playwright

PROGRAMS = (
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
DOWNLOAD_SECONDS = 900

Progress = Callable[[str], None]


def has_display() -> bool:
    return sys.platform == "darwin" or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))


def installed(bench: Bench) -> str | None:
    if chosen := bench.settings.browser.executable:
        if found := shutil.which(os.path.expanduser(chosen)):
            return found
        raise WorkbenchError(f"browser.executable is {chosen}, which is not a program.")
    return next(filter(None, map(shutil.which, PROGRAMS)), None)


async def download(bench: Bench, playwright: Playwright, progress: Progress) -> str:
    """Playwright's own build, which is fetched only once."""
    path = playwright.chromium.executable_path
    if os.path.exists(path):
        return path
    progress("No Chrome or Chromium is installed. Downloading one…")
    command = [sys.executable, "-I", "-m", "playwright", "install", "chromium", "--no-shell"]
    process = await bench.processes.spawn(command, stderr=asyncio.subprocess.STDOUT)
    assert process.stdout
    fault = ""
    try:
        async with asyncio.timeout(DOWNLOAD_SECONDS):
            async for data in process.stdout:
                line = without_escapes(data).decode(errors="replace").strip()
                if share := re.search(r"\d+% of .*", line):
                    progress(f"Downloading Chromium: {share[0]}")
                elif "Error" in line:
                    fault = fault or line
                elif " downloaded to " in line and os.path.exists(path):
                    # What follows is a video encoder, which nothing here uses.
                    break
    except TimeoutError:
        fault = f"it took over {DOWNLOAD_SECONDS} s"
    finally:
        await bench.processes.end(process.pid)
    if not os.path.exists(path):
        raise WorkbenchError(
            f"Chromium could not be downloaded ({fault[:300]}). Install Chrome or Chromium "
            "(on Debian: sudo apt install chromium), or set browser.executable."
        )
    return path


def claim_profile(project: Path) -> tuple[Path, IO[bytes]]:
    """The project's first profile that no other workbench is using. It is ours while the file is open."""
    folder = state_dir("browser", name_for(project))
    name, lock = claim_slot(folder)
    return folder / name, lock


class Chromium:
    """It is driven over a pipe, so it opens no port and ends when Workbench does, even by a kill."""

    context: BrowserContext

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.settings = bench.settings.browser
        self.visible = not self.settings.headless and has_display()
        self.sandbox = current_sandbox()
        self._proxy = Proxy(self.sandbox) if self.sandbox else None
        self._leaders: list[int] = []

    async def start(self, playwright: Playwright, program: str) -> None:
        flags = await self._proxy.start() if self._proxy else Domains(self.settings.allowed_domains).flags()
        # With no disk cache, a worker's script is never older than its file.
        launch = Launch([program, *flags, "--disk-cache-size=1", "--hide-crash-restore-bubble"])
        profile, self._lock = claim_profile(self._bench.roots.cwd)
        try:
            self.context = await playwright.chromium.launch_persistent_context(
                profile,
                executable_path=launch.argv[0],
                headless=not self.visible,
                no_viewport=self.visible or None,
                args=list(map(str, launch.argv[1:])),
                env=dict(launch.environment()),
                chromium_sandbox=os.getuid() != 0,
                accept_downloads=False,
                handle_sigint=False,
                timeout=60_000,
            )
        except BaseException:
            self._release()
            raise
        self._leaders = await asyncio.to_thread(_session_leaders, profile)
        for leader in self._leaders:
            self._bench.processes.adopt(leader)

    async def aclose(self) -> None:
        try:
            with contextlib.suppress(Exception):
                await asyncio.wait_for(self.context.close(), 3)
            for leader in self._leaders:
                await self._bench.processes.end(leader)
        finally:
            self._release()

    def _release(self) -> None:
        self._lock.close()
        if self._proxy:
            self._proxy.close()


def _session_leaders(profile: Path) -> list[int]:
    import psutil

    leaders = []
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(child.pid) == child.pid and f"--user-data-dir={profile}" in " ".join(
                child.cmdline()
            ):
                leaders.append(child.pid)
    return leaders
