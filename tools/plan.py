"""`plan`: presenting a plan, whose acceptance ends plan mode."""

from workbench.core.errors import WorkbenchError
from workbench.core.events import Choice
from workbench.core.tool import READ, Arguments, Call, Result, Tool
from workbench.core.views import MarkdownView

CHOICES = (Choice("y", "yes, ask before each change"), Choice("a", "yes, and allow edits"), Choice("n", "no"))
MODES = {"y": "ask", "a": "edits"}


class PlanArguments(Arguments):
    plan: str


async def plan(arguments: PlanArguments, call: Call) -> Result:
    if call.bench.settings.approval != "plan":
        raise WorkbenchError("Plan mode is off, so there is nothing to accept. Go ahead.")
    views = (MarkdownView(arguments.plan),)
    answer = await call.bench.questions.ask("Carry out this plan?", CHOICES, views, reason_for="n")
    if answer is None:
        return Result(
            "Nobody is there to accept it. Give the plan as your final answer.", "not answered", views
        )
    if answer.key not in MODES:
        return Result(
            f"The user did not accept the plan. {answer.text}".strip(), "declined", views, failed=True
        )
    call.bench.change_setting("approval", MODES[answer.key], save=False)
    return Result("The user accepted the plan. Carry it out.", "accepted", views)


TOOLS = (
    Tool(
        "plan",
        "In plan mode only: present your plan, in Markdown, for the user to accept.",
        PlanArguments,
        plan,
        READ,
        subject=lambda arguments: arguments.plan.strip().lstrip("# ").partition("\n")[0],
    ),
)
