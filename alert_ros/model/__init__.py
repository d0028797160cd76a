"""From pixels to a prediction: features, heads, causes and the model file."""

FEATURE_SETS = ("network", "paper")
DEFAULT_FEATURES = "network"
