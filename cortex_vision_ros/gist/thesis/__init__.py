"""The cell layers and shape rules of Martins 2013, chapter 2."""
