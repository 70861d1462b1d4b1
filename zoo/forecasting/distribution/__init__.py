"""From a model's outputs to calibrated quantiles of periods and of totals."""
