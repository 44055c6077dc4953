"""The `autosegdose` command."""
