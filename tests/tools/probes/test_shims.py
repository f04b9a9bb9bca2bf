import subprocess

import pytest

from tests.support.programs import WORKBENCH, need
from tests.tools.probes.toolchains import build, printed, to_build
from workbench.tools.probes.languages import known

TEXT = 'a"b\\c\nd\té'
LITERAL = r'"a\"b\\c\nd\té"'

# Each reports TEXT, a number, NaN and, where the language can make one, a cycle; then two assertions.
PROGRAMS = {
    "js": (
        "main.js",
        """const { blyckDbg, blyckAssert } = require("./blyck.js");
const loop = { big: 1n, get bad() { return Symbol("s"); } }; loop.self = loop;
blyckDbg(TEXT, { text: TEXT, n: 3, nan: NaN, loop, trap: { get x() { throw 1; } } });
blyckAssert(true, "holds"); blyckAssert(false, "broken", { n: 3 });
console.log("done");""",
    ),
    "ts": (
        "main.ts",
        """import { blyckDbg, blyckAssert } from "./blyck";
const loop: any = new Map(); loop.set("self", loop);
blyckDbg(TEXT, { text: TEXT, n: 3, nan: NaN, loop });
blyckAssert(true, "holds"); blyckAssert(false, "broken", { n: 3 });
console.log("done");""",
    ),
    "python": (
        "main.py",
        """from blyck import blyck_dbg, blyck_assert
loop = {(1, 2): type("Bad", (), {"__repr__": lambda self: 1 / 0})()}; loop["self"] = loop
blyck_dbg(TEXT, {"text": TEXT, "n": 3, "nan": float("nan"), "loop": loop})
blyck_assert(True, "holds"); blyck_assert(False, "broken", {"n": 3})
print("done")""",
    ),
    "bash": (
        "main.sh",
        r"""set -euo pipefail; . ./blyck.sh
text=$'a"b\\c\nd\té'
blyck_dbg "$text" text="$text" n=3 nan=NaN
blyck_assert '[ 1 = 1 ]' holds; blyck_assert '[ 1 = 2 ]' broken n=3
echo done""",
    ),
    "go": (
        "main.go",
        """package main; import ("fmt"; "math"); type node struct{ self *node }
func main() { loop := &node{}; loop.self = loop
blyckDbg(TEXT, map[string]any{"text": TEXT, "n": 3, "nan": math.NaN(), "loop": loop, "f": main})
blyckAssert(true, "holds", nil); blyckAssert(false, "broken", map[string]int{"n": 3})
fmt.Println("done") }""",
    ),
    "rust": (
        "main.rs",
        """mod blyck; use blyck::*;
fn main() {
blyck_dbg(TEXT, &[("text", &TEXT), ("n", &3), ("nan", &f64::NAN), ("list", &vec![Some("x")])]);
blyck_assert(true, "holds", &[]); blyck_assert(false, "broken", &[("n", &3)]);
println!("done"); }""",
    ),
    "java": (
        "Main.java",
        """import java.util.*; public class Main { public static void main(String[] args) {
List<Object> loop = new ArrayList<>(); loop.add(loop); loop.add(new int[] {1}); loop.add(new Object());
Blyck.blyckDbg(TEXT, Map.of("text", TEXT, "n", 3, "nan", Double.NaN, "loop", loop));
Blyck.blyckAssert(true, "holds", null); Blyck.blyckAssert(false, "broken", Map.of("n", 3));
System.out.println("done"); } }""",
    ),
    "csharp": (
        "Main.cs",
        """var loop = new System.Collections.Generic.List<object>();
loop.Add(loop);
Blyck.BlyckDbg(TEXT, new { text = TEXT, n = 3, nan = double.NaN, loop });
Blyck.BlyckAssert(true, "holds"); Blyck.BlyckAssert(false, "broken", new { n = 3 });
System.Console.WriteLine("done");""",
    ),
    "dart": (
        "main.dart",
        """import 'blyck.dart';
void main() { final loop = <Object>[Object()]; loop.add(loop);
blyckDbg(TEXT, {'text': TEXT, 'n': 3, 'nan': double.nan, 'loop': loop});
blyckAssert(true, 'holds'); blyckAssert(false, 'broken', {'n': 3});
print('done'); }""",
    ),
    "kotlin": (
        "Main.kt",
        """fun main() {
val loop = mutableListOf<Any>(intArrayOf(1)); loop.add(loop)
blyckDbg(TEXT, mapOf("text" to TEXT, "n" to 3, "nan" to Double.NaN, "loop" to loop))
blyckAssert(true, "holds", null); blyckAssert(false, "broken", mapOf("n" to 3))
println("done") }""",
    ),
    "swift": (
        "main.swift",
        """class Node { var next: Node? }
let loop = Node(); loop.next = loop
blyckDbg(TEXT, ["text": TEXT, "n": 3, "nan": Double.nan, "loop": loop, "none": nil])
blyckAssert(true, "holds"); blyckAssert(false, "broken", ["n": 3])
print("done")""",
    ),
    "c": (
        "main.c",
        """#include "blyck.h"
int main(void) { const char *text = TEXT, *none = NULL; short n = 3; double nan = strtod("nan", NULL);
blyck_dbg(TEXT, BLYCK_VAL(text), BLYCK_VAL(n), BLYCK_VAL(nan), BLYCK_VAL(none), BLYCK_VAL(&n));
blyck_assert(n == 3, "holds"); blyck_assert(n == 4, "broken", BLYCK_VAL(n));
puts("done"); }""",
    ),
}


