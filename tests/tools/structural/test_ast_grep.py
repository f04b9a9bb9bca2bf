import json

import pytest

from tests.tools.lsp.projects import listed, write
from workbench.core.syntax import languages
from workbench.tools.lsp.tools import TOOLS as LSP_TOOLS
from workbench.tools.structural import scanning
from workbench.tools.structural.tools import TOOLS

# A file's ending, its text, and a pattern that matches once in it.
SAMPLES = {
    "bash": ("sh", "echo hi\nls\n", "echo $X"),
    "c": ("c", "int f() { return g(1) + h(2); }", "g($X)"),
    "cpp": ("cc", "int f() { return a::g(1) + h(2); }", "a::g($X)"),
    "csharp": ("cs", "class A { int F() { return G(1) + H(2); } }", "G($X)"),
    "css": ("css", "a { color: red; top: 0; }", "color: $X"),
    "dart": ("dart", "void f() { g(1); h(2); }", "g($X)"),
    "elixir": ("ex", "g(1) + h(2)", "g($X)"),
    "go": ("go", "package a\nfunc f() { fmt.Println(1); h(2) }\n", "fmt.Println($X)"),
    "haskell": ("hs", "x = g 1 + h 2\n", "g $X"),
    "hcl": ("tf", "a = g(1)\nb = h(2)\n", "g($X)"),
    "html": ("html", "<p><b>a</b><i>b</i></p>", "<b>$X</b>"),
    "java": ("java", "class A { int f() { return g(1) + h(2); } }", "g($X)"),
    "javascript": ("js", "g(1); h(2); // g(3)\n'g(4)'", "g($X)"),
    "json": ("json", '{"a": "x", "b": "y"}', '"a": "$X"'),
    "kotlin": ("kt", "fun f() = g(1) + h(2)\n", "g($X)"),
    "lua": ("lua", "x = g(1) + h(2)", "g($X)"),
    "markdown": ("md", "# One\n\n## Two\n", "# $X"),
    "nix": ("nix", "{ a = g 1; b = h 2; }", "g $X"),
    "php": ("php", "<?php echo g($a) + h(2);", "g($X)"),
    "python": ("py", "g(1,\n  2)\nh(2)  # g(3)\n", "g($$$XS)"),
    "ruby": ("rb", "g(1) + h(2)", "g($X)"),
    "rust": ("rs", "fn f() { a.unwrap(); b.len(); }", "$X.unwrap()"),
    "scala": ("scala", "val x = g(1) + h(2)", "g($X)"),
    "solidity": ("sol", "contract A { function f() public { g(1); h(2); } }", "g($X)"),
    "swift": ("swift", "let x = [g(1), h(2)]", "g($X)"),
    "tsx": ("tsx", "const x = <p><B a={1} /><I /></p>", "<B a={$X} />"),
    "typescript": ("ts", "const x = g(1) as T; h(2)", "$X as T"),
    "yaml": ("yml", "a: 1\nb: 2\n", "a: $X"),
    "zig": ("zig", "fn f() void { g(1); h(2); }", "g($X)"),
}


@pytest.mark.parametrize("language", [each.name for each in languages.known()])
async def test_every_language_is_searched(language, tool, project):
    ending, text, pattern = SAMPLES[language]
    write(project, {f"a.{ending}": text})
    result = await tool("ast_grep", pattern=pattern)
    assert result.summary == "1 match in 1 file", result.text


