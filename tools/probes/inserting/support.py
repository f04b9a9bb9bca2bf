"""What a probe needs beside its own line: more lines in its file, or a shim in a file next to it."""

import re
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.probes.marks import FILE_MARK, PROBE_MARK
from workbench.tools.probes.inserting import python_probes, script_probes
from workbench.tools.probes.inserting.placement import Place
from workbench.tools.probes.inserting.statement import Support, literal, template
from workbench.tools.probes.source import ParsedSource, ancestors

_DART_IMPORTS = ("import 'dart:convert' as blyck_convert;", "import 'dart:io' as blyck_io;")
_C_INCLUDE = '#include "blyck_probe.h"'
_JAVA_UTIL = "Collections?|(?:Identity|Linked)HashMap|Map|Set|StringJoiner"


def support_for(source: ParsedSource, place: Place, path: Path, shown: str) -> Support:
    name = source.language.name
    if name == "python":
        return python_probes.support(source, place, shown)
    if name in ("js", "ts"):
        return script_probes.support(source, shown)
    if name == "dart":
        lacking = [line for line in _DART_IMPORTS if line not in source.text]
        return Support(_dart_import_row(source), _marked(lacking))
    if name not in ("go", "rust", "java", "c"):
        return Support()
    package = next((node.text() for node in source.root.children() if node.kind().startswith("package_")), "")
    code = _renamed_shim(source, shown.removesuffix(path.name))
    # `go run main.go` and `java Main.java` would not see a second file.
    if name == "go" and package.split() == ["package", "main"]:
        return _inside_go(source, code, path)
    if name == "java" and (inside := _inside_java(source, place, code)):
        return inside
    if name == "go":
        file = "blyck_probe_test.go" if package.endswith("_test") else "blyck_probe.go"
        code = code.replace("package main", package)
    elif name == "java":
        file, code = "BlyckProbe.java", f"{package}\n{code}"
    else:
        # Cargo would take a .rs file in tests/ or src/bin/ for a program.
        file = "blyck_probe.inc" if name == "rust" else "blyck_probe.h"
    heading = f"// {FILE_MARK}  Added by debug_probe; `workbench strip` removes it.\n"
    row, lines = _c_include(source, place) if name == "c" else (0, [])
    return Support(row, _marked(lines), (path.with_name(file), heading + code))


def _marked(lines: list[str], indent: str = "") -> tuple[str, ...]:
    return tuple(f"{indent}{line} // {PROBE_MARK}" for line in lines)


def _renamed_shim(source: ParsedSource, folder: str) -> str:
    """The language's shim, under other names so that the user's own can stay."""
    name = source.language.name
    # The shim's first two lines say how to call it by hand.
    shim = source.language.shim_source().split("\n", 2)[2]
    # So that `loc` is a path in the project, wherever the program runs.
    folder = literal(folder, source.language)
    if name == "go":
        code = shim.partition("\nfunc blyckDbg")[0] + template("go-support.txt")
        code = re.sub(r"\bblyck(?!Probe)", "blyckProbe", code)
        return code.replace("fmt.Sprint(file, ", f"fmt.Sprint({folder}, filepath.Base(file), ")
    if name == "java":
        body = shim.replace("public final class Blyck", "final class BlyckProbe").rstrip().removesuffix("}")
        body = re.sub(r" *public static void blyck.*\n\n", "", body)
        body = re.sub("String folder = .*", lambda _: f"String folder = {folder};", body)
        return body + template("java-support.txt")
    if name == "rust":
        return shim + template("rust-support.txt")
    return re.sub("BLYCK_(?!TTY|DEBUG)", "BLYCK_PROBE_", shim.replace("blyck_", "blyck_probe_"))


def _inside_go(source: ParsedSource, code: str, path: Path) -> Support:
    """One line of imports and one for each declaration, under names that no other file of the package has."""
    if there := re.search(r"^func (blyckProbe\w+)\(label, key ", source.text, re.M):
        return Support(helper=there[1])
    helper = "blyckProbe_" + re.sub(r"[^A-Za-z0-9]", lambda found: f"_{ord(found[0]):x}", path.stem)
    imports, _, code = code.partition("\n)\n")
    aliases = {name.rpartition("/")[2]: name for name in re.findall(r'"([\w/]+)"', imports)}
    # Strings are matched too, so that the folder's name is passed over.
    names = re.compile(rf'"(?:\\.|[^"\\])*"|\b(?P<package>{"|".join(aliases)})\.|\b(?P<own>blyckProbe)')
    code = names.sub(
        lambda found: f"blyck_{found[0]}" if found["package"] else helper if found["own"] else found[0], code
    )
    lines = ["import (" + "; ".join(f'blyck_{short} "{name}"' for short, name in aliases.items()) + ")"]
    for declaration in code.strip().split("\n\n"):
        parts = [line.strip() for line in declaration.split("\n")]
        lines.append(" ".join(part if part[-1] in "{:" else f"{part};" for part in parts).removesuffix(";"))
    tops = [
        node for node in source.root.children() if node.kind() in ("package_clause", "import_declaration")
    ]
    return Support(source.last_row(tops[-1]) + 1, _marked(lines), helper=helper)


def _inside_java(source: ParsedSource, place: Place, code: str) -> Support | None:
    """A class on one line, nested in the top-level class that holds the probe."""
    chain = list(ancestors(place.block))
    if (
        not re.search(r"\bvoid\s+main\s*\(", source.text)
        or len(chain) < 4
        or chain[-3].kind() != "class_body"
    ):
        return None
    member, owner = chain[-4], chain[-2]
    if "class BlyckProbe" in owner.text():
        return Support()
    if not source.begins_line(member):
        return None
    flat = " ".join(line.strip() for line in code.partition("import java.util.*;")[2].split("\n") if line)
    flat = re.sub(
        r'"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])\'|(?<![.\w])(' + _JAVA_UTIL + r")\b", _qualified, flat
    )
    row = source.first_row(member)
    return Support(row, _marked([f"static {flat}"], source.indent(row)))


def _qualified(found: re.Match[str]) -> str:
    return f"java.util.{found[1]}" if found[1] else found[0]


def _c_include(source: ParsedSource, place: Place) -> tuple[int, list[str]]:
    """Just above the function, so that it follows any feature macro and shares the function's #if."""
    function = [node for node in ancestors(place.block) if node.kind() == "function_definition"][-1]
    row = source.first_row(function)
    if not source.begins_line(function):
        raise WorkbenchError("The function shares its first line with other code, so no #include fits.")
    return row, [] if row and _C_INCLUDE in source.line(row - 1) else [_C_INCLUDE]


def _dart_import_row(source: ParsedSource) -> int:
    tops = [node for node in source.root.children() if not re.search("comment|script_tag", node.kind())]
    if tops[0].kind().startswith("part_of"):
        raise WorkbenchError(
            "A `part of` file cannot import what a probe needs. Use debug_shim in its library."
        )
    return source.last_row(tops[0]) + 1 if tops[0].kind() == "library_name" else source.first_row(tops[0])


def users_of(companion_path: Path) -> tuple[str, ...]:
    """The extensions of the files beside a companion that may need it."""
    return {".inc": (".rs",), ".h": (".c", ".h")}.get(companion_path.suffix, (companion_path.suffix,))
