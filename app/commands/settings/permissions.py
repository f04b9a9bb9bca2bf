"""/permissions and /trust: what may run unasked."""

from collections.abc import Callable
from functools import partial

from workbench.app.commands.command import Command, CommandUi, Option


async def permissions(app: CommandUi, _: str) -> None:
    from workbench.core.agent.approvals import Grants
    from workbench.core.permissions.book import RuleBook

    bench = app.bench
    book, grants = bench.service(RuleBook), bench.service(Grants)
    rows: list[tuple[str, str, Callable[[], None] | None]] = []
    for entry in book.entries():
        place = (
            "saved for this project" if entry.source == book.saved_file else bench.roots.show(entry.source)
        )
        rows.append((f"{entry.verdict} {entry.rule}", place, partial(book.remove, entry)))
    rows += [
        (f"allow {grant}", "this conversation", partial(grants.given.remove, grant)) for grant in grants.given
    ]
    rows += [
        (f"allow {prefix} …", "--allow, or `allow` in your settings", None) for prefix in bench.settings.allow
    ]
    if not rows:
        app.say("There are no rules. Answer a request with “always”, or add [permissions] to your settings.")
        return
    options = [Option(str(number), rule, place) for number, (rule, place, _) in enumerate(rows)]
    if (chosen := await app.choose("Permissions (Enter removes one)", options)) is None:
        return
    rule, place, remove = rows[int(chosen)]
    if remove is None:
        app.say(f"That comes from {place}. Remove it there.")
    elif await app.confirm(f"Remove “{rule}” ({place})?"):
        remove()
        app.say(f"Removed {rule}.")


async def trust(app: CommandUi, _: str) -> None:
    folder = app.bench.roots.cwd
    if app.bench.is_trusted(folder):
        app.say(f"{folder} is trusted already.")
    elif await app.confirm(
        f"Trust {folder}? Its own settings apply, and its language and MCP servers start."
    ):
        app.bench.set_trust(folder, True)
        app.say(f"{folder} is trusted.")


COMMANDS = (
    Command("permissions", "List the rules for what may run, and remove one", permissions),
    Command("trust", "Let this project's own settings and programs be used", trust),
)
