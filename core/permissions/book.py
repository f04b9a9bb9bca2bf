"""The rules of a workspace, from every place that holds some: `bench.service(RuleBook)`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

from workbench.core.config import settings
from workbench.core.config.locations import config_dir, name_for
from workbench.core.config.settings import Permissions
from workbench.core.errors import WorkbenchError
from workbench.core.permissions.rules import Rule
from workbench.core.workspace.closed_paths import Check

if TYPE_CHECKING:
    from workbench.core.bench import Bench

Verdict = Literal["deny", "ask", "allow"]
VERDICTS: tuple[Verdict, ...] = ("deny", "ask", "allow")


class Entry(NamedTuple):
    verdict: Verdict
    rule: str
    source: Path


class RuleBook:
    scope = "workspace"

    def __init__(self, bench: "Bench") -> None:
        self._bench = bench
        # Rules from other agents' settings, by the file that holds them.
        self.imported: dict[Path, Permissions] = {}

    def rules(self, verdict: Verdict, *, imported: bool = True) -> list[Rule]:
        """Those of the settings, and with `imported` those of other agents' files."""
        places = (self._bench.settings.permissions, *(self.imported.values() if imported else ()))
        return [Rule(text) for place in places for text in getattr(place, verdict)]

    def path_rules(self, verdict: Verdict, *kinds: str) -> list[Rule]:
        return [rule for rule in self.rules(verdict) if rule.kind in kinds]

    def closed_paths(self) -> Check | None:
        """What tells the paths that the model may not be shown, if there are any."""
        rules, cwd = self.path_rules("deny", "Read"), self._bench.roots.cwd

        def denying(path: Path) -> str:
            real = Path(os.path.realpath(path))
            return next((rule.text for rule in rules if rule.matches_path(real, cwd)), "")

        return denying if rules else None

    @property
    def saved_file(self) -> Path:
        """With the user's files, where neither the project nor a sandboxed command can add to it."""
        cwd = self._bench.roots.cwd
        return config_dir() / "projects" / f"{cwd.name[:40]}-{name_for(cwd, 12)}.toml"

    def saved(self) -> tuple[str, ...]:
        """The allow rules that the user saved for this project."""
        return _rules_in(self.saved_file).allow

    def save(self, rule: str) -> None:
        settings.save("permissions.allow", list(dict.fromkeys([*self.saved(), rule])), self.saved_file)

    def entries(self) -> Iterator[Entry]:
        """Every rule in force, with its file."""
        files = (settings.user_file(), settings.project_file(self._bench.roots.cwd))
        for verdict in VERDICTS:
            in_force = getattr(self._bench.settings.permissions, verdict)
            for path in files:
                rules = getattr(_rules_in(path), verdict)
                yield from (Entry(verdict, rule, path) for rule in rules if rule in in_force)
            for path, place in self.imported.items():
                yield from (Entry(verdict, rule, path) for rule in getattr(place, verdict))
        yield from (Entry("allow", rule, self.saved_file) for rule in self.saved())

    def remove(self, entry: Entry) -> None:
        if entry.source in self.imported:
            raise WorkbenchError(f"That rule belongs to another agent's settings. Edit {entry.source}.")
        kept = [rule for rule in getattr(_rules_in(entry.source), entry.verdict) if rule != entry.rule]
        settings.save(f"permissions.{entry.verdict}", kept, entry.source)
        self._bench.host.settings_changed("permissions")


def _rules_in(path: Path) -> Permissions:
    return msgspec.convert(settings.read_layer(path).get("permissions", {}), Permissions)
