"""Pull requests, through the user's own `gh`."""

import json
import re
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.processes.children import find_program
from workbench.core.reading.lines import prose
from workbench.core.reading.page import Page
from workbench.core.reading.target import ResourceTarget
from workbench.core.views import CodeView

GH_SECONDS = 30

_ADDRESS = re.compile(r"(?:(\w[\w.-]*/[\w.-]+)/)?([0-9]+)(?:/(diff|comments))?")
_FIELDS = "number,title,state,author,url,baseRefName,headRefName,body,changedFiles,files,reviews,comments"


async def read(target: ResourceTarget, bench: Bench) -> Page:
    name = f"pr://{target.id}"
    address = _ADDRESS.fullmatch(target.id)
    if not address:
        raise WorkbenchError(
            f"{name} names no pull request. Use pr://12, pr://12/diff or pr://OWNER/REPO/12."
        )
    repository, number, part = address.groups()
    host = await _host(bench) if repository or part == "comments" else ""
    which = [number, *(["--repo", f"{host}/{repository}".lstrip("/")] if repository else [])]
    if part == "diff":
        page = prose(name, await _gh(bench, "pr", "diff", *which, "--color", "never"), target.suffix)
        return replace(page, views=(CodeView(page.text, language="diff"),))
    try:
        if part == "comments":
            route = f"repos/{repository or '{owner}/{repo}'}/pulls/{number}/comments"
            found = await _gh(
                bench,
                "api",
                route,
                *(["--hostname", host] if host else []),
                "--paginate",
                "--jq",
                ".[] | tojson",
            )
            text = "\n\n".join(_line_comment(json.loads(line)) for line in found.split("\n") if line)
        else:
            text = _overview(json.loads(await _gh(bench, "pr", "view", *which, "--json", _FIELDS)), name)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise WorkbenchError(f"gh gave an answer for {name} that is not the expected JSON.") from None
    return prose(name, text, target.suffix)


async def _host(bench: Bench) -> str:
    """That of the project's repository, if it has one. gh would otherwise ask github.com."""
    try:
        url = await _gh(bench, "repo", "view", "--json", "url", "--jq", ".url")
    except WorkbenchError:
        return ""
    return urlsplit(url.strip()).netloc


async def _gh(bench: Bench, *arguments: str) -> str:
    program = find_program("gh")
    if program is None:
        raise WorkbenchError(
            "pr:// needs GitHub's gh. Install it (https://cli.github.com), then `gh auth login`."
        )
    quiet = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1", "CLICOLOR_FORCE": "0"}
    done = await bench.processes.run(
        [program, *arguments], cwd=bench.roots.cwd, env=quiet, timeout=GH_SECONDS
    )
    if done.code:
        raise WorkbenchError(f"gh failed: {one_line(done.stderr.decode(errors='replace'), 600)}")
    return done.stdout.decode(errors="replace")


def _login(person: dict[str, Any] | None) -> str:
    return str((person or {}).get("login", "someone"))


def _line_comment(comment: dict[str, Any]) -> str:
    line = comment.get("line") or comment.get("original_line")
    return f"## {_login(comment.get('user'))} on {comment['path']}:{line}\n\n{comment['body']}"


def _overview(pull: dict[str, Any], name: str) -> str:
    files = [
        f"- {file['path']} (+{file['additions']} −{file['deletions']})" for file in pull.get("files") or ()
    ]
    if (total := pull.get("changedFiles") or 0) > len(files):
        files.append(f"[These are only {len(files):,} of its {total:,} files]")
    parts = [
        f"# #{pull['number']} {pull['title']}",
        f"{pull.get('state')}, by {_login(pull.get('author'))}, "
        f"{pull.get('headRefName')} into {pull.get('baseRefName')}. {pull.get('url', '')}",
        pull.get("body"),
        "\n".join(["## Files", "", *files]),
    ]
    for said in (*(pull.get("reviews") or ()), *(pull.get("comments") or ())):
        parts += [
            f"## {_login(said.get('author'))}: {said.get('state', 'comment').lower()}",
            said.get("body"),
        ]
    parts.append(f"[The changes are at {name}/diff, and comments on lines at {name}/comments]")
    return "\n\n".join(filter(None, parts))
