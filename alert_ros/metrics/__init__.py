"""How well a score ranks frames, and what dropping by it earns. Workstation side."""

DEFAULT_COST = 0.5
