import pytest

from occipita.core.errors import UserError
from occipita.evaluation.study.names import ALL_OWN, BUILT_IN, TRANSFERS, DecoderSpec
from occipita.evaluation.study.spec import load_study, study_presets


def load(tmp_path, text):
    (tmp_path / "study.toml").write_text(text, "utf-8-sig")
    return load_study(tmp_path / "study.toml")


@pytest.mark.parametrize("name", study_presets())
def test_every_preset_loads(name):
    assert load_study(name).experiments


def test_quick_has_every_method_strategy_and_protocol():
    experiments = load_study("quick").experiments
    decoders = [DecoderSpec.named(name) for each in experiments for name in each.decoders]
    assert {decoder.method for decoder in decoders} == set(BUILT_IN)
    assert {decoder.strategy for decoder in decoders} == {"", ALL_OWN, *TRANSFERS}
    assert len({each.protocol for each in experiments}) == 5


def test_paths_start_beside_the_file_and_training_is_inherited(tmp_path):
    study = load(
        tmp_path,
        """
        data = { source = "people", paradigm = "ours.toml" }
        plugins = { mine = "mine.py:Mine" }
        training.own = { steps = 7, rate = 0.5 }
        [[experiments]]
        name = "one"
        decoders = ["FBCCA", "TEGAN + mine", "fbcca"]
        windows_s = 1
        training.own.steps = 9
        """,
    )
    assert study.data.source == str(tmp_path / "people")
    assert study.data.paradigm == str(tmp_path / "ours.toml")
    assert study.plugins == {"mine": f"{tmp_path / 'mine.py'}:Mine"}
    [experiment] = study.experiments
    assert (experiment.decoders, experiment.windows_s) == (("fbcca", "tegan+mine"), (1.0,))
    stage = experiment.training.stage("own")
    assert (stage.steps, stage.rate, stage.batch) == (9, 0.5, 500)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('decoders = ["trca"]', "Did you mean etrca"),
        ('decoders = ["cca/tris-dann"]', "only a network"),
        ('decoders = ["ccnn/transfer"]', "source-only, fine-tune"),
        ('decoders = ["tegan+fused"]', "TEGAN goes before"),
        ('decoders = ["ccnn/all-own"]', 'needs protocol = "person"'),
        ('decoders = ["cca"]\nshares = [0.2]', 'needs protocol = "shares"'),
        ('decoders = ["cca"]\nwindow_s = 0.4', "windows_s"),
        ('decoders = ["cca"]\nwindows_s = [400]', "windows_s"),
        ('decoders = ["cca"]\ncompare = "tdca"', "one of its decoders"),
        ('decoders = ["cca"]\ntraining.own.epochs = 3', "steps"),
        ("decoders = []", "decoders"),
    ],
)
def test_a_mistake_is_named(tmp_path, keys, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, f'[[experiments]]\nname = "one"\n{keys}')


def test_an_unknown_preset_lists_the_presets():
    with pytest.raises(UserError, match="quick, tegan"):
        load_study("fast")
