"""The system prompt: the method, each root's tree, and the user's instructions and skills."""

import platform
from collections.abc import Sequence
from pathlib import Path

from workbench.core.plaintext import encodable
from workbench.core.processes.project_environment import named, program_folders
from workbench.core.workspace.listing import short_tree
from workbench.core.workspace.roots import Root


def prompt_file(name: str) -> str:
    return (Path(__file__).with_name("prompts") / f"{name}.md").read_text(encoding="utf-8").strip()


def build_system_prompt(
    roots: tuple[Root, ...], role: str, set_up: Sequence[str], *, environment: bool = True
) -> str:
    """Reads the disk. It holds no time or other changing fact, so that it stays in the service's cache."""
    parts = [prompt_file("system"), role, f"Platform: {platform.system()}"]
    for index, root in enumerate(roots):
        title = "Additional root" if index else "Working directory"
        if root.read_only:
            title += " (read-only)"
        parts.append(f"# {title}: {root.path}")
        if environment and (folders := program_folders(Path(root.path))):
            parts.append(f"`run`, `debug` and `eval` have {named(folders, Path(root.path))} first on PATH.")
        parts += [f"<tree>\n{short_tree(Path(root.path))}\n</tree>"]
    return encodable("\n\n".join(filter(None, [*parts, *set_up])))
