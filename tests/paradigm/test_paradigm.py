import pytest

from occipita.core.errors import UserError
from occipita.paradigm import Paradigm, load_paradigm, paradigm_toml, preset_names


def targets(*frequencies):
    return "".join(f"[[targets]]\nhz = {hz}\n" for hz in frequencies)


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "p.toml").write_bytes(text.encode())
        return load_paradigm(tmp_path / "p.toml")

    return load


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_survives_being_written_out(load, name):
    paradigm = load_paradigm(name)
    assert load(paradigm_toml(paradigm)) == paradigm
    assert all(target.caption for target in paradigm.targets)
    assert {paradigm: 1}[Paradigm.model_validate_json(paradigm.model_dump_json())]


def test_the_presets_are_what_they_say():
    assert load_paradigm() == Paradigm()
    paper = load_paradigm("paper").calibration
    assert paper.cue_s + paper.flicker_s + paper.rest_s == pytest.approx(18.14)
    assert (7 * paper.trials_per_class, paper.order) == (112, "blocked")
    assert min(load_paradigm("high-frequency").hz) > 30
    assert load_paradigm("hands-free").targets[-1].action == "pause"


def test_harmless_habits_are_accepted(load):
    text = '\ufeffchannels = "Oz, O1"\r\n[stimulus]\r\nwaveform = "Square "\r\n'
    paradigm = load(text + targets('"9.25"', 12.0) + "[[targets]]\nlabel = 3\nhz = 15")
    assert (paradigm.channels, paradigm.stimulus.waveform) == (("Oz", "O1"), "square")
    assert (paradigm.labels, paradigm.hz) == (("9.25Hz", "12Hz", "3"), (9.25, 12, 15))


def test_foreign_events_mean_an_unknown_phase_unless_stated(load):
    events = '[events.labels]\n1 = "8Hz"\n'
    assert load(events).stimulus.phase == "unknown"
    assert load('[stimulus]\nphase = "known"\n' + events).stimulus.phase == "known"


def test_what_a_recording_may_really_have_used_is_allowed(load):
    assert load("[stimulus]\nallow_harmonics = true\n" + targets(10, 20)).hz == (10, 20)
    assert load('[stimulus]\nwaveform = "square"\nrefresh_hz = 60\n' + targets(30)).hz == (30,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('chanels = ["Oz"]', "`chanels` is not a key. Did you mean `channels`"),
        (targets(8) + "[[targets]]\nfrequency = 9", r"`targets\[2\].frequency`.* mean `hz`"),
        (targets(8) + 'channels = ["Oz"]', "Put `channels` at the top"),
        ("refresh_hz = 60", "Put `refresh_hz` in the table `stimulus`"),
        (targets(8) + "phase = 90", "`phase_deg`"),
        (targets(8, 9, 8.0), "both have `hz` = 8"),
        (targets(20, 6.67), "harmonic.*allow_harmonics"),
        ("[stimulus]\nrefresh_hz = 60\n" + targets(31), '"31Hz".*half the refresh rate of 60'),
        ("[stimulus]\nrefresh_hz = 60\n" + targets(30), "half the refresh rate"),
        (targets("9,25"), "(?s)line 2.*with a point"),
        (targets("10 Hz"), "number alone"),
        (targets("nan"), r"`targets\[1\].hz` is nan"),
        (targets("true"), r"`targets\[1\].hz` is True"),
        (targets(8) + "label = left", "in quotes"),
        (targets(8) + "label = “left”", "straight quotes"),
        (targets(8) + 'label = "Idle"', "reserved"),
        (targets(8) + "position = [300, 0]", r"position\[1\]` is 300"),
        ("[targets]\nhz = 8", r"\[\[targets\]\]"),
        ("targets = []", "has 0 entries"),
        ("\n", "is empty"),
        (targets(8) + 'action = "pause"', "beside others"),
        ('channels = ["P7", "T5"]', "T5 is there twice"),
        ('[events]\n1 = "8Hz"', r'put "1" = "8Hz" under \[events.labels\]'),
        ('[events.labels]\n1 = "7Hz"', 'maps "1" to "7Hz".*8Hz, 9Hz'),
        ("#" * 2_000_000, "over the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_gets_its_key_and_its_fix(load, text, message):
    with pytest.raises(UserError, match=message):
        load(text)


def test_an_unknown_name_lists_the_presets():
    with pytest.raises(UserError, match="presets are default, arrows"):
        load_paradigm("arows")
