"""From pixels to a prediction: features, heads, causes and the model file."""

ATTRIBUTES = ("dark", "overexposed", "glare", "blurred", "noisy", "foggy", "blocked")
FEATURE_SETS = ("network", "paper")
DEFAULT_FEATURES = "network"
