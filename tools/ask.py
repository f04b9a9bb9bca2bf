"""`ask`: a question with choices, put to the user."""

from pydantic import Field

from workbench.core.errors import WorkbenchError
from workbench.core.events import Choice
from workbench.core.plaintext import one_line
from workbench.core.tool import READ, Arguments, Call, Result, Tool


class AskArguments(Arguments):
    question: str
    choices: list[str] = Field(min_length=2, max_length=9)


async def ask(arguments: AskArguments, call: Call) -> Result:
    choices = [Choice(str(number), label) for number, label in enumerate(arguments.choices, 1)]
    answer = await call.bench.questions.ask(arguments.question, choices, reason_for="other")
    if answer is None:
        raise WorkbenchError("Nobody is there to answer. Choose what seems best, and say what you assumed.")
    chosen = answer.text if answer.key == "other" else arguments.choices[int(answer.key) - 1]
    return Result(f"The user answered: {chosen}", one_line(chosen, 40))


TOOLS = (
    Tool(
        "ask",
        "Ask the user to choose, when the answer changes what you do and you cannot find it out.",
        AskArguments,
        ask,
        READ,
        subject=lambda arguments: arguments.question,
    ),
)
