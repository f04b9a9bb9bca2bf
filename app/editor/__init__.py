"""The parts of the editor that need the app, the disk or a language server."""
