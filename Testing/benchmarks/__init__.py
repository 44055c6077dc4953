"""Each feature through the library, the command and the panels, beside its peers."""
