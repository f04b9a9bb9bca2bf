"""The panes of the recording view."""
