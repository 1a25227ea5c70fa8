"""Splits, metrics, tuning and calibration."""
