"""The probe tools."""

from workbench.tools.probes.insert_tools import DEBUG_PROBE, DEBUG_SHIM
from workbench.tools.probes.read_tools import DEBUG_DIFF, DEBUG_READ
from workbench.tools.probes.strip_tools import DEBUG_RELEASE_CHECK, DEBUG_STRIP

TOOLS = (DEBUG_READ, DEBUG_PROBE, DEBUG_SHIM, DEBUG_DIFF, DEBUG_RELEASE_CHECK, DEBUG_STRIP)
