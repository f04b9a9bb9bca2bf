"""What a probe needs beside its own line: imports in its file, or a shim in a file next to it."""

import re
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.tools.bridge.marks import FILE_MARK, PROBE_MARK
from workbench.tools.bridge.placement import Place
from workbench.tools.bridge.source import Source, ancestors
from workbench.tools.bridge.statement import literal, template

_DART_IMPORTS = ("import 'dart:convert' as blyck_convert;", "import 'dart:io' as blyck_io;")
_C_INCLUDE = '#include "blyck_probe.h"'


def imports(source: Source, place: Place) -> tuple[int, list[str]]:
    """The lines that the file still lacks, and the row that they go before."""
    wanted: tuple[str, ...] = ()
    row = 0
    if source.language.name == "dart":
        wanted, row = _DART_IMPORTS, _dart_import_row(source)
        wanted = tuple(line for line in wanted if line not in source.text)
    elif source.language.name == "c":
        # Just above the function, so that it follows any feature macro and shares the function's #if.
        function = [node for node in ancestors(place.block) if node.kind() == "function_definition"][-1]
        row = source.first_row(function)
        if not source.begins_line(function):
            raise WorkbenchError("The function shares its first line with other code, so no #include fits.")
        wanted = () if row and _C_INCLUDE in source.line(row - 1) else (_C_INCLUDE,)
    return row, [f"{line} // {PROBE_MARK}" for line in wanted]


def _dart_import_row(source: Source) -> int:
    tops = [node for node in source.root.children() if not re.search("comment|script_tag", node.kind())]
    if tops[0].kind().startswith("part_of"):
        raise WorkbenchError(
            "A `part of` file cannot import what a probe needs. Use debug_shim in its library."
        )
    return source.last_row(tops[0]) + 1 if tops[0].kind() == "library_name" else source.first_row(tops[0])


def companion(source: Source, path: Path, shown: str) -> tuple[Path, str] | None:
    """The file to add beside `path`. It is the language's shim, renamed so that the user's own can stay."""
    name = source.language.name
    if name not in ("go", "rust", "java", "c"):
        return None
    # The shim's first two lines say how to call it by hand.
    shim = source.language.shim_source().split("\n", 2)[2]
    package = next((node.text() for node in source.root.children() if node.kind().startswith("package_")), "")
    # So that `loc` is a path in the project, wherever the program runs.
    folder = literal(shown.removesuffix(path.name), source.language)
    if name == "go":
        file = "blyck_probe_test.go" if package.endswith("_test") else "blyck_probe.go"
        code = shim.replace("package main", package) + template("go-support.txt")
        code = re.sub(r"\bblyck(?!Probe)", "blyckProbe", code)
        code = code.replace("fmt.Sprint(file, ", f"fmt.Sprint({folder}, filepath.Base(file), ")
    elif name == "rust":
        # Cargo would take a .rs file in tests/ or src/bin/ for a program.
        file, code = "blyck_probe.inc", shim + template("rust-support.txt")
    elif name == "java":
        file = "BlyckProbe.java"
        body = shim.replace("public final class Blyck", "final class BlyckProbe").rstrip().removesuffix("}")
        body = re.sub("String folder = .*", lambda _: f"String folder = {folder};", body)
        code = f"{package}\n{body}{template('java-support.txt')}"
    else:
        file = "blyck_probe.h"
        code = shim.replace("blyck_", "blyck_probe_")
        code = re.sub("BLYCK_(?!TTY|DEBUG)", "BLYCK_PROBE_", code)
    return path.with_name(
        file
    ), f"// {FILE_MARK}  Added by debug_probe; `workbench strip` removes it.\n{code}"


def users_of(companion_path: Path) -> tuple[str, ...]:
    """The extensions of the files beside a companion that may need it."""
    return {".inc": (".rs",), ".h": (".c", ".h")}.get(companion_path.suffix, (companion_path.suffix,))