@pytest.mark.timeout(600)
@pytest.mark.parametrize("lang", to_build(known()))
def test_a_shim_prints_valid_json_and_obeys_its_release_switch(lang, project):
    name, program = PROGRAMS[lang]
    shim = subprocess.run([WORKBENCH, "shim", lang], capture_output=True, check=True).stdout
    (project / known()[lang].shim).write_bytes(shim)
    literal = LITERAL.replace("é", r"\u00e9") if lang == "java" else LITERAL
    (project / name).write_text(program.replace("TEXT", literal) + "\n")

    run = build(lang, project)
    debug = run()
    assert debug.stdout == "done\n"
    first, second = printed(debug.stderr)
    assert (first["label"], first["level"]) == (TEXT, "debug")
    assert (first["vals"]["text"], first["vals"]["n"], first["vals"]["nan"].lower()) == (TEXT, 3, "nan")
    assert lang == "ts" or first["loc"] == f"{name}:3"
    assert "loop" not in program or "[cycle]" in str(first["vals"]["loop"])
    assert (second["label"], second["level"], second["vals"]) == ("broken", "assert", {"n": 3})
    assert len(printed(run(BLYCK_TTY=str(project / "gone/tty")).stderr)) == 2

    release = build(lang, project, release=True)
    assert (release().stdout, release().stderr) == ("done\n", "")
    assert [event["label"] for event in printed(release(BLYCK_DEBUG="1").stderr)] == [TEXT, "broken"]


def test_the_javascript_shim_works_in_a_browser(project):
    (project / "blyck.js").write_text(known()["js"].shim_source())
    (project / "page.html").write_text(
        "<script>console.log = (line) => document.write(line + '\\n')</script>\n"
        "<script src=blyck.js></script>\n<script>blyckDbg('page', { n: NaN })</script>"
    )
    flags = (
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        f"--user-data-dir={project}/profile",
    )
    page = subprocess.run(
        [need("chromium"), *flags, "--dump-dom", (project / "page.html").as_uri()],
        capture_output=True,
        text=True,
    )
    assert printed(page.stdout) == [
        {"label": "page", "vals": {"n": "NaN"}, "level": "debug", "loc": "page.html:3"}
    ]


async def test_an_unknown_language_lists_the_known_ones(tool):
    result = await tool("debug_shim", lang="cobol")
    assert (
        result.is_error
        and "js, ts, python, bash, go, rust, java, csharp, dart, kotlin, swift, c" in result.text
    )
    assert subprocess.run([WORKBENCH, "shim", "cobol"], capture_output=True).returncode == 2
