"""Calibration files, as the usual tools write them."""
