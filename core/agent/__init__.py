"""The controller, its conversation and its approvals."""