@pytest.mark.parametrize(
    ("name", "text", "pattern"),
    [
        ("a.js", "x = { a: 1, b: 2 }", "a: $X"),
        ("a.js", "f({ a: 1 })", "{ a: $X }"),
        ("a.js", "class A { run(a) { go(); } }", "run($$$A) { $$$B }"),
        ("a.js", "try { a() } catch (e) {}", "catch ($E) {}"),
        ("a.js", "switch (a) { case 1: b() }", "switch ($A) { $$$B }"),
        ("a.js", "import { a, b } from 'c'", "import { $$$A } from '$B'"),
        ("a.py", "@cache\ndef f(): pass\n", "@cache"),
        ("a.py", "def f(a):\n    return a\n", "def $F($$$A): $$$B"),
        ("a.java", "class A { int x; }", "class $A { $$$B }"),
        ("a.java", "class A { void f() { int x = 1; } }", "int $A = $B"),
        ("a.c", "int f(int a) { return a; }", "int $F($$$A) { $$$B }"),
        ("a.go", "package a\nfunc f(a int) { g() }\n", "func $F($$$A) { $$$B }"),
        ("a.go", "package a\nfunc f() {\n\tif err != nil {\n\t\treturn\n\t}\n}\n", "if $E != nil { $$$B }"),
        ("a.rs", "fn f(a: u8) { g(); }", "fn $F($$$A) { $$$B }"),
        ("a.rs", "fn f() { let a = 1; }", "let $A = $B"),
    ],
)
async def test_a_fragment_need_not_parse_by_itself(name, text, pattern, tool, project):
    write(project, {name: text})
    result = await tool("ast_grep", pattern=pattern)
    assert result.summary == "1 match in 1 file", result.text


async def test_all_roots_are_searched_whatever_a_file_was_saved_as(tool, bench, project):
    other = project.parent / "other root"
    write(other, {"c.ts": "g(3)"})
    bench.roots.add(other, read_only=True)
    write(
        project,
        {
            "a.js": "\ufeff'🎉';\r\ng(1)",
            "b.py": "# é\n\ng(2)".encode("cp1252"),
            "wide.py": "g(2)".encode("utf-16"),
            ".gitignore": "built.js",
            "built.js": "g(0)",
        },
    )
    result = await tool("ast_grep", pattern="g($X)")
    assert listed(result) == {"a.js:2", "b.py:3", "wide.py:1", f"{other}/c.ts:1"}
    assert "a.js:2: g(1)  [$X=1]" in result.text
    assert listed(await tool("ast_grep", pattern="g($X)", lang="JS")) == {"a.js:2"}


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"pattern": "g($X"}, "does not parse as javascript: it has 1 `(` and 0 `)`"),
        ({"pattern": "$A +"}, "does not parse as javascript"),
        ({"pattern": "a(); b()"}, "not a single javascript node"),
        ({"pattern": " "}, "does not parse"),
        ({"pattern": "g($X)", "lang": "cobol"}, "Unknown language 'cobol'. Give one of: bash, c,"),
        ({"pattern": "g($X)", "lang": "go"}, "no go files"),
        ({"pattern": "g($X)", "path": "notes.txt"}, "language of notes.txt is unknown"),
        ({"pattern": "g($X)", "path": "absent.js"}, "absent.js"),
    ],
)
async def test_bad_input_is_an_error_and_never_no_matches(arguments, says, tool, project, capfd):
    write(project, {"a.js": "g(1)", "notes.txt": "", "README.md": "# a", "ci.yml": "a: 1", "run.sh": "ls"})
    result = await tool("ast_grep", **arguments)
    assert result.is_error and says in result.text, result.text
    assert capfd.readouterr().err == ""


async def test_no_matches_says_what_was_and_was_not_searched(tool, project, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_FILE_BYTES", 100)
    write(project, {"a.js": "g(1)", "big.js": "a === b;" * 100, "b.py": ""})
    text = (await tool("ast_grep", pattern="$A === $B")).text
    assert "No matches in 2 javascript files" in text
    assert "does not parse there: 1 python file" in text
    assert "Skipped: big.js" in text


def test_the_schemas_fit_their_share_of_the_prompt():
    definitions = [each.definition for each in (*LSP_TOOLS, *TOOLS)]
    assert len(json.dumps(definitions, separators=(",", ":"))) <= 2600
