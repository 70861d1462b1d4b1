"""A fitted model can be stored, and gives the same forecast afterwards."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cloudpickle
import numpy as np
import safetensors.numpy

from zoo.adapters.conversion import DartsData
from zoo.registry import registry
from zoo.testing.rules import assert_same, assert_true, declare_check
from zoo.testing.subject import HORIZON, LENGTH, Subject, build_windows

_STATE_REMEDY = (
    "keep all that decides a network's forecast in parameters and buffers (register_buffer), random choices too, "
    "and that of another model in what export_state gives, or for a Darts model in plain attributes."
)

_IN_A_NEW_PROCESS = """
import pickle, sys, numpy, zoo, __main__
for spec in pickle.load(sys.stdin.buffer):
    zoo.register(spec)
    setattr(__main__, spec.load().__name__, spec.load())  # where a notebook's class is looked for
for name, path in zip(sys.argv[2::2], sys.argv[3::2]):
    numpy.save(path + ".npy", zoo.model_class(name).load(path).predict(int(sys.argv[1])).values())
"""


@declare_check(_STATE_REMEDY)
def saves_and_loads(subject: Subject) -> None:
    with TemporaryDirectory() as directory:
        model = subject.fitted
        for path in (f"{directory}/first", f"{directory}/second"):  # a loaded model must save again, too
            model.save(path)
            model = type(model).load(path)
            if subject.is_darts_torch_model:
                model.predict(1)  # Darts' own save writes weights only once a trainer has run
        assert_same(model.predict(HORIZON), subject.forecast, "load must restore the model", 1e-6)


@declare_check(
    "have export_state() give all that the fit learnt as NumPy arrays, and restore_state(state) take it back."
)
def saves_without_pickle(subject: Subject) -> None:
    assert_true(subject.to_model(subject.fitted).traits.can_export, "zoo forecast must be able to save it")
    series = subject.series.astype(np.float32)  # as zoo forecast gives it
    fitted = subject.create_model().fit(series) if subject.is_darts_torch_model else subject.fitted
    model, restored = subject.to_model(fitted), subject.to_model(subject.create_model(seed=1))
    state = {name: np.asarray(array, order="C") for name, array in model.export_state().items()}
    restored.restore_state(safetensors.numpy.load(safetensors.numpy.save(state)))
    after, before = (item.predict_all(build_windows(DartsData([series]), [LENGTH])) for item in (restored, model))
    assert_same(after, before, "the exported state must restore the model", 1e-3)


@declare_check(f"rely on no global or class variable that the fit sets; {_STATE_REMEDY}")
def load_in_a_new_process(*subjects: Subject) -> None:
    """Apart from `CHECKS`, as one process can serve many models and takes seconds to start."""
    with TemporaryDirectory() as directory:
        paths = [str(Path(directory, str(number))) for number in range(len(subjects))]
        command = [sys.executable, "-P", "-c", _IN_A_NEW_PROCESS, str(HORIZON)]
        for subject, path in zip(subjects, paths, strict=True):
            subject.fitted.save(path)
            command += [subject.name, path]
        option_values = [value for subject in subjects for value in (subject.name, *subject.options.values())]
        unpackaged = cloudpickle.dumps([spec for spec in registry().registered if spec.name in option_values])
        process = subprocess.run(command, input=unpackaged, capture_output=True, check=False)
        error_output = process.stderr.decode(errors="replace")[-2000:]
        assert_true(process.returncode == 0, f"a saved model must load in a new process:\n{error_output}")
        for subject, path in zip(subjects, paths, strict=True):
            assert_same(
                np.load(f"{path}.npy"), subject.forecast, f"{subject.name} must forecast alike in a new process", 1e-5
            )


CHECKS = [saves_and_loads, saves_without_pickle]
