"""Replays recordings through the gate, for reports and filtered bags. Workstation side."""
