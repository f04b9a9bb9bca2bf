"""Small projects to try Workbench on. `workbench demo` copies the shop from here."""
