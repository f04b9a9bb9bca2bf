"""`workbench shim LANG`: the probe helper's source."""

import argparse
import sys

from workbench.tools.probes.languages import known, named


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="workbench shim", description="Print the probe helper for a language."
    )
    parser.add_argument("lang", metavar="LANG", help=", ".join(known()))
    sys.stdout.write(named(parser.parse_args(argv).lang).shim_source())
    return 0
