"""Pins what the binary concludes about every fault, so a change shows as a diff."""
