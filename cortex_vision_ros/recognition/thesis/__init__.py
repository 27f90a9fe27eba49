"""The recognisers of Martins's thesis (2013), chapters 5 and 6."""
