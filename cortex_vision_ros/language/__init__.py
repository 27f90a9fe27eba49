"""Requests in words: their grammar, and which boxes answer them. No model runs here."""
