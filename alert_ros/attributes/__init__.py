"""Multi-attribute spaces: Weibull calibration, search and zero-shot learning."""
