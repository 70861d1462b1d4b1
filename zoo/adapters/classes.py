"""Where pickle finds the Darts class of a model, under the model's name. Stored pickles name this module."""

from zoo.adapters.factory import model_class


def __getattr__(name: str) -> type:
    if name.startswith("_"):
        raise AttributeError(name)
    return model_class(name)
