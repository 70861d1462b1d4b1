"""Ablation of the hybrid. Every row is normalised and trained as the default hybrid is, and has its sizes."""

from benchmarks.accuracy.table import Row
from zoo.options.training import NeuralOptions
from zoo.registry import registry


def _get_default_options(model):
    return registry().get(model).configure({})


def _build_training_options():
    return _get_default_options("hybrid").model_dump(mode="json", include=set(NeuralOptions.model_fields))


def _build_fedformer_options():
    return {**_build_training_options(), **_get_default_options("hybrid").backbone.model_dump(mode="json")}


def _build_scale_options():
    """Without a draft from the front end, the corrections must be larger, so `correction` is Scaleformer's default."""
    return {
        "scales": _get_default_options("hybrid").scales,
        "correction": _get_default_options("scaleformer").correction,
    }


def _build_scaleformer_options():
    return {**_build_fedformer_options(), **_build_scale_options()}


def _build_rewriting_options():
    """As published: the front end only rewrites the look-back. Nothing else differs from Scaleformer."""
    return {**_build_training_options(), **_build_scale_options(), "front_drafts": False, "refine_lookback": None}


def _build_front_end_options():
    return {**_build_training_options(), **_get_default_options("hybrid").front_end.model_dump(mode="json")}


ROWS = [
    Row("fedformer", build_options=_build_fedformer_options),
    Row("scaleformer", build_options=_build_scaleformer_options),
    Row("hybrid-rewriting", "hybrid", build_options=_build_rewriting_options),
    Row("hybrid", build_options=_build_training_options),
    Row("patchtst", build_options=_build_front_end_options),
]
