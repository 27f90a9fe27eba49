# A place in the image.
float64 x
float64 y
