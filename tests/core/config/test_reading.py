from pathlib import Path

import pytest

from workbench.core.config.reading import parse_json, parse_toml
from workbench.core.errors import WorkbenchError


@pytest.mark.parametrize(
    ("parse", "text", "fault"),
    [
        (parse_json, '\n\n{"a":\u00a01}', "line 3: .* no-break space"),
        (parse_json, "{\n\u201ca\u201d: 1}", "line 2: .* left double quotation mark"),
        (parse_json, "{\n// why\n}", r"line 2: [^.]*\.$"),
        (parse_toml, '# mine\nmodel =\u00a0"a"', "line 2.* no-break space"),
    ],
)
def test_a_fault_is_named_with_its_line_and_what_cannot_be_seen_on_it(parse, text, fault):
    with pytest.raises(WorkbenchError, match=fault):
        parse(text, Path("settings"))
