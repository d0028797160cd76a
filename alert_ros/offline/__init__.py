"""Check, score, evaluate, tune, filter and search as functions, and their reports."""

#: The answers of `evaluate`.
READY, NOT_READY, TOO_LITTLE = "ready", "not ready", "too little to tell"
