import ast

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.tools.lsp.projects import write
from workbench.core.syntax import languages
from workbench.core.workspace import textfile
from workbench.tools.structural.batch_matching import CandidateFile
from workbench.tools.structural.pattern import compile_pattern
from workbench.tools.structural.rewriting import rewrite

ROUND = ("Math.round($X * 100) / 100", "roundCents($X)")
CASES = {
    "idle parentheses go": ("js", *ROUND, "Math.round((a + b) * 100) / 100", "roundCents(a + b)"),
    "idle outer ones too": ("js", *ROUND, "(Math.round(a * 100) / 100).toFixed()", "roundCents(a).toFixed()"),
    "a condition keeps its own": ("js", *ROUND, "if (Math.round(a * 100) / 100) b", "if (roundCents(a)) b"),
    "a sequence keeps them": ("js", *ROUND, "Math.round((a, b) * 100) / 100", "roundCents((a, b))"),
    "needed ones stay": ("js", "$X * 2", "$X / 3", "(a + b) * 2", "(a + b) / 3"),
    "clarifying ones stay": ("js", "$A || $B", "$B || $A", "(a && b) || c", "c || (a && b)"),
    "added to a capture": ("js", "twice($X)", "$X * 2", "twice(a + b); twice(c.d)", "(a + b) * 2; c.d * 2"),
    "added on the right only": ("js", "f($A, $B)", "$A - $B", "f(a - b, c - d)", "a - b - (c - d)"),
    "added to one of two": ("js", "f($A, $B)", "$A * $B", "f(a + b, c.d)", "(a + b) * c.d"),
    "added to the whole": (
        "js",
        "inc($X)",
        "$X + 1",
        "2 * inc(a * b); g(inc(c))",
        "2 * (a * b + 1); g(c + 1)",
    ),
    "a number's method": ("js", "str($X)", "$X.toString()", "str(1)", "(1).toString()"),
    "double negation": ("js", "neg($X)", "-$X", "y = neg(-a)", "y = -(-a)"),
    "a negative base": ("js", "Math.pow($A, $B)", "$A ** $B", "Math.pow(-a, -b)", "(-a) ** -b"),
    "nullish beside or": ("js", "or($A, $B)", "$A ?? $B", "or(a || b, c)", "(a || b) ?? c"),
    "an arrow's object": ("js", "always($X)", "() => $X", "f(always({ a: 1 }))", "f(() => ({ a: 1 }))"),
    "not in a string": (
        "js",
        "check($X)",
        'ok($X, "$X failed")',
        "check(a > b)",
        'ok(a > b, "a > b failed")',
    ),
    "a semicolon stays": ("js", "var $A = $B", "let $A = $B", "var a = 1;\n", "let a = 1;\n"),
    "and is not doubled": ("js", "f($X)", "g($X);", "f(1);\n", "g(1);\n"),
    "an else stays": (
        "js",
        "if (!!$A) $B",
        "if ($A) $B",
        "if (!!a) { b } else { c }",
        "if (a) { b } else { c }",
    ),
    "async stays": (
        "js",
        "function f() { $$$B }",
        "function g() { $$$B }",
        "async function f() { a }",
        "async function g() { a }",
    ),
    "an empty list": ("js", "f($$$A)", "g(x, $$$A)", "f(); f(a, b)", "g(x); g(x, a, b)"),
    "a trailing comma": ("js", "f($$$A)", "g($$$A, x)", "f(); f(a,)", "g(x); g(a, x)"),
    "a list on its own lines": (
        "js",
        "f($$$A)",
        "g($$$A)",
        "{\n  f(\n    a,\n    b,\n  );\n}",
        "{\n  g(\n    a,\n    b,\n  );\n}",
    ),
    "a body moves in, its strings do not": (
        "js",
        "locked(() => { $$$B })",
        "try {\n    $$$B\n} finally {\n    unlock();\n}",
        "{\n\tlocked(() => {\n\t\tif (a) {\n\t\t\tb(`x\n\t\ty`);\n\t\t}\n\t})\n}",
        "{\n\ttry {\n\t\tif (a) {\n\t\t\tb(`x\n\t\ty`);\n\t\t}\n\t} finally {\n\t\tunlock();\n\t}\n}",
    ),
    "a deleted statement takes its line": ("js", "log($$$A)", "", "a();\n  log(1);\nb();\n", "a();\nb();\n"),
    "emoji and CRLF": (
        "js",
        "f($X)",
        "g(\n  $X\n)",
        "'🎉';\r\nf('🎉');\r\n",
        "'🎉';\r\ng(\r\n  '🎉'\r\n);\r\n",
    ),
    "a block moves out": (
        "py",
        "if True:\n    $$$B",
        "$$$B",
        'def f():\n    if True:\n        a = """x\n        y"""\n\n        if a:\n            b()\n',
        'def f():\n    a = """x\n        y"""\n\n    if a:\n        b()\n',
    ),
    "a block moves in": (
        "py",
        "for $A in $B: $$$C",
        "with lock:\n    for $A in $B: $$$C",
        "def f():\n  for a in b:\n    c()\n    d()\n",
        "def f():\n  with lock:\n    for a in b:\n      c()\n      d()\n",
    ),
    "a bare tuple": (
        "py",
        "return $X",
        "return ok($X)",
        "def f(): return a, b",
        "def f(): return ok((a, b))",
    ),
    "a chained comparison": ("py", "eq($A, $B)", "$A == $B", "eq(a < b, c)", "(a < b) == c"),
    "a broken line": ("py", "same($X)", "$X", "y = same(a +\n  b)\n", "y = (a +\n  b)\n"),
    "go": ("go", "m.Neg($X)", "-$X", "package a\nvar y = m.Neg(a + b)\n", "package a\nvar y = -(a + b)\n"),
    "rust": ("rs", "abs($X)", "$X.abs()", "fn f() { abs(a - b); }", "fn f() { (a - b).abs(); }"),
    "c": ("c", "SQ($X)", "$X * $X", "int y = 1 / SQ(a + 1);", "int y = 1 / ((a + 1) * (a + 1));"),
    "java": (
        "java",
        "$X / 2",
        "half($X)",
        "class A { int y = (a + b) / 2; }",
        "class A { int y = half(a + b); }",
    ),
}


