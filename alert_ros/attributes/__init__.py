"""Multi-attribute spaces: Weibull calibration, search, frame attributes and zero-shot learning."""

ATTRIBUTES = ("dark", "overexposed", "glare", "blurred", "noisy", "foggy", "blocked")
