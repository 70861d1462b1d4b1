"""A plain `nn.Module` as a model, and the one loop that trains it."""
