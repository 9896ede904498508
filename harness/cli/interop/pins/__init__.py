"""Pins what the binary concludes about every fault, so that a change shows as a diff."""
