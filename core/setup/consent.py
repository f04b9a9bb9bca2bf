"""Which hooks, rules and MCP servers the user has agreed to: `bench.service(Consent)`."""

import asyncio
import contextlib
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.config import settings
from workbench.core.config.locations import state_dir, state_path
from workbench.core.errors import WorkbenchError
from workbench.core.events import Notice
from workbench.core.hooks.config import Hook, parse_hooks
from workbench.core.permissions.book import RuleBook
from workbench.core.plaintext import count
from workbench.core.setup.claude_files import ClaudeFiles, read_claude_files
from workbench.core.setup.places import Project
from workbench.core.views import TextView
from workbench.core.workspace import textfile

_SCRIPT_SUFFIXES = ("", ".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php")


class Consent:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._asking = asyncio.Lock()
        # What was answered in this run, by the digest of a project's hooks.
        self._answers: dict[str, bool] = {}
        self._reported: set[str] = set()
        self.claude = ClaudeFiles()
        self.problems: list[str] = []
        self._own_hooks: list[Hook] = []

    def read(self) -> None:
        """Read the files again. It asks nothing, and puts nothing into force."""
        cwd = self._bench.roots.cwd
        self.claude = read_claude_files(Project(cwd, self._bench.is_trusted(cwd)))
        hooks, problems = [], list[str]()
        for path, folder in ((settings.user_file(), None), (settings.project_file(cwd), cwd)):
            try:
                hooks += parse_hooks(settings.read_layer(path).get("hooks", {}), path, folder, problems)
            except WorkbenchError:
                # The settings report their own faults. A guard must not lapse because of one.
                hooks += [hook for hook in self._own_hooks if hook.source == path]
        self._own_hooks, self.problems = hooks, problems

    async def refresh(self, *, ask: bool = True) -> None:
        """Read the files, ask what has not been asked, and put the rules into force."""
        async with self._asking:
            await asyncio.to_thread(self.read)
            if ask and self._bench.settings.claude_setup is None and not self.claude.is_empty:
                await self._ask_about_claude()
            self._bench.service(RuleBook).imported = dict(self.claude.rules) if self.uses_claude else {}
            for problem in self.problems + (self.claude.problems if self.uses_claude else []):
                # Those are for `doctor` and /hooks, and would be noise at each start.
                if "not supported" not in problem:
                    self._report(problem)

    @property
    def uses_claude(self) -> bool:
        return bool(self._bench.settings.claude_setup)

    @property
    def servers(self) -> dict[str, settings.McpServer]:
        return self.claude.servers if self.uses_claude else {}

    @property
    def hooks(self) -> list[Hook]:
        """A project's must still be approved."""
        return self._own_hooks + (self.claude.hooks if self.uses_claude else [])

    def states(self) -> list[tuple[Hook, str]]:
        """Every hook that was found, and why it is off, if it is."""
        lack = "" if self._is_approved(self._digest()) else "waits for your approval"
        states = [(hook, lack if hook.project else "") for hook in self.hooks]
        return states + [
            (hook, "claude_setup is not on") for hook in self.claude.hooks if not self.uses_claude
        ]

    async def approved(self, hooks: Sequence[Hook], *, ask_again: bool = False) -> list[Hook]:
        """Those that may run now. A project's are shown first, and again whenever they have changed."""
        if not any(hook.project for hook in hooks):
            return list(hooks)
        async with self._asking:
            digest = await asyncio.to_thread(self._digest)
            if not self._is_approved(digest) and (ask_again or digest not in self._answers):
                self._answers[digest] = await self._ask_about_project(digest)
        return [hook for hook in hooks if not hook.project or self._is_approved(digest)]

    def _is_approved(self, digest: str) -> bool:
        cwd = self._bench.roots.cwd
        if cwd in self._bench.host.trusted_by_flag:
            return True
        agreed = self._answers.get(digest) or os.path.exists(state_path("hooks", digest))
        return bool(agreed) and self._bench.is_trusted(cwd)

    def _digest(self) -> str:
        """Of the project's hooks, and of the scripts that they name."""
        digest = hashlib.sha256()
        for hook in self.hooks:
            if hook.project:
                digest.update(ascii(hook).encode())
                for script in _scripts(hook, hook.project):
                    with contextlib.suppress(WorkbenchError):
                        digest.update(textfile.read_bytes(script))
        return digest.hexdigest()[:32]

    async def _ask_about_project(self, digest: str) -> bool:
        bench, hooks = self._bench, [hook for hook in self.hooks if hook.project]
        if not bench.questions.attended or not await bench.ask_trust(bench.roots.cwd, "It has hooks to run."):
            self._report("This project's hooks are not approved, so they do not run. --trust covers one run.")
            return False
        if self._is_approved(digest):
            return True
        shown = TextView("\n".join(f"{hook.when}: {hook.line}" for hook in hooks))
        agreed = await bench.questions.confirm(
            "This project's hooks are new or have changed. Run them?", [shown]
        )
        if agreed:
            with contextlib.suppress(OSError):
                (state_dir("hooks") / digest).touch()
        return agreed

    async def _ask_about_claude(self) -> None:
        if not self._bench.questions.attended:
            return
        claude = self.claude
        rules = sum(len(each.deny + each.ask + each.allow) for each in claude.rules.values())
        numbers = {"hook": len(claude.hooks), "rule": rules, "MCP server": len(claude.servers)}
        found = ", ".join(count(number, kind) for kind, number in numbers.items() if number)
        shown = TextView(f"Found {found}. `workbench doctor` lists them; the setting is claude_setup.")
        agreed = await self._bench.questions.confirm("Use your Claude Code set-up here too?", [shown])
        self._bench.change_setting("claude_setup", agreed)

    def _report(self, message: str) -> None:
        if message not in self._reported:
            self._reported.add(message)
            self._bench.bus.publish(Notice(message))


def _scripts(hook: Hook, folder: Path) -> list[Path]:
    """The project's files that a hook's command names. What it merely logs to does not count."""
    line = re.sub(r"\$\{?CLAUDE_PROJECT_DIR\}?", ".", re.sub(r"""["']""", "", hook.line))
    words = re.findall(r"[^\s;|&<()]+", re.sub(r">>?\s*[^\s;|&]+", "", line))
    paths = (Path(os.path.normpath(folder / word)) for word in words)
    return [
        path for path in paths if path.is_relative_to(folder) and os.path.isfile(path) and _is_script(path)
    ]


def _is_script(path: Path) -> bool:
    return os.access(path, os.X_OK) or path.suffix in _SCRIPT_SUFFIXES
