"""The layered models of Martins 2013, chapter 4."""
