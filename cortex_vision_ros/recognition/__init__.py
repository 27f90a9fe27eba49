"""Naming objects: the categorisation stage, the recognisers, and the built-in words."""
