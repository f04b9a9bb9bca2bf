"""A policy as a profile for `sandbox-exec`, on macOS."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from workbench.core.sandbox.policy import Policy

PROGRAM = "/usr/bin/sandbox-exec"

_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.FSEvents"))
(deny file-read* (regex #"^/dev/ttys"))
(allow file-read* file-write* file-ioctl (literal "/dev/null") (literal "/dev/tty") (literal "/dev/ptmx")
  (subpath "/dev/fd") (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_NETWORK = """(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd"))"""


def profile(policy: Policy, terminal: str = "") -> str:
    """The last rule that matches decides, so outer paths come first."""
    rules = [
        *((path, "allow file-read* file-write*") for path in policy.writable),
        *((path, "deny file-write*") for path in (*policy.read_only, *policy.reserved)),
        *((path, "deny file-read* file-write*") for path in policy.hidden),
    ]
    rules.sort(key=lambda rule: len(rule[0].parts))
    rules += [(path, "deny file-read* file-write*") for path in policy.denied]
    lines = [_BASE, *(f"({action} (subpath {_quoted(path)}))" for path, action in rules)]
    lines.append(f"(allow network-bind network-outbound (subpath {_quoted(policy.tmp)}))")
    # Renaming a folder would take what is guarded inside it out of its rule.
    above = {folder for path, action in rules if action.startswith("deny") for folder in path.parents}
    lines += [f"(deny file-write-unlink (literal {_quoted(folder)}))" for folder in sorted(above)]
    if terminal:
        lines.append(f"(allow file-read* file-write* (literal {_quoted(Path(terminal))}))")
    if policy.network:
        lines.append(_NETWORK)
    return "\n".join(lines)


def command(
    policy: Policy, argv: Sequence[str | Path], env: Mapping[str, str], terminal: str = ""
) -> list[str]:
    variables = policy.env | {"TMPDIR": str(policy.tmp)} | dict(env)
    assignments = [f"{name}={value}" for name, value in variables.items()]
    start = ["/usr/bin/env", *assignments, "/bin/sh", "-c", 'exec "$@"', "sh"]
    return [PROGRAM, "-p", profile(policy, terminal), *start, *map(str, argv)]


def _quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)