@pytest.fixture(autouse=True)
def no_language_servers(tool, bench):
    bench.writer.observers.clear()


@pytest.mark.parametrize("case", CASES)
async def test_a_rewrite_reads_as_a_person_would_write_it(case, tool, project):
    ending, pattern, template, before, after = CASES[case]
    write(project, {f"a.{ending}": before})
    proposed = await tool("ast_edit", pattern=pattern, rewrite=template)
    assert "Proposal p1" in proposed.text, proposed.text
    await tool("resolve", action="apply", reason="tidier")
    assert (project / f"a.{ending}").read_bytes().decode() == after


async def test_a_file_keeps_its_encoding(tool, project):
    write(project, {"a.py": "# café à côté\nf('é')\n".encode("cp1252"), "b.py": "f('é')\n".encode("utf-16")})
    await tool("ast_edit", pattern="f($X)", rewrite="g($X)")
    await tool("resolve", action="apply", reason="tidier")
    assert (project / "a.py").read_bytes() == "# café à côté\ng('é')\n".encode("cp1252")
    assert (project / "b.py").read_bytes() == "g('é')\n".encode("utf-16")


@pytest.mark.parametrize(
    ("name", "text", "template"),
    [("a.js", "f(1);", "g($X"), ("a.js", "y = f(1);", "return $X"), ("a.py", "if a:\n    f(1)\n", "")],
)
async def test_a_result_that_no_longer_parses_is_refused(name, text, template, tool, project):
    write(project, {name: text})
    result = await tool("ast_edit", pattern="f($X)", rewrite=template)
    assert result.is_error and f"{name} does not parse" in result.text, result.text
    assert (await tool("resolve", action="apply", reason="anyway")).is_error


async def test_a_match_that_would_lose_code_is_left_alone_and_named(tool, project):
    write(project, {"a.js": "f(1);\nf(/* why */ 2);\n"})
    result = await tool("ast_edit", pattern="f($X)", rewrite="g($X)")
    assert "a.js:2: f(/* why */ 2) would lose `/* why */`" in result.text
    await tool("resolve", action="apply", reason="tidier")
    assert (project / "a.js").read_text() == "g(1);\nf(/* why */ 2);\n"


