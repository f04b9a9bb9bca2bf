"""Commands for the editor and for the tools that the person shares with the agent."""
