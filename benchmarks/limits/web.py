"""Web pages that `read` refuses, and the last that it still takes."""

import re
import time
from functools import partial

from benchmarks.limits.inputs import text
from benchmarks.limits.scene import Scene
from benchmarks.limits.site import serving
from benchmarks.limits.tools import Case, call


async def reading(path: str) -> str:
    with serving() as url:
        start = time.monotonic()
        said = await Case("", call("read", path=f"{url}/{path}"), "").answer()
    return f"{said} After {time.monotonic() - start:.0f} s."


TOO_LARGE = "over the limit of 20 MB"
TOO_SLOW = re.compile(r"did not finish loading in 20 s\. After 2[0-4] s")

CASES = (
    Scene("web: 20 MB", partial(reading, "megabytes/20/200"), "[line cut"),
    Scene("web: 21 MB, declared", partial(reading, "declared/21/200"), TOO_LARGE),
    Scene("web: 5 GB, undeclared", partial(reading, "megabytes/5000/200"), TOO_LARGE),
    Scene("web: a gzip bomb", partial(reading, "bomb"), TOO_LARGE),
    Scene(
        "web: 19 MB of tags",
        partial(reading, "a.html"),
        re.compile("after 30 s|GB of memory"),
        text("a.html", "<p><b>x</b>", 1_700_000),
    ),
    Scene("web: a page that drips", partial(reading, "drip"), TOO_SLOW),
    Scene("web: 4 redirects of 8 s", partial(reading, "hops/4/8"), TOO_SLOW),
    Scene("web: 5 redirects", partial(reading, "hops/5/0"), "Arrived."),
    Scene("web: 6 redirects", partial(reading, "hops/6/0"), "redirects more than 5 times"),
)
