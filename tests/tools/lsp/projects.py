"""One small project in each language, with everything that trips up a text search or a column count."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.programs import need


@dataclass
class Sample:
    programs: tuple[str, ...]
    files: dict[str, str]
    # `path:line` of the definition, of one use, and of every line that refers to it.
    definition: str
    use: str
    references: set[str]
    # A file, a text to replace in it, and what with, so that its last line becomes an error.
    fault: tuple[str, str, str]
    word: str = "total"
    links: dict[str, str] = field(default_factory=dict)

    def create(self, folder):
        for program in self.programs:
            need(program)
        write(folder, self.files)
        for name, program in self.links.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(os.path.realpath(shutil.which(program)))


def write(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def at(place):
    path, _, line = place.rpartition(":")
    return {"path": path, "line": int(line)}


def listed(result):
    assert not result.is_error, result.text
    return {f"{each.path}:{each.line}" for each in result.views[0].locations}


def _script(ending, number, configuration, **options):
    return Sample(
        files={
            **configuration,
            f"money.{ending}": f"export function total(a{number}) {{\n  return a;\n}}\n",
            f"alias.{ending}": 'import { total as sum } from "./money.js";\nexport const x = sum(1);\n',
            f"my dir/cart.{ending}": (
                'import { total } from "../money.js";\r\n// total in a comment\r\n'
                'export const s = "total";\r\nexport const y = ["🎉🎉", total(2)];\r\n'
            ),
        },
        definition=f"money.{ending}:1",
        use=f"my dir/cart.{ending}:4",
        references={
            f"money.{ending}:1",
            *(f"alias.{ending}:{n}" for n in (1, 2)),
            *(f"my dir/cart.{ending}:{n}" for n in (1, 4)),
        },
        fault=(f"alias.{ending}", "sum(1)", "missing(1)" if number else "sum(1 2)"),
        **options,
    )


_TSCONFIG = {"tsconfig.json": '{"compilerOptions": {"strict": true, "module": "preserve", "lib": ["es5"]}}'}
_PACKAGE = {"package.json": '{"type": "module"}'}
_OLD = {"programs": ("typescript-language-server",)}
_NATIVE = {"programs": ("tsc7",), "links": {"node_modules/.bin/tsc": "tsc7"}}

SAMPLES = {
    "python": Sample(
        (),
        {
            "money.py": "def total(a):\n    return a\n",
            "alias.py": "from money import total as add_up\nx = add_up(1)\n",
            "my dir/cart.py": 'from money import total\r\n# total in a comment\r\ns = "total"\r\n'
            'y = ["🎉🎉", total(2)]\r\n',
        },
        "money.py:1",
        "my dir/cart.py:4",
        {"money.py:1", "alias.py:1", "alias.py:2", "my dir/cart.py:1", "my dir/cart.py:4"},
        ("alias.py", "add_up(1)", "missing(1)"),
    ),
    "typescript": _script("ts", ": number", _TSCONFIG, **_OLD),
    "javascript": _script("js", "", _PACKAGE, **_OLD),
    "typescript 7": _script("ts", ": number", _TSCONFIG, **_NATIVE),
    "javascript 7": _script("js", "", _PACKAGE, **_NATIVE),
    "go": Sample(
        ("go", "gopls"),
        {
            "go.mod": "module shop\n\ngo 1.19\n",
            "money/money.go": "package money\n\nfunc Total(a int) int { return a }\n",
            "alias.go": 'package shop\n\nimport m "shop/money"\n\nvar X = m.Total(1)\n',
            "my cart.go": (
                'package shop\r\n\r\nimport "shop/money"\r\n\r\n// Total in a comment\r\nvar S = "Total"\r\n'
                'var Y = []any{"🎉🎉", money.Total(2)}\r\n'
            ),
        },
        "money/money.go:3",
        "my cart.go:7",
        {"money/money.go:3", "alias.go:5", "my cart.go:7"},
        ("alias.go", "(1)", "(missing)"),
        word="Total",
    ),
    "rust": Sample(
        ("cargo", "rust-analyzer"),
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            # Loading the standard library's source takes many seconds, and these files need none of it.
            ".workbench/lsp.json": '{"rust-analyzer": {"initialization_options": {"cargo": '
            '{"sysroot": null}}}}',
            "src/lib.rs": "pub mod alias;\npub mod cart;\npub mod money;\n",
            "src/money.rs": "pub fn total(a: i32) -> i32 {\n    a\n}\n",
            "src/alias.rs": "use crate::money::total as sum;\npub fn x() -> i32 { sum(1) }\n",
            "src/cart.rs": (
                'use crate::money::total;\r\n// total in a comment\r\npub const S: &str = "total";\r\n'
                'pub fn y() -> (&\'static str, i32) { ("🎉🎉", total(2)) }\r\n'
            ),
        },
        "src/money.rs:1",
        "src/cart.rs:4",
        {"src/money.rs:1", "src/alias.rs:1", "src/alias.rs:2", "src/cart.rs:1", "src/cart.rs:4"},
        ("src/alias.rs", "sum(1)", "sum(1, 2)"),
    ),
    "c": Sample(
        ("clangd",),
        {
            "money.h": "int total(int a);\n",
            "money.c": '#include "money.h"\nint total(int a) { return a; }\n',
            "alias.c": '#include "money.h"\nint (*sum)(int) = total;\nint x(void) { return sum(1); }\n',
            "my dir/cart.c": (
                '#include "../money.h"\r\n// total in a comment\r\nconst char *s = "total";\r\n'
                'int y(void) { return sizeof("🎉🎉") + total(2); }\r\n'
            ),
        },
        "money.c:2",
        "my dir/cart.c:4",
        {"money.h:1", "money.c:2", "alias.c:2", "my dir/cart.c:4"},
        ("alias.c", "sum(1)", "missing"),
    ),
}
