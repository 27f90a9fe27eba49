# A NumPy array, bit for bit, so that a stage gives the same live as offline.
string dtype  # as NumPy spells it, such as <f4
uint32[] shape
uint8[] data  # in row-major order; empty if every element is zero
