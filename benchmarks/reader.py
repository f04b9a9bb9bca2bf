"""`read` beside markitdown, on a folder of documents: time, and words that only markitdown finds.

python3 -m venv /tmp/markitdown && /tmp/markitdown/bin/pip install 'markitdown[pdf,docx,pptx,xlsx,xls]'
python -m benchmarks.reader /tmp/markitdown/bin/python FOLDER_OF_DOCUMENTS
"""

import argparse
import asyncio
import json
import re
import subprocess
import unicodedata
from functools import partial
from pathlib import Path

from benchmarks.tool_calls import seconds, tools_in

ROUNDS = 7
PEER = f"""
import json, sys, timeit
from markitdown import MarkItDown
convert = MarkItDown().convert_local
text = convert(sys.argv[1]).text_content
print(json.dumps([text, min(timeit.repeat(lambda: convert(sys.argv[1]), number=1, repeat={ROUNDS}))]))
"""
# What markitdown adds of its own: slide markers, stand-ins for pictures, and the language of a code fence.
_NOT_FROM_THE_DOCUMENT = re.compile(r"<!--.*?-->|(?<=\])\((?:data:[^)]*|\w+\.jpg)\)|```\w+")


def missing_words(ours: str, theirs: str) -> list[str]:
    """White space is ignored, as either reader may join or part two words."""
    ours, theirs = (unicodedata.normalize("NFKC", text) for text in (ours, theirs))
    packed = re.sub(r"[\s^]", "", ours)
    return sorted(
        {word for word in re.findall(r"\w+", _NOT_FROM_THE_DOCUMENT.sub("", theirs)) if word not in packed}
    )


async def main(python: str, folder: Path) -> None:
    print(f"{'file':44}{'read':>9}{'markitdown':>12}{'ratio':>7}  missing words")
    async with tools_in(folder) as tools:
        for path in sorted(folder.iterdir()):
            read = partial(tools.call, "read", {"path": path.name})
            result = await read()
            peer = subprocess.run([python, "-c", PEER, path], capture_output=True)
            if peer.returncode:
                print(f"{path.name:44}markitdown fails; read says: {result.text[:80]}")
                continue
            text, theirs = json.loads(peer.stdout)
            ours = min([await seconds(read) for _ in range(ROUNDS)])
            missing = " ".join(missing_words(result.text, text)) or "none"
            print(f"{path.name:44}{ours * 1e3:6.1f} ms{theirs * 1e3:9.1f} ms{ours / theirs:7.2f}  {missing}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python that has markitdown")
    parser.add_argument("folder", type=Path)
    flags = parser.parse_args()
    asyncio.run(main(flags.python, flags.folder.resolve()))
