"""Geometry, images, structures and organs. Needs numpy and scipy alone."""
