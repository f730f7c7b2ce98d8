"""File readers and the command line."""
