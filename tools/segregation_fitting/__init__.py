"""The parts of tools/fit_segregation.py."""
