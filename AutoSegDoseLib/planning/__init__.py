"""A photon dose engine and a single-arc optimiser. For judging contours, never for treatment."""
