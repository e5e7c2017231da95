"""Builds and tests packages for other systems. `./dev` runs it."""
