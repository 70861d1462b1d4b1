"""The three bases of a `Model`: local, regression and neural."""
