"""Commands of the user's that run at points in a turn, with Claude Code's input and output."""
