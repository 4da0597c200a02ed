"""The Python API. `goldless` exports its public names."""
