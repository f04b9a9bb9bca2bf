"""Reading and joining answers that name files: lists of locations, and workspace edits."""

from typing import Any

from workbench.tools.lsp.documents import Json, path_of


def steps(workspace_edit: Json | None) -> list[Json]:
    """Either form of a workspace edit, as the newer one."""
    edit = workspace_edit or {}
    older = (edit.get("changes") or {}).items()
    return edit.get("documentChanges") or [
        {"textDocument": {"uri": uri}, "edits": edits} for uri, edits in older
    ]


def _items(answer: Any) -> list[Json]:
    return answer if isinstance(answer, list) else steps(answer)


def _file_of(item: Json) -> str:
    return str(path_of(item.get("textDocument", item).get("uri") or item["oldUri"]))


def files_in(answer: Any) -> set[str]:
    return set(map(_file_of, _items(answer)))


def merged(answer: Any, other: Any) -> Any:
    """`answer`, with what `other` says about further files."""
    known = files_in(answer)
    items = [*_items(answer), *(item for item in _items(other) if _file_of(item) not in known)]
    return {"documentChanges": items} if isinstance(answer or other, dict) else items or answer
