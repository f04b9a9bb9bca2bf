"""The tools of the debug bridge."""

from workbench.tools.bridge.cleaning import DEBUG_RELEASE_CHECK, DEBUG_STRIP
from workbench.tools.bridge.probing import DEBUG_PROBE, DEBUG_SHIM
from workbench.tools.bridge.reading import DEBUG_DIFF, DEBUG_READ

TOOLS = (DEBUG_READ, DEBUG_PROBE, DEBUG_SHIM, DEBUG_DIFF, DEBUG_RELEASE_CHECK, DEBUG_STRIP)
