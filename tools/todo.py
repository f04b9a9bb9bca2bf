"""`todo`: the agent's checklist for a long task."""

from typing import Literal

from workbench.core.tool import READ, Arguments, Call, Result, Tool
from workbench.core.views import TodoItem, TodoView


class Item(Arguments):
    text: str
    status: Literal["todo", "doing", "done"] = "todo"


class TodoArguments(Arguments):
    items: list[Item]


async def todo(arguments: TodoArguments, call: Call) -> Result:
    items = tuple(TodoItem(item.text, item.status) for item in arguments.items)
    done = sum(item.status == "done" for item in items)
    text = "\n".join(f"[{item.status}] {item.text}" for item in items) or "The list is empty."
    return Result(text, f"{done} of {len(items)} done", (TodoView(items),))


TOOLS = (
    Tool(
        "todo",
        "Show the user your checklist for a task of many steps. Send the whole list each time.",
        TodoArguments,
        todo,
        READ,
        subject=lambda arguments: next((item.text for item in arguments.items if item.status == "doing"), ""),
        survives_summary_as="The to-do list",
    ),
)
