"""From a dataset to forecasts with quantiles.

`run` is the workflow of `zoo.forecast`: it makes a `plan`, fits a `forecaster` and writes its `tables`. A forecaster
has a `predictor`, which is a model behind the encoding in `inputs`, a `fallback` for the series that the model cannot
forecast, and a calibrated `distribution`. `saved` forecasts newer data with it, `evaluation` scores it, and
`explanation` ranks its inputs.
"""
