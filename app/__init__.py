"""The command line and the Textual app: wires everything else together."""
