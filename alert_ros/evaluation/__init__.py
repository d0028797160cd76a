"""How well a score ranks frames, and what dropping by it gains. Workstation side."""

DEFAULT_COST = 0.5
