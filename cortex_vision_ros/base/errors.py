"""The one error that bad input raises. Any other exception is a bug of ours, and keeps its traceback."""


class InputError(ValueError):
    """Its message names the value and the cure."""
