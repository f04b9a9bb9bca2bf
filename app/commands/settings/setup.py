"""/login, /skills and /hooks."""

import re

from workbench.app.commands.command import Command, CommandUi, Option
from workbench.core.config.keys import keys_file, store_key, stored_keys
from workbench.core.errors import WorkbenchError
from workbench.core.model.access import endpoint_of, key_of, provider_names
from workbench.core.plaintext import one_line
from workbench.core.views import TableView


def _options(app: CommandUi) -> list[Option]:
    options = []
    for name in provider_names(app.bench.settings):
        try:
            endpoint = endpoint_of(app.bench.settings, name)
        except WorkbenchError as error:
            options.append(Option(name, name, str(error)))
            continue
        state = "has a key" if key_of(endpoint) else "needs a key" if endpoint.key_env else "needs no key"
        options.append(Option(name, name, state))
    return options


async def login(app: CommandUi, name: str) -> None:
    from workbench.app.dialogs.text_entry import TextEntry

    bench, before = app.bench, app.bench.settings.provider
    if not (name := name.strip() or await app.choose("Provider", _options(app), current=before) or ""):
        return
    endpoint = endpoint_of(bench.settings, name)
    if endpoint.key_env or name in bench.settings.providers:
        hint = "⏎ alone keeps the present one" if key_of(endpoint) else "it is saved for you alone"
        key = await app.dialog(TextEntry(f"Paste the API key for {name} ({hint})", "", secret=True))
        if key is None:
            return
        if not re.fullmatch(r"[!-~]*", key):
            raise WorkbenchError("That is not a key: it has spaces or unusual characters. Nothing was saved.")
        if key:
            store_key(name, key)
    model = endpoint.model if name != before else bench.settings.model
    if not (model := model or await app.ask_text(f"The id of a model on {name}") or ""):
        return
    bench.change_setting("provider", name)
    if bench.settings.model != model:
        bench.change_setting("model", model)
    kept = f" Its key is in {keys_file()}." if name in stored_keys() else ""
    app.say(f"Using {model} on {name}.{kept}")


async def skills(app: CommandUi, argument: str) -> None:
    from workbench.core.setup.library import Library

    library = Library.of(app.bench)
    kinds = (("skill", library.skills), ("command", library.commands), ("subagent", library.subagents))
    rows = tuple(
        (item.name, f"{'your' if item.personal else 'project'} {kind}", one_line(item.description, 60))
        for kind, items in kinds
        for item in items.values()
    )
    if rows:
        await app.view("Skills, commands and subagents", TableView(("Name", "Kind", "Description"), rows))
    else:
        app.say("There are none. A skill is .agents/skills/NAME/SKILL.md, here or in your home folder.")
    for problem in library.problems:
        app.say(problem, "warning")


async def hooks(app: CommandUi, argument: str) -> None:
    from workbench.core.setup.consent import Consent

    consent = app.bench.service(Consent)
    await consent.refresh()
    await consent.approved(consent.hooks, ask_again=True)
    rows = tuple(
        (
            hook.when,
            hook.line,
            "project" if hook.project else "yours",
            lack or "on",
        )
        for hook, lack in consent.states()
    )
    if rows:
        await app.view("Hooks", TableView(("When", "Command", "Whose", "State"), rows))
    else:
        app.say("There are no hooks. They go under `hooks` in the settings, or in .claude/settings.json.")
    for problem in (*consent.problems, *consent.claude.problems):
        app.say(problem, "warning")


COMMANDS = (
    Command(
        "login",
        "Choose a provider and give its key",
        login,
        "[PROVIDER]",
        lambda app, typed: [name for name in provider_names(app.bench.settings) if typed in name],
    ),
    Command("skills", "List the skills, commands and subagents", skills),
    Command("hooks", "List the hooks, and approve a project's", hooks),
)
