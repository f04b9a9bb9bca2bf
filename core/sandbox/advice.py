"""What a command's result says about the sandbox."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.core.plaintext import listed

if TYPE_CHECKING:
    from workbench.core.sandbox.service import Sandbox

_NO_NETWORK = (
    r"Network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|name resolution|Could not resolve|"
    r"Name or service not known|no such host|dial (?:tcp|udp)|dns error|failed to lookup address"
)
_REFUSED = r"Connection refused|ECONNREFUSED|Failed to connect to|could not connect"
_UNWRITABLE = r"Read-only file system|EROFS|Device or resource busy|EBUSY"
_CLOSED = rf"{_UNWRITABLE}|denied|EACCES|not permitted|No such file"
_GIT_COULD_NOT_WRITE = (
    rf"(?m)^(?:error|warning|fatal): (?:unable to|cannot) (?:unlink|create|rmdir).*: (?:{_UNWRITABLE})"
)
_GIT_COULD_NOT_READ = (
    r"^ ?M\s|^\s+modified: |"
    r"^(?:error|fatal): (?:open\(|cannot hash|.*can only add regular|.*unsupported file)"
)
_GIT_LISTS_CHANGES = "local changes to the following files would be"
_GIT_IS_UNCLEAN = "You have unstaged changes"
_HALF_DONE = (
    "[The sandbox guards the paths that git could not change, so git may have stopped half way. See "
    "git status and git stash list, and tell the user. Neither commit what it left, nor discard any change.]"
)
_CAUSES = (
    (
        _UNWRITABLE,
        "only the project and /tmp are writable, without git's hooks and config or agents' settings",
    ),
    (r"Permission denied|EACCES|Operation not permitted", "credentials and denied paths are closed"),
    (r"No such file.*'/tmp/|/tmp/\S+ No such file", "its /tmp is not the one that the file tools see"),
    (
        r"cross-device link|EXDEV",
        "a folder with a guarded path in it is a mount, so move with mv, which copies",
    ),
    (r"No such process", "a command sees only its own processes, so end a pane with terminal stop"),
    (
        r"docker\.sock|Docker daemon|open display|authentication agent|connect to bus|"
        r"\.s\.PGSQL|mysqld\.sock",
        "the user's sockets are out of reach",
    ),
)
_NETWORK_CAUSES = (
    (_NO_NETWORK, "it has no network"),
    (_REFUSED, "its localhost is private, and a port of the host needs run's host_ports"),
)


async def with_advice(sandbox: "Sandbox", output: str, *, failed: bool) -> str:
    # A pipe into `tail` hides a failure, and these words leave no doubt.
    failed = failed or bool(re.search("Read-only file system|Network is unreachable", output))
    cause = _HALF_DONE if re.search(_GIT_COULD_NOT_WRITE, output) else _rules_met(sandbox, output)
    cause = cause or (_likely_cause(sandbox, output) if failed else "")
    ended, sandbox.guards.untold = [f"[{each}]" for each in sandbox.guards.untold], []
    return "\n".join(filter(None, [output, cause, *ended, await _moved_ports(sandbox)]))


def _rules_met(sandbox: "Sandbox", output: str) -> str:
    """Of the paths that the user's rules deny, those that the output complains of."""
    policy = sandbox.latest_policy
    if policy is None or not (policy.denied or policy.unwritable):
        return ""

    def named(paths: list[Path], complaint: str) -> list[str]:
        lines = "\n".join(line for line in output.split("\n") if re.search(complaint, line, re.IGNORECASE))
        names = map(sandbox.shown, paths)
        return [name for name in names if re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", lines)]

    in_the_way = _GIT_LISTS_CHANGES in output and named(policy.denied, r"^\s+\S")
    if (
        in_the_way
        or named(policy.denied, _GIT_COULD_NOT_READ)
        or (policy.denied and _GIT_IS_UNCLEAN in output)
    ):
        closed = listed(map(sandbox.shown, policy.denied[:10])) + " and more" * (len(policy.denied) > 10)
        return (
            f"[The user's rules close {closed} to commands, so git takes tracked files there for changed. "
            "Name the paths that you mean to git, without -A, -a or `.`. "
            "A switch, merge or rebase that they block is for the user to run.]"
        )
    notes = []
    if unread := named(policy.denied, _CLOSED):
        notes.append(f"[The user's rules close {listed(unread)} to commands. Do not work around them.]")
    if kept := named(policy.unwritable, _UNWRITABLE):
        notes.append(f"[The user's rules keep {listed(kept)} read-only. Do not work around them.]")
    return "\n".join(notes)


def _likely_cause(sandbox: "Sandbox", output: str) -> str:
    """For a program that failed: a sentence if the sandbox probably caused that, or else ""."""
    causes = (*_NETWORK_CAUSES, *_CAUSES) if sandbox.is_private else _CAUSES
    # Not inside a word: FileNotFoundError holds ENOTFOUND.
    found = [cause for pattern, cause in causes if re.search(rf"(?i)(?<![a-z])(?:{pattern})", output)]
    if not found:
        return ""
    return f"[The sandbox may be the cause: {'; '.join(found)}. run with unsandboxed asks the user.]"


async def _moved_ports(sandbox: "Sandbox") -> str:
    """Forwards what listens now, and names the ports that got another number on the host."""
    if sandbox.network is None:
        return ""
    await sandbox.network.update()
    return "\n".join(
        f"[Port {port} is taken on the host, so the user reaches this one at localhost:{outer}.]"
        for port, outer in sandbox.network.forwarded.items()
        if port != outer
    )
