"""Cohorts: their cases, and statistics over them."""
