# A box that may be turned.
Array center
Array size
Array axes
