"""The analyses. Each one that runs as a job is a package with an `AnalysisSpec`, listed in `registry`."""
