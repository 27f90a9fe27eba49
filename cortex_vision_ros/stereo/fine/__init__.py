"""The `fine` model: a small network chooses each cell's disparity from among candidates.

1. `semi_global` matches the pair, at every second pixel.
2. `candidates` offers each cell sixteen disparities: its own match, the runner-up, and its neighbours' surfaces.
3. `features` gives the evidence for each, and a U-Net (`wiring`) turns that into their chances.
4. `choice` takes the likeliest, and enlarges the map along the image's edges. The chances also give the confidence.
"""
