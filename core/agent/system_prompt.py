"""The system prompt: the method, then each root's instructions and tree."""

import platform
from pathlib import Path

from workbench.core.config.settings import read_config_text
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import encodable
from workbench.core.workspace.listing import short_tree
from workbench.core.workspace.roots import Root

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
INSTRUCTION_CHARACTERS = 40_000


def prompt_file(name: str) -> str:
    return (Path(__file__).with_name("prompts") / f"{name}.md").read_text(encoding="utf-8").strip()


def _instructions(folder: Path) -> str:
    for name in INSTRUCTION_FILES:
        path = folder / name
        # A link out of the project could hand any of the user's files to the model unasked.
        if not path.is_file() or not path.resolve().is_relative_to(folder):
            continue
        if path.stat().st_size > 25 * INSTRUCTION_CHARACTERS:
            return f"{name} is too large to include here; read the parts you need."
        try:
            text = read_config_text(path).strip()
        except WorkbenchError:
            continue
        if len(text) > INSTRUCTION_CHARACTERS:
            text = f"{text[:INSTRUCTION_CHARACTERS]}\n[cut; read {name} for the rest]"
        return f"The project's instructions, from {name}:\n<instructions>\n{text}\n</instructions>"
    return ""


def build_system_prompt(roots: tuple[Root, ...], role: str = "") -> str:
    """Reads the disk. It holds no time or other changing fact, so that it stays in the service's cache."""
    parts = [prompt_file("system"), prompt_file(role) if role else "", f"Platform: {platform.system()}"]
    for index, root in enumerate(roots):
        title = "Additional root" if index else "Working directory"
        if root.read_only:
            title += " (read-only)"
        parts.append(f"# {title}: {root.path}")
        parts += [f"<tree>\n{short_tree(Path(root.path))}\n</tree>", _instructions(Path(root.path))]
    return encodable("\n\n".join(filter(None, parts)))
