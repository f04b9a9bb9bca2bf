"""Finding probes and crashes in the output of programs and in logs."""
