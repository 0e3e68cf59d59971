"""The study file."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from occipita.calibration import trisdann
from occipita.calibration.network import tegan
from occipita.calibration.trisdann import TrainingSettings, TrainingStage
from occipita.core.errors import UserError
from occipita.core.limits import DEFAULT_BUDGET_PER_MIN
from occipita.core.toml_file import read_toml, validate
from occipita.decoder.signal import STEP_S
from occipita.evaluation.study.names import ALL_OWN, BUILT_IN, DecoderSpec
from occipita.evaluation.study.public import PUBLIC_SETS
from occipita.evaluation.study.sources import SIMULATED, Data
from occipita.paradigm import Section, preset_names

PRESETS = Path(__file__).parent / "presets"
RECIPES = {"paper": trisdann.PAPER, "product": trisdann.PRODUCT}
OWN_TRIALS = {"paper": TrainingStage(1e-3, 500, 6000), "product": trisdann.PRODUCT.pretrain}
SYNONYMS = {
    "experiment": "experiments",
    "decoder": "decoders",
    "window_s": "windows_s",
    "subjects": "people",
    "lr": "rate",
    "epochs": "steps",
}
# The keys that only one protocol reads.
PROTOCOL_OF = {
    "test_trials": "trials",
    "shares": "shares",
    "calibration_trials": "person",
    "validation_trials": "person",
    "all_own_folds": "person",
    "budget_per_min": "replay",
}

Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple | dict) else [value])
Distinct = AfterValidator(lambda values: tuple(dict.fromkeys(values)))


class StageChanges(Section):
    """What differs from the recipe in one stage of training."""

    rate: float | None = Field(default=None, gt=0, le=1)
    batch: int | None = Field(default=None, ge=2, le=10_000)
    steps: int | None = Field(default=None, ge=0)
    anneal: bool | None = None
    filter_pace: float | None = Field(default=None, ge=0)
    weight_decay: float | None = Field(default=None, ge=0)
    prior_weight: float | None = Field(default=None, ge=0)

    def of(self, stage: TrainingStage) -> TrainingStage:
        """`stage`, with the values that are set here in place of its own."""
        return replace(stage, **self.model_dump(exclude_none=True))


class Training(Section):
    """How the networks learn. Evidence, network and fused always calibrate as the product does."""

    recipe: Literal["paper", "product"] = "paper"
    dropout: float | None = Field(default=None, ge=0, le=0.95)
    own: StageChanges = StageChanges()
    pretrain: StageChanges = StageChanges()
    align: StageChanges = StageChanges()
    fine_tune: StageChanges = StageChanges()
    tegan_others: StageChanges = StageChanges()
    tegan_person: StageChanges = StageChanges()

    @property
    def settings(self) -> TrainingSettings:
        """The recipe's settings, with any change of dropout."""
        recipe = RECIPES[self.recipe]
        return recipe if self.dropout is None else replace(recipe, dropout=self.dropout)

    def stage(self, name: str) -> TrainingStage:
        """The stage of that key, with its changes made."""
        stages = {
            "own": OWN_TRIALS[self.recipe],
            "tegan_others": tegan.ON_OTHERS,
            "tegan_person": tegan.ON_PERSON,
        }
        return getattr(self, name).of(stages.get(name) or getattr(self.settings, name))


