"""How runtimes and test runners report a failure. `table.FORMATS` lists them."""
