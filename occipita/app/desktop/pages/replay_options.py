"""Decode a recording another way."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget

from occipita.app.desktop.dialogs import Dialog, pick_path
from occipita.app.desktop.parts import Button, Choice, Label, column, field, row
from occipita.app.participants import Entry
from occipita.paradigm import preset_names

AS_RECORDED = "As recorded"
DECODERS = ("fused", "network", "evidence")


class ReplayOptions(Dialog):
    """Edits `options`, which are keywords of `replay_file`."""

    def __init__(
        self,
        parent: QWidget,
        options: dict[str, Any],
        profiles: Sequence[Entry],
        then: Callable[[dict[str, Any]], object],
    ) -> None:
        own = (AS_RECORDED, None)
        self.profile = Choice(
            [own, *((f"{p.day_and_time} · {p.kind}", p.folder) for p in profiles)]
        )
        self.paradigm = Choice([own, *((name.capitalize(), name) for name in preset_names())])
        self.decoder = Choice([own, *((name.capitalize(), name) for name in DECODERS)])
        self._choices = {
            "profile": self.profile,
            "paradigm": self.paradigm,
            "decoder": self.decoder,
        }
        for key, choice in self._choices.items():
            value = options.get(key)
            choice.choose(value, Path(value).name if isinstance(value, str | Path) else "As given")
        self.budget = QDoubleSpinBox(maximum=10, singleStep=0.05)
        self.budget.setValue(options.get("budget") or 0)
        reading = options.get("file_options") or {}
        self.rate = QDoubleSpinBox(maximum=100_000, suffix=" Hz")
        for box in (self.budget, self.rate):
            box.setSpecialValueText(AS_RECORDED)
        self.rate.setValue(reading.get("rate_hz") or 0)
        self.stream = QLineEdit(reading.get("stream") or "", placeholderText=AS_RECORDED)
        self.channels = QLineEdit(reading.get("channels") or "", placeholderText=AS_RECORDED)

        def browse(choice: Choice, title: str, kinds: str | None) -> Button:
            def use(path: Path) -> None:
                choice.choose(path, path.name)

            return Button("Browse…", lambda: pick_path(self, title, kinds, use))

        body = column(
            field("Profile", self.profile, browse(self.profile, "A profile's folder", None)),
            field("Paradigm", self.paradigm, browse(self.paradigm, "A paradigm", "(*.toml)")),
            row(
                (field("Decoder", self.decoder), 1),
                (field("False commands a minute, at most", self.budget), 1),
            ),
            Label("For a file that does not say", "heading"),
            row((field("Sampling rate", self.rate), 1), (field("Stream", self.stream), 1)),
            field("Map channels: their names in order, such as O1,Oz,O2", self.channels),
        )
        super().__init__(parent, "Decode with", "Decode", lambda: then(self._options()), body)

    def _options(self) -> dict[str, Any]:
        reading = {
            "rate_hz": self.rate.value(),
            "stream": self.stream.text().strip(),
            "channels": self.channels.text().strip(),
        }
        return {
            **{key: choice.value for key, choice in self._choices.items()},
            "budget": self.budget.value() or None,
            "file_options": {key: value for key, value in reading.items() if value} or None,
        }