class Experiment(Section):
    """One [[experiments]] table: decoders and window lengths to compare under one protocol."""

    name: str = Field(min_length=1, max_length=100)
    decoders: Annotated[tuple[str, ...], Listed, Distinct] = Field(min_length=1)
    protocol: Literal["blocks", "trials", "shares", "person", "replay"] = "blocks"
    windows_s: Annotated[tuple[Annotated[float, Field(ge=0.2, le=2)], ...], Listed, Distinct] = (
        Field(default=(0.4,), min_length=1)
    )
    train_on: Literal["settled", "onset"] = "settled"
    folds: int | None = Field(default=None, ge=1)  # run only the first so many
    step_s: float = Field(default=STEP_S, ge=STEP_S, le=2)  # between a trial's windows
    sub_bands: int = Field(default=5, ge=1, le=10)
    compare: str | None = None  # test each decoder against this one only
    training: Training = Training()
    test_trials: int = Field(default=1, ge=1)
    shares: Annotated[tuple[Annotated[float, Field(gt=0, lt=1)], ...], Listed, Distinct] = Field(
        default=(0.2, 0.5, 0.8), min_length=1
    )
    calibration_trials: Annotated[tuple[Annotated[int, Field(ge=1)], ...], Listed, Distinct] = (
        Field(default=(3,), min_length=1)
    )
    validation_trials: int = Field(default=0, ge=0)
    all_own_folds: int = Field(default=5, ge=2)
    budget_per_min: float = Field(default=DEFAULT_BUDGET_PER_MIN, gt=0, le=60)

    @field_validator("decoders", "compare", mode="before")
    @classmethod
    def _any_case(cls, names: Any) -> Any:
        if isinstance(names, list):
            return [cls._any_case(name) for name in names]
        return "".join(names.split()).lower() if isinstance(names, str) else names

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, protocol in PROTOCOL_OF.items():
            if key in self.model_fields_set and self.protocol != protocol:
                raise ValueError(f'`{key}` needs protocol = "{protocol}". Set that, or remove it.')
        if self.compare and self.compare not in self.decoders:
            raise ValueError(f"`compare` must be one of its decoders, not '{self.compare}'.")
        if self.protocol != "person" and any(name.endswith(ALL_OWN) for name in self.decoders):
            raise ValueError(f'/{ALL_OWN} needs protocol = "person". Set that, or remove it.')
        if self.protocol == "replay" and self.train_on == "onset":
            raise ValueError('A replay judges every window. Remove train_on = "onset".')
        return self


class Study(Section):
    """A whole study file. Each experiment inherits [training], and may override its keys."""

    title: str = Field(default="Study", max_length=200)
    seed: int = Field(default=0, ge=0)
    data: Data = Data()
    plugins: dict[str, str] = Field(default_factory=dict)  # a name, and its file.py:Name
    training: Training = Training()
    experiments: tuple[Experiment, ...] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _inherit_training(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(data.get("experiments"), list):
            return data
        shared = {"training": data.get("training", {})}
        return {**data, "experiments": [_merged(shared, own) for own in data["experiments"]]}

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in self.plugins:
            if name in BUILT_IN or not re.fullmatch(r"[\w.-]+", name) or name != name.lower():
                raise ValueError(
                    f"The plug-in '{name}' needs a name of its own, of small letters, digits and -."
                )
        if len({experiment.name for experiment in self.experiments}) < len(self.experiments):
            raise ValueError("Two experiments have the same `name`. Give each its own.")
        for experiment in self.experiments:
            for name in experiment.decoders:
                DecoderSpec.named(name).check(self.plugins)
        return self


def study_presets() -> list[str]:
    """The names of the studies that come with the package, in alphabetical order."""
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def load_study(name: str | Path) -> Study:
    """Read a TOML file, or a preset by its name. Paths in a file start from its own folder."""
    path = PRESETS / f"{name}.toml" if str(name) in study_presets() else Path(name)
    if not path.exists():
        raise UserError(
            f"There is no study file or preset named {name}. "
            f"The presets are {', '.join(study_presets())}."
        )
    study = validate(Study, read_toml(path), str(name), SYNONYMS)

    def beside(relative: str) -> str:
        return str((path.parent / Path(relative).expanduser()).absolute())

    data = {}
    if study.data.source not in (SIMULATED, *PUBLIC_SETS):
        data["source"] = beside(study.data.source)
    if isinstance(study.data.paradigm, str) and study.data.paradigm not in preset_names():
        data["paradigm"] = beside(study.data.paradigm)
    plugins = {key: beside(at) if ".py:" in at else at for key, at in study.plugins.items()}
    return study.model_copy(update={"data": study.data.model_copy(update=data), "plugins": plugins})


def _merged(shared: Any, own: Any) -> Any:
    if not (isinstance(shared, dict) and isinstance(own, dict)):
        return own
    return shared | {key: _merged(shared.get(key), value) for key, value in own.items()}
