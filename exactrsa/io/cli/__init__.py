"""The `exactrsa` command."""
