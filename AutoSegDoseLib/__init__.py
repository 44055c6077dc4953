"""Contour organs on radiotherapy CT. Research software, not a medical device."""

__version__ = "0.2.0"
