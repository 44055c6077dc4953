"""Geometric metrics, DVH and gamma, on numpy and scipy alone."""
