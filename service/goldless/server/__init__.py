"""The processes of `goldless serve` and `goldless worker`: startup, supervision and shutdown."""
