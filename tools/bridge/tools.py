"""The tools of the debug bridge."""

from workbench.tools.bridge.reading import DEBUG_DIFF, DEBUG_READ

TOOLS = (DEBUG_READ, DEBUG_DIFF)
