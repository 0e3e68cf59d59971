"""What a calibration found."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from occipita.app.desktop.parts import Button, Choice, Figure, Label, card, column, row, scrolling
from occipita.app.desktop.state import name_of
from occipita.app.desktop.widgets.bars import Bar, Bars
from occipita.app.desktop.widgets.confusion import Confusion
from occipita.app.desktop.widgets.plots import Filters
from occipita.decoder.verdict import Verdict
from occipita.evaluation.wording import UNKNOWN, figure
from occipita.paradigm import Paradigm


class VerdictView(QWidget):
    """A profile's held-out results: hits, commands by cue, strengths and learned filters."""

    dropped = Signal(str)  # the label of a target to do without

    def __init__(self) -> None:
        super().__init__()
        self.summary, self.advice = Label(role="lead", wrap=True), Label(role="muted", wrap=True)
        self.hits, self.wrong = Figure("Right commands"), Figure("Wrong")
        self.speed = Figure("Expected time")
        self.confusion, self.filters = Confusion(), Filters()
        self.strengths = Bars("Each target's strength", note_width=66)
        self.target = Choice()
        self.target.setAccessibleName("Target to drop")
        self.drop_button = Button("Drop it", lambda: self.dropped.emit(self.target.value))
        words = scrolling(self.summary, self.advice)
        figures = row(self.hits, self.wrong, self.speed, None, gap=40)
        key = Label(
            "Rows were cued. Columns are the first command, or – for none.",
            "small",
            wrap=True,
        )
        dropping = row((self.target, 1), self.drop_button, gap=8)
        marks = Label("Dotted lines are the targets.", "small", wrap=True)
        self._filters_card = card("Learned filters", (self.filters, 1), marks)
        charts = row(
            (card("Commands", (self.confusion, 1), key), 6),
            (card("Strength of each target", (self.strengths, 1), dropping), 5),
            (self._filters_card, 5),
        )
        self._top = card("", figures, (words, 1))
        self.setLayout(column(self._top, (charts, 1)))

    def show_verdict(self, verdict: Verdict, paradigm: Paradigm) -> None:
        """Fill the figures and charts, and offer the weakest target first for dropping."""
        targets = verdict.targets
        self.summary.setText(verdict.summary)
        self.advice.say(
            "\n".join(verdict.advice) or "No target is weak.",
            "warn" if any(t.weak for t in targets) else "muted",
        )
        self._top.setFixedHeight(156 + 24 * min(len(verdict.advice), 3))
        counts = verdict.counts
        self.hits.say(f"{counts.right} of {counts.total}" if counts else UNKNOWN)
        self.wrong.say(str(counts.wrong) if counts else UNKNOWN)
        self.speed.say(figure(verdict.response_s, "{:.1f} s"))
        cued = [name_of(paradigm, target.label) for target in targets]
        self.confusion.show_counts(cued, verdict.command_confusion or ())
        self._filters_card.setVisible(bool(verdict.filters_hz))
        self.filters.show_filters(verdict.filters_hz)
        self.filters.mark(paradigm.hz)

        names = {
            t.label: name_of(paradigm, t.label) + (" (weak)" if t.weak else "") for t in targets
        }
        floor_db = min(0.0, *(target.strength_db - 3 for target in targets))
        span_db = max(10.0, *(target.strength_db - floor_db for target in targets))
        self.strengths.show_bars(
            [
                Bar(
                    names[target.label],
                    (target.strength_db - floor_db) / span_db,
                    f"{target.strength_db:.1f} dB",
                    "warn" if target.weak else "accent",
                )
                for target in targets
            ]
        )
        weakest_first = sorted(targets, key=lambda target: (not target.weak, target.strength_db))
        self.target.offer((names[target.label], target.label) for target in weakest_first)
        self.target.setCurrentIndex(0)
