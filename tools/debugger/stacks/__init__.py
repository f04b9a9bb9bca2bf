"""Where the processes of a pane stand, for a command that hangs."""
