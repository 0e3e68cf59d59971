"""Curves: the EEG, its spectrum, and the learned filters.

Pens are one pixel wide, since wider ones take Qt several times as long.
"""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QEvent, QSize, Qt

# isort: split
import pyqtgraph as pg  # after PySide6, so that it takes no other Qt that is installed

from occipita.app.desktop.theme import color
from occipita.core.arrays import Floats
from occipita.core.channels import posterior

TRACE_PITCH_UV = 75.0
TRACE_PIXELS, USUAL_TRACES = 20, 8
DRAWN_HZ = 160  # about one point a pixel
SPECTRUM_HZ = (2.0, 65.0)


class Plot(pg.PlotWidget):
    """A plot that follows the theme, and that the mouse cannot move."""

    def __init__(self, name: str, bottom: str) -> None:
        super().__init__(enableMenu=False)
        self.curves: list[pg.PlotCurveItem] = []
        self.marks: list[pg.InfiniteLine] = []
        self._bottom = bottom
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumHeight(90)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.disableAutoRange()
        font = self.font()
        font.setPixelSize(11)
        for side in ("left", "bottom"):
            self.getAxis(side).setStyle(tickFont=font, tickLength=0, maxTextLevel=1)
        self.restyle()

    def sizeHint(self) -> QSize:
        """A small size, so that the layout's stretch factors decide."""
        return QSize(300, 120)  # pyqtgraph's own would squeeze its neighbours

    def restyle(self) -> None:
        """Apply the current theme's colours to the axes, curves and marks."""
        self.setBackground(color("card"))
        self.getAxis("bottom").setLabel(self._bottom, **{"font-size": "11px"})
        self.getAxis("left").setPen(color("card", 0))
        self.getAxis("bottom").setPen(color("line"))
        for side in ("left", "bottom"):
            self.getAxis(side).setTextPen(color("muted"))
        for curve in self.curves:
            curve.setPen(color("accent"))
            curve.setBrush(color("accent", 0.13))
        for mark in self.marks:
            mark.setPen(color("edge"), style=Qt.PenStyle.DotLine)

    def keep_curves(self, count: int, **options: object) -> None:
        """Have exactly `count` curves. New ones are made with pyqtgraph's `options`."""
        if count != len(self.curves):
            for curve in self.curves:
                self.removeItem(curve)
            self.curves = [pg.PlotCurveItem(connect="finite", **options) for _ in range(count)]
            for curve in self.curves:
                self.addItem(curve)
            self.restyle()

    def show_nothing(self) -> None:
        """Empty the curves, and leave the axes."""
        for curve in self.curves:
            curve.setData([], [])

    def mark(self, places: Sequence[float]) -> None:
        """Draw an upright dotted line at each place."""
        if list(places) != [mark.value() for mark in self.marks]:
            for mark in self.marks:
                self.removeItem(mark)
            self.marks = [pg.InfiniteLine(place) for place in places]
            for mark in self.marks:
                self.addItem(mark)
            self.restyle()

    def changeEvent(self, event: QEvent) -> None:
        """Restyle when the theme changes."""
        if event.type() == QEvent.Type.StyleChange and "marks" in vars(self):
            self.restyle()
        super().changeEvent(event)


class TracesPlot(Plot):
    """The last `span_s` seconds of EEG, with the channels one above another."""

    def __init__(self, span_s: float = 5.0) -> None:
        super().__init__("EEG traces", f"Seconds ago. Traces are {TRACE_PITCH_UV:.0f} µV apart")
        self._labels: Sequence[str] = ()
        self.span_s = span_s
        self.setXRange(-span_s, 0, padding=0.01)
        self.getAxis("left").setTicks([[]])
        seconds = range(int(span_s) + 1)
        self.getAxis("bottom").setTicks([[(-second, str(second)) for second in seconds]])

    def show_eeg(self, eeg: Floats, rate_hz: float, labels: Sequence[str]) -> None:
        """`eeg` is (samples, channels) in µV, low-passed, and ends now. NaN leaves a break.

        Where the channels do not all fit, those at the back of the head are drawn.
        """
        if len(labels) > (room := max(self.height() // TRACE_PIXELS, USUAL_TRACES)):
            kept = [*dict.fromkeys([*posterior(labels), *labels])][:room]
            eeg, labels = eeg[:, [labels.index(label) for label in kept]], kept
        if labels != self._labels:
            self._labels = labels
            self.keep_curves(len(labels), antialias=True)
            self.getAxis("left").setTicks([[(-at, label) for at, label in enumerate(labels)]])
            self.setYRange(0.3 - len(labels), 0.7, padding=0)
        stride = max(1, int(rate_hz // DRAWN_HZ))
        time_s = np.arange(-len(eeg), 0, stride) / rate_hz
        heights = np.clip(eeg[::stride] / TRACE_PITCH_UV, -1.5, 1.5) - np.arange(len(labels))
        for curve, height in zip(self.curves, heights.T, strict=True):
            curve.setData(time_s, height)


class SpectrumPlot(Plot):
    """The EEG's power spectral density, in dB re 1 µV²/Hz."""

    def __init__(self) -> None:
        super().__init__("Spectrum", "Hz. Dotted lines are the targets")
        self.keep_curves(1, antialias=True, fillLevel=-60)
        self.setXRange(*SPECTRUM_HZ, padding=0)
        self.setYRange(-25, 30, padding=0)
        self.getAxis("left").setTicks([[(db, f"{db} dB") for db in (-20, 0, 20)]])

    def show_power(self, hz: Floats, power: Floats) -> None:
        """Draw the channels' mean of `power` (bins, channels), in µV²/Hz."""
        self.curves[0].setData(hz, 10 * np.log10(power.mean(axis=1) + 1e-6))


class Filters(Plot):
    """The frequency responses of the network's learned Gabor filters."""

    def __init__(self) -> None:
        super().__init__("Learned filters", "Hz")
        self.hideAxis("left")
        self.setYRange(0, 1.05, padding=0)

    def show_filters(self, filters_hz: Sequence[tuple[float, float]]) -> None:
        """Draw each Gabor filter's gain, from its centre and σ."""
        self.keep_curves(len(filters_hz), antialias=True, fillLevel=0)
        top_hz = max((centre + 3 * sigma for centre, sigma in filters_hz), default=SPECTRUM_HZ[1])
        hz = np.linspace(0, top_hz, 400)
        for curve, (centre, sigma) in zip(self.curves, filters_hz, strict=True):
            curve.setData(hz, np.exp(-0.5 * ((hz - centre) / sigma) ** 2))
        self.setXRange(0, top_hz, padding=0.02)
