# The taught scenes that a frame is like, best first.
Hypothesis[] ranking
bool changed
