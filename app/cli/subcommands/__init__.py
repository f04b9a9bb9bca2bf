"""One module for each `workbench NAME` command, each with `main(argv) -> int`."""
