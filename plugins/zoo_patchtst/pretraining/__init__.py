"""Masked pretraining of the encoder, and its transfer to another model."""
