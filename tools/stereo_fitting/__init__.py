"""The parts of tools/fit_stereo.py."""
