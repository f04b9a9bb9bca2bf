"""One rule, in Claude Code's syntax: `Tool` or `Tool(specifier)`."""

import os
import re
import time
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.core.errors import WorkbenchError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# The tools that a name of Claude Code's stands for. Bash, Read, Edit and WebFetch go by what a call does.
_TOOLS = {
    "Agent": "task",
    "Task": "task",
    "Grep": "search",
    "Glob": "find",
    "TodoWrite": "todo",
    "AskUserQuestion": "ask",
    "LSP": "lsp",
}
_SYNONYMS = {"Write": "Edit", "MultiEdit": "Edit", "NotebookEdit": "Edit"}
_GLOB = re.compile(r"[*?\[\\]")


@dataclass(frozen=True)
class Rule:
    text: str

    @cached_property
    def kind(self) -> str:
        name = self.text.partition("(")[0].strip()
        return _SYNONYMS.get(name, name)

    @cached_property
    def specifier(self) -> str:
        """Empty for a rule that covers every use."""
        inside = self.text.strip().partition("(")[2].removesuffix(")").strip()
        return "" if inside == "*" and self.kind not in ("Read", "Edit") else inside

    def matches_tool(self, tool: str, detail: str) -> bool:
        """`detail` is what a specifier is compared with, such as a subagent's kind."""
        name = _TOOLS.get(self.kind, self.kind)
        whole_server = name.startswith("mcp__") and tool.startswith(f"{name}__")
        if not (whole_server or fnmatchcase(tool, name)):
            return False
        return not self.specifier or fnmatchcase(detail.lower(), self.specifier.lower())

    def matches_host(self, host: str) -> bool:
        pattern = self.specifier.removeprefix("domain:").lower().rstrip(".") or "*"
        return self.kind == "WebFetch" and fnmatchcase(host.lower().rstrip("."), pattern)

    def matches_command(self, command: str) -> bool:
        return self.kind == "Bash" and bool(_command_pattern(self.specifier or "*").fullmatch(command))

    def is_exactly(self, command: str) -> bool:
        return self.kind == "Bash" and self.specifier == _escaped(command.strip())

    def matches_path(self, path: Path, cwd: Path) -> bool:
        """A path matches when it, or a folder above it, does."""
        if not self.specifier:
            return True
        base, pattern = self._anchored(cwd)
        prefix = str(base).rstrip("/") + "/"
        if path == base:
            return pattern in ("", "/**")
        if not str(path).startswith(prefix):
            return False
        name = str(path).removeprefix(prefix)
        return (
            not pattern
            or _path_matches(pattern, name, is_folder=False)
            or (_path_matches(pattern, name, is_folder=True) and path.is_dir())
        )

    def reach(self, cwd: Path) -> tuple[Path, bool]:
        """The folder or file under which all matches lie, and whether everything there matches."""
        if not self.specifier:
            return cwd, True
        base, pattern = self._anchored(cwd)
        return base, pattern in ("", "/**")

    def _anchored(self, cwd: Path) -> tuple[Path, str]:
        specifier = self.specifier.replace("\0", "\ufffd")
        return _split_pattern(specifier, cwd, os.path.expanduser("~"), _link_epoch())


def exact_rule(command: str) -> str:
    return f"Bash({_escaped(command.strip())})"


def _escaped(command: str) -> str:
    return re.sub(r"\\(?=[\\*])|\*", r"\\\g<0>", command)


@lru_cache(maxsize=1024)
def _command_pattern(specifier: str) -> re.Pattern[str]:
    """`*` is any text and `\\*` a star. A final ` *` or `:*` also matches nothing at all."""
    open_ended = specifier.endswith((" *", ":*"))
    pieces = re.findall(r"\\[\\*]|.", specifier[:-2] if open_ended else specifier, re.DOTALL)
    body = "".join(".*" if piece == "*" else re.escape(piece[-1]) for piece in pieces)
    return re.compile(f"{body}(?: .*)?" if open_ended else body, re.DOTALL)


def _link_epoch() -> int:
    """Changes each second, so that a cached path follows a link that was moved."""
    return int(time.monotonic())


@lru_cache(maxsize=1024)
def _split_pattern(specifier: str, cwd: Path, home: str, _epoch: int) -> tuple[Path, str]:
    """The real path of a pattern's literal start, and the gitignore pattern that applies below it."""
    if specifier.startswith("//"):
        base, rest = Path("/"), specifier[2:]
    elif specifier.startswith("~/"):
        base, rest = Path(home), specifier[2:]
    elif "/" in specifier.rstrip("/"):
        base, rest = cwd, specifier.lstrip("/")
    else:
        # As in .gitignore, a bare name matches at any depth.
        return cwd, specifier
    parts = rest.split("/")
    while parts and not _GLOB.search(parts[0]):
        base /= parts.pop(0)
    return Path(os.path.realpath(base)), "/" + "/".join(parts) if parts else ""


def _path_matches(pattern: str, name: str, *, is_folder: bool) -> bool:
    return _path_pattern(pattern).match_file(f"{name}/" if is_folder else name)


@lru_cache(maxsize=1024)
def _path_pattern(pattern: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([f"\\{pattern}" if pattern[0] in "#!" else pattern])
    except ValueError:
        raise WorkbenchError(f"A permission rule holds {pattern!r}, which is not a valid pattern.") from None
