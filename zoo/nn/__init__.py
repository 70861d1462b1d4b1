"""Layers that several models share: plain torch, no Darts.

B is the batch, C channels, L look-back, H horizon, D width and n the length of the sequence at hand.
"""
