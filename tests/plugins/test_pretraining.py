import numpy as np
import pytest
import torch

import zoo
from zoo.testing import waves
from zoo_patchtst.pretraining.masking import compute_masked_loss, draw_mask

SMALL = {"layers": 1, "ff_width": 32, "dropout": 0, "patch_len": 4, "epochs": 3, "epoch_batches": 4}


def create_patchtst(lookback=40, horizon=6, **options):
    lengths = {"input_chunk_length": lookback, "output_chunk_length": horizon}
    return zoo.create("patchtst", **lengths, random_state=0, **{**SMALL, **options})


def get_encoder_state(model):
    state = model.network.parts[0].state_dict()
    return {name: value for name, value in state.items() if not name.startswith("head.")}


def are_states_equal(first_item, second_item):
    return all(torch.equal(first_item[name], second_item[name]) for name in first_item)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    model = create_patchtst(pretrain_steps=200, pretrain_lr=2e-2, finetune="head").fit(waves(3, 300))
    path = str(tmp_path_factory.mktemp("donor") / "model.pt")
    model.save(path)
    return model, path


def test_17_of_42_patches_are_masked_and_only_they_count():
    patches = torch.randn(8, 42, 12)
    mask = draw_mask(patches, 0.4)
    assert mask.sum(1).tolist() == [17] * 8
    assert len(mask.unique(dim=0)) == 8
    assert compute_masked_loss(patches + torch.where(mask, 2, 9)[..., None], patches, mask).item() == pytest.approx(4)


def test_pretraining_learns_waves_and_cannot_restore_noise(source):
    assert np.mean(source[0].network.pretraining_losses[-20:]) < 0.5  # guessing the mean: 1
    noise = waves(3, 2000).with_values(np.random.default_rng(0).normal(size=(2000, 3)))
    model = create_patchtst(pretrain_steps=100, pretrain_lr=2e-2).fit(noise)
    assert np.mean(model.network.pretraining_losses[-20:]) > 0.9


def test_pretraining_reads_no_validation_value():
    first_item, second_item = (
        create_patchtst(pretrain_steps=5, finetune="head").fit(waves(2), val_series=waves(2, seed=seed))
        for seed in (1, 2)
    )
    assert are_states_equal(get_encoder_state(first_item), get_encoder_state(second_item))


@pytest.mark.parametrize(("finetune", "kept"), [("head", True), ("full", False)])
def test_only_full_finetuning_changes_the_encoder_on_other_channels_and_another_horizon(source, finetune, kept):
    series = waves(2, 200, seed=5)
    model = create_patchtst(horizon=9, pretrained=source[1], finetune=finetune, epochs=9, lr=5e-3, loss="mae")
    model.fit(series[:-9], val_series=series[-90:-9]).fit(series[:-9], epochs=1)
    assert are_states_equal(get_encoder_state(model), get_encoder_state(source[0])) == kept
    # One forecast after a few large steps varies with the processor's rounding; the mean over three weeks does not.
    origins = range(171, 192)
    forecasts = [forecast.values() for forecast in model.predict(9, [series[:origin] for origin in origins])]
    actuals = [series.values()[origin : origin + 9] for origin in origins]
    assert np.mean(np.subtract(forecasts, actuals) ** 2) < 0.2  # a flat forecast: about 0.5


def test_a_longer_lookback_keeps_the_positions_of_the_newest_patches(source):
    model = create_patchtst(lookback=60, pretrained=source[1], finetune="head").fit(waves())
    assert torch.equal(get_encoder_state(model)["position"][-10:], get_encoder_state(source[0])["position"])


def test_forecast_pretrains_and_bench_and_forecast_reuse_it(frame, tmp_path):
    def run_forecast(out, data, **options):
        zoo.forecast(data, horizon=5, model="patchtst", options={**SMALL, **options}, out=tmp_path / out)
        return zoo.load(tmp_path / out).model.darts_model

    def run_benchmark():
        options = {**SMALL, "pretrained": str(tmp_path / "first")}
        return zoo.bench(models=["patchtst"], data=frame, options=options, out=tmp_path / "bench")["mse"][0]

    first = run_forecast("first", frame, pretrain_steps=3)
    second = run_forecast("second", frame[["OT"]], pretrained=str(tmp_path / "first"), finetune="head")
    assert are_states_equal(get_encoder_state(first), get_encoder_state(second))
    before = run_benchmark()
    run_forecast("first", frame, pretrain_steps=9)
    assert abs(run_benchmark() - before) > 0  # not the stored result
    (tmp_path / "first").rename(tmp_path / "moved")
    assert len(zoo.predict(tmp_path / "second", frame[["OT"]]).forecast) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pretrain_steps": 1, "stride": 2}, "needs stride=4"),
        ({"finetune": "head"}, "leave the encoder untrained"),
        ({"pretrain_steps": 1, "decomposition": True}, "goes with none of"),
        ({"pretrained": "nowhere"}, "not a saved model"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(zoo.InputError, match=message):
        create_patchtst(**options).fit(waves())


def test_an_encoder_of_another_layout_is_refused_with_what_to_set(source):
    with pytest.raises(zoo.InputError, match="needs heads=4"):
        create_patchtst(pretrained=source[1], heads=2).fit(waves())
