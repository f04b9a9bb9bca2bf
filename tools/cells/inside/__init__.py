"""What runs inside a kernel, on the project's own interpreter and with none of our libraries."""
