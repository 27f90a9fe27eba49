# A list that may be absent, which is not the same as empty.
Grasp[] items
