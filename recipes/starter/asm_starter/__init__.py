"""Holds starter.model, which asm uses when it is given no other. For non-commercial use only."""
