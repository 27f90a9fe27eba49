# Both cameras' calibration.
Camera left
Camera right
