"""From labelled scans to a model folder."""
