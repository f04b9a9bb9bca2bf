"""`ast_grep`, `ast_edit` and `resolve`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.secrets.masks import Masks
from workbench.core.tool import READ, Access, Arguments, Call, Result, Tier, Tool, write_access
from workbench.core.views import TextView, View
from workbench.core.workspace import search_scope

if TYPE_CHECKING:
    from workbench.tools.structural.proposals import Proposals

MAX_PATTERN_CHARACTERS = 10_000


class AstGrepArguments(Arguments):
    pattern: str = Field(min_length=1, max_length=MAX_PATTERN_CHARACTERS)
    path: str | None = None
    lang: str | None = None


class Rule(Arguments):
    pattern: str = Field(min_length=1, max_length=MAX_PATTERN_CHARACTERS)
    rewrite: str


class AstEditArguments(Arguments):
    may_be_empty = ("rewrite",)

    pattern: str | None = Field(None, max_length=MAX_PATTERN_CHARACTERS)
    rewrite: str | None = None
    rules: list[Rule] = []
    path: str | None = None
    lang: str | None = None

    @property
    def all_rules(self) -> list[tuple[str, str]]:
        rules = [(rule.pattern, rule.rewrite) for rule in self.rules]
        if self.pattern and self.rewrite is not None:
            return [(self.pattern, self.rewrite), *rules]
        if self.pattern or self.rewrite or not rules:
            raise WorkbenchError('ast_edit needs pattern and rewrite ("" deletes the match), or rules.')
        return rules


class ResolveArguments(Arguments):
    action: Literal["apply", "reject"]
    reason: str = Field(min_length=1)
    proposal: str | int | None = None


def _proposals(bench: Bench) -> "Proposals":
    from workbench.tools.structural.proposals import Proposals

    return bench.service(Proposals)


async def _grep(arguments: AstGrepArguments, call: Call) -> Result:
    from workbench.tools.structural.search import find

    return await find(call.bench, arguments.pattern, arguments.path, arguments.lang)


async def _edit(arguments: AstEditArguments, call: Call) -> Result:
    call.bench.service(Masks).refuse_masks(arguments.model_dump())
    return await _proposals(call.bench).propose(arguments.all_rules, arguments.path, arguments.lang)


async def _resolve(arguments: ResolveArguments, call: Call) -> Result:
    return await _proposals(call.bench).resolve(
        arguments.proposal, arguments.action == "apply", arguments.reason
    )


def _resolve_access(arguments: ResolveArguments, bench: Bench) -> Access:
    if arguments.action == "reject":
        return READ
    return write_access(bench, [each.path for each in _proposals(bench).waiting(arguments.proposal).changes])


async def _resolve_preview(arguments: ResolveArguments, call: Call) -> Sequence[View]:
    proposals = _proposals(call.bench)
    await proposals.require_current(proposal := proposals.waiting(arguments.proposal))
    return TextView(f"Proposal {proposal.name}: {proposal.summary}"), proposal.diff


def _edit_subject(arguments: AstEditArguments) -> str:
    (pattern, rewrite), *others = arguments.all_rules
    more = f" and {len(others)} more" if others else ""
    return f"{pattern} → {rewrite or '(nothing)'}{more}{_within(arguments.path)}"


def _within(path: str | None) -> str:
    return f" in {path}" if path else ""


TOOLS = (
    Tool(
        "ast_grep",
        "Find code by syntax, in all roots or under path. The pattern is one expression, statement or "
        "declaration: $X matches a node, $$$XS any number. lang defaults to each file's own.",
        AstGrepArguments,
        _grep,
        lambda arguments, bench: search_scope.access(arguments.path, bench),
        lambda arguments: arguments.pattern + _within(arguments.path),
        tiers=(Tier.READ, Tier.EXEC),
        served=True,
    ),
    Tool(
        "ast_edit",
        "Propose rewriting every match of an ast_grep pattern, or of several rules. The rewrite may use its "
        "captures; parentheses and indentation are handled. Writes nothing: check the diff, then resolve.",
        AstEditArguments,
        _edit,
        lambda arguments, bench: search_scope.access(arguments.path, bench),
        _edit_subject,
        tiers=(Tier.READ, Tier.EXEC),
        served=True,
    ),
    Tool(
        "resolve",
        "Apply or reject an ast_edit proposal (default: the latest). The user sees the reason.",
        ResolveArguments,
        _resolve,
        _resolve_access,
        lambda arguments: f"{arguments.action}: {arguments.reason}",
        preview=_resolve_preview,
        tiers=(Tier.READ, Tier.WRITE, Tier.EXEC),
        served=True,
    ),
)
