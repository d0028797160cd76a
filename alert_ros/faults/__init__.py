"""Simulated camera faults, for training and for trying a gate.

A fault takes a float32 BGR image in [0, 1], a severity in [0, 1] and a random generator. It returns
the damaged image and its strength from 0 to 1: one number, or a small map over the frame. Lengths
are shares of the frame, so that a fault looks alike at any resolution.
"""
