"""Check, score, evaluate, tune, filter and search as functions, and their reports."""

#: The answers of `evaluate`.
READY = "ready"
DAMAGE_ONLY = "damage only"
NOT_READY = "not ready"
TOO_LITTLE = "too little to tell"
