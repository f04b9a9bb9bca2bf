"""The user's set-up, from our files and other agents': instructions, skills, commands and subagents."""
