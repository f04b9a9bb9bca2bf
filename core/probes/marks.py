"""The marks by which inserted probes and their support code can be found again, on any machine."""

import re

from workbench.core.probes.event import MARKER

# In a comment at the end of each line that `debug_probe` adds.
PROBE_MARK = f"{MARKER}:probe"
# In the first line of each file that it adds.
FILE_MARK = f"{MARKER}:file"
# In the first line of a shim, which is the user's to keep.
SHIM_MARK = f"{MARKER}:shim"
# The start of marked code that only serves a probe.
SUPPORT = re.compile(
    r"import\s[(\s]*blyck_|import 'dart:|#include |// @ts-ignore"
    r"|(?:var|func) blyckProbe_|static final class BlyckProbe"
)
