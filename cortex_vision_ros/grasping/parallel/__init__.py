"""A palm and two parallel fingers."""
