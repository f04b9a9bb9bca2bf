"""`eval`: Python and JavaScript processes that stay alive between cells."""
