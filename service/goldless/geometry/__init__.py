"""A study's posterior in unconstrained coordinates: its density, modes and approximations. Points are columns."""
