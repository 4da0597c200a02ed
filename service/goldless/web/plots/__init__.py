"""Plot functions. Each takes arrays and labels and returns a `Canvas`; none depends on jobs or verdicts."""
