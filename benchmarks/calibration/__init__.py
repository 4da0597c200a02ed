"""Calibration of posteriors and verdicts on simulated studies: python -m benchmarks.calibration."""
