"""What a forecaster derives from a dataset: the model's encoded panel, calendar features and recent values."""
