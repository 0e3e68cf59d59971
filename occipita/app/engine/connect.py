"""Find the amplifier, in whatever order things were started, and agree on its electrodes."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from time import monotonic

from occipita.acquisition import inlet, irecorder
from occipita.acquisition.amplifier import Amplifier
from occipita.acquisition.labels import require_labels
from occipita.app.engine.messages import (
    AmplifierInfo,
    IRecorder,
    Look,
    Question,
    Settings,
    Simulated,
    Stream,
    Unplug,
)
from occipita.app.engine.ui import UiConnection
from occipita.app.simulator.amplifier import SimulatedAmplifier, is_simulated
from occipita.core.channels import find_channels, posterior, tidy
from occipita.core.errors import UserError
from occipita.paradigm import Paradigm


@dataclass(frozen=True)
class EngineContext:
    """The settings and connections that last from one job to the next."""

    settings: Settings
    ui: UiConnection
    amplifier: Amplifier
    paradigm: Paradigm
    simulator: SimulatedAmplifier | None  # if the engine started one
    given_notices: set[str] = field(default_factory=set)  # notices that are given only once

    @property
    def simulated(self) -> bool:
        """Whether the EEG comes from the simulator, whoever started it."""
        return is_simulated(self.amplifier.stream.source_id)

    @property
    def presents(self) -> bool:
        """Whether there are frames. With no window, only a simulated participant can see any."""
        return self.simulated or not self.settings.headless


def connect(settings: Settings, ui: UiConnection, stack: ExitStack) -> EngineContext:
    """Open the amplifier. `stack` closes it."""
    choice, simulator = settings.amplifier, None
    if isinstance(choice, Simulated):
        simulator = stack.enter_context(SimulatedAmplifier(choice.seed, choice.responder))
        ui.show(status="Starting the simulated participant.")
        ui.publish()
        simulator.wait_ready()
        ui.to_simulator = partial(_steer, simulator)
        choice = Stream(simulator.source_id)
    amplifier = _wait_for(choice, settings, ui)
    stack.callback(amplifier.close)
    stream = amplifier.stream
    ui.show(
        amplifier=AmplifierInfo(
            stream.name,
            stream.rate_hz,
            stream.channels,
            stream.eeg_channels,
            has_impedance=isinstance(choice, IRecorder),
            units=stream.units,
        )
    )
    require_labels(stream)
    channels = _electrodes(settings, stream.channels, ui)
    paradigm = settings.paradigm.model_copy(update={"channels": channels})
    return EngineContext(settings, ui, amplifier, paradigm, simulator)


def _steer(simulator: SimulatedAmplifier, request: Look | Unplug) -> None:
    if isinstance(request, Look):
        simulator.look(request.label)
    else:
        simulator.lose(request.seconds)


def _wait_for(choice: Stream | IRecorder, settings: Settings, ui: UiConnection) -> Amplifier:
    if isinstance(choice, IRecorder) and not ui.ask(Question("wifi", irecorder.WIFI_NOTICE)):
        raise UserError("The iRecorder needs the Wi-Fi. Accept that, or use its LSL stream.")
    name, started_s = choice.name, monotonic()
    if not isinstance(settings.amplifier, Simulated):
        ui.show(status=f"Looking for {name or 'an amplifier'}. Start it whenever you like.")
    while True:
        ui.publish()
        ui.poll()
        try:
            if isinstance(choice, IRecorder):
                return irecorder.connect_irecorder(name, choice.channels)
            return inlet.connect(name, choice.channels, wait_s=1.0)
        except inlet.NoStream:
            if settings.wait_s is not None and monotonic() - started_s > settings.wait_s:
                raise
        except inlet.SeveralStreams as several:
            options = tuple(stream.address for stream in several.streams)
            if len(set(options)) < len(options):
                options = tuple(stream.source_id for stream in several.streams)
            name = ui.ask(Question("stream", "Several amplifiers were found.", options))
            if name is None:
                raise


def _electrodes(settings: Settings, labels: tuple[str, ...], ui: UiConnection) -> tuple[str, ...]:
    wanted = settings.paradigm.channels
    try:
        find_channels(labels, wanted)
    except UserError:
        offer = tidy(posterior(labels)[: max(len(wanted), 8)])
        text = (
            f"The amplifier does not have all of {', '.join(wanted)}. "
            f"Use its posterior electrodes, {', '.join(offer)}, instead?"
        )
        if not (offer and settings.offer_channels and ui.ask(Question("channels", text))):
            raise
        return offer
    return wanted