FORMS = [
    "{} + {}",
    "{} - {}",
    "{} * {}",
    "{} ** {}",
    "-{}",
    "{} if c else {}",
    "{}.real",
    "{} < {}",
    "not {}",
]
FORMS += ["{}[{}]", "lambda: {}", "g({}, {})", "{} | {}"]
expressions = st.recursive(
    st.sampled_from(["a", "b", "1"]),
    lambda inner: st.builds(
        lambda form, *two: form.format(*(f"({x})" for x in two)), st.sampled_from(FORMS), inner, inner
    ),
    max_leaves=3,
).map(lambda code: ast.unparse(ast.parse(code)))


@settings(max_examples=300)
@given(st.sampled_from(FORMS), st.sampled_from(FORMS), expressions, expressions)
@example("-{}", "not {}", "a", "a")
def test_a_rewrite_means_what_it_would_with_parentheses_everywhere(around, form, first, second):
    python = languages.named("python")
    text = around.format(*[f"f({first}, {second})"] * 2)
    patterns = {0: compile_pattern("f($A, $B)", python)}
    source = CandidateFile(None, textfile.decode(text.encode()), text, python, patterns)
    result = rewrite(source, [form.format("$A", "$B")], "a.py").change.after.decode()
    expected = around.format(*["(" + form.format(f"({first})", f"({second})") + ")"] * 2)
    assert ast.dump(ast.parse(result)) == ast.dump(ast.parse(expected)), result


SURROUNDED = {
    "a deleted body": ("js", "log($X)", "", "if (a)\n  log(x);\nnext();", "if (a) {}\nnext();"),
    "a deleted else": (
        "js",
        "log($X);",
        "",
        "if (a) b();\nelse\n  log(x);\nc();",
        "if (a) b();\nelse {}\nc();",
    ),
    "a deleted loop body": (
        "c",
        "log($X);",
        "",
        "void f() { while (a)\nlog(x);\nb(); }",
        "void f() { while (a) {}\nb(); }",
    ),
    "a body that grows": ("js", "f($X)", "g($X);\nh()", "if (a) f(x);", "if (a) {\n    g(x);\n    h();\n}"),
    "a suite that grows": ("py", "f($X)", "g($X)\nh()", "if a: f(x)\nb()", "if a:\n    g(x)\n    h()\nb()"),
    "a dangling else": (
        "js",
        "f($X);",
        "if ($X) g();",
        "if (a) f(x); else y();",
        "if (a) {\n    if (x) g();\n} else y();",
    ),
    "no semicolons": ("js", "f($X)", "$X.g()", "let q = 1\nf(a + b)", "let q = 1\n;(a + b).g()"),
    "a shared line": ("js", "log($X)", "", "a(); log(x); b();", "a(); b();"),
    "a comment before the code": (
        "py",
        "f($X)",
        "# why\ng($X)\nh()",
        "if a:\n    f(x)",
        "if a:\n    # why\n    g(x)\n    h()",
    ),
    "a trailing comment": ("js", "f($$$A)", "g($$$A)", "f(a // why\n);", "g(a // why\n);"),
    "a list of one": ("js", "f($$$X)", "$$$X * 2", "a = f(x + y);", "a = (x + y) * 2;"),
    "a cast's method": ("rs", "f($X)", "$X.abs()", "fn m() { f(a as i32); }", "fn m() { (a as i32).abs(); }"),
    "no comment is opened": ("c", "D($X)", "*$X", "int z = a /D(p);", "int z = a /(*p);"),
    "a hanging operation": ("js", "f($X)", "$X", "y = f(\n  a +\n  b\n);", "y = a +\n  b;"),
    "a deleted value": ("js", "f($X)", "", "const z =\n  f(2);\nnext();", None),
    "out of an arrow": ("js", "f($X)", "g($X); h()", "const z = x => f(x);", None),
    "out of a modifier": ("rb", "f($X)", "g($X)\nh()", "f(x) if a", None),
}


@pytest.mark.parametrize("case", SURROUNDED)
async def test_the_code_around_a_rewrite_keeps_its_meaning_or_it_is_refused(case, tool, bench, project):
    ending, pattern, template, before, after = SURROUNDED[case]
    bench.writer.observers.clear()
    (file := project / f"a.{ending}").write_text(f"{before}\n")
    result = await tool("ast_edit", pattern=pattern, rewrite=template)
    assert ("would change the meaning" in result.text) == (after is None), result.text
    await tool("resolve", action="apply", reason="as shown")
    assert file.read_text() == f"{after or before}\n"
