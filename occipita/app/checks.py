"""What is wrong with the rig, and what to do: the screen, the amplifier and the GPU."""

import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Literal

import numpy as np

from occipita.acquisition.amplifier import Amplifier, StreamDescription
from occipita.acquisition.live import Acquisition
from occipita.acquisition.quality import Quality, assess
from occipita.app.simulator.amplifier import is_simulated
from occipita.core.arrays import Floats
from occipita.core.channels import find_channels, posterior
from occipita.core.errors import UserError
from occipita.core.frames import join_frames
from occipita.paradigm import Paradigm
from occipita.stimulus.display_check import check_display
from occipita.stimulus.photodiode import FLASHES, measure_latency
from occipita.stimulus.presenter import Presenter
from occipita.stimulus.scene import WARNING, Scene
from occipita.stimulus.settings import PresenterSettings
from occipita.stimulus.status import Escaped, Failed
from occipita.stimulus.streams import open_reader

if TYPE_CHECKING:
    from occipita.decoder.network import NetworkModel
    from occipita.decoder.profile import Profile

LISTEN_S = 4.0
PROFILE_LISTEN_S = 15.0
FLASH_S = 10.0
TIMEOUT_S = 6.0  # extra time for late samples to arrive
DROPPED_SHARE = 0.01  # of the frames, above which the display gets a warning
MIN_VALID_SHARE = 0.5  # of the steps, below which the profile gets a warning
JITTER_MS = 5.0  # a twelfth of a cycle at 16 Hz
TORCH_HAS_CUDA = (
    "from occipita.calibration.trisdann import training_device;"
    "raise SystemExit(training_device().type != 'cuda')"
)


@dataclass(frozen=True)
class Finding:
    """One check's result. `fail` would stop or ruin a session, and `warn` would make it worse."""

    topic: str
    state: Literal["ok", "warn", "fail"]
    text: str
    advice: str = ""


def display_findings(paradigm: Paradigm, settings: PresenterSettings) -> list[Finding]:
    """Measure the screen in the presenter's own window. It takes seconds; nothing flickers."""
    check = check_display(paradigm, settings)
    if (display := check.display) is None:
        cause, _, advice = str(check.problem).partition(". ")
        return [Finding("Display", "fail", f"{cause}.", advice)]
    width, height = display.size
    text = f"{width}×{height} at {display.refresh_hz:.2f} Hz, with vsync."
    findings = [Finding("Display", "ok", text)]
    if display.dropped_share > DROPPED_SHARE:
        text = f"{display.dropped_share:.0%} of the frames were dropped."
        advice = "Close other programs, plug a laptop in, and set all monitors to one refresh rate."
        findings.append(Finding("Display", "warn", text, advice))
    return findings


def signal_findings(
    amplifier: Amplifier, paradigm: Paradigm, profile: Profile | None = None
) -> list[Finding]:
    """Listen for a few seconds, and judge the paradigm's electrodes.

    With a profile, listen for longer, and say whether the EEG fits it.
    """
    stream, findings = amplifier.stream, []
    try:
        columns = find_channels(stream.channels, paradigm.channels)
    except UserError as error:
        offer = posterior(stream.channels)[: len(paradigm.channels)]
        advice = f"A session will offer {', '.join(offer)} instead." if offer else ""
        findings.append(Finding("Signal", "warn" if offer else "fail", str(error), advice))
        if not offer:
            return findings
        columns = find_channels(stream.channels, offer)
    listen_s = PROFILE_LISTEN_S if profile else LISTEN_S
    acquisition, samples = _listen(amplifier, paradigm, listen_s)
    if acquisition.wrong_rate:
        acquisition, samples = _listen(amplifier, paradigm, listen_s)
    stream, heard_s = acquisition.stream, acquisition.time_s
    if stream.rate_note:
        advice = "Correct the rate in the program that sends it, since other programs believe it."
        findings.append(Finding("Signal", "warn", stream.rate_note, advice))
    if acquisition.wrong_rate:
        return [*findings, Finding("Signal", "fail", acquisition.wrong_rate)]
    if heard_s < listen_s:
        text = f"Only {heard_s:.1f} s of samples came in {listen_s + TIMEOUT_S:g} s."
        advice = "Start the acquisition in the amplifier's program, and check its battery."
        return [*findings, Finding("Signal", "fail", text, advice)]
    if acquisition.lost_s:
        text = f"{acquisition.lost_s:.2f} s of {heard_s:.1f} s were lost on the way."
        if partial := acquisition.losses.partial:
            text += f" Values were missing in {', '.join(partial)}."
        advice = "Bring the amplifier nearer to its receiver, and check its battery."
        findings.append(Finding("Signal", "warn", text, advice))
    labels = [stream.channels[column] for column in columns]
    units = [stream.units[column] for column in columns] if stream.units else []
    findings += _electrode_findings(
        assess(samples[:, columns], stream.rate_hz, labels, amplifier.impedance(), units)
    )
    return findings + (_profile_findings(samples, stream, paradigm, profile) if profile else [])


def paradigm_findings(profile: Profile, folder: Path, asked: Paradigm) -> list[Finding]:
    """What a session would refuse, or ask about, in using this profile with this paradigm."""
    from occipita.app.compatibility import check_targets, paradigm_for, paradigm_mismatches

    try:
        check_targets(asked, paradigm_for(profile, asked))
    except UserError as error:
        return [Finding("Profile", "fail", str(error))]
    advice = "It may work less well. Calibrate with this paradigm."
    return [
        Finding("Profile", "warn", f"The profile was made {mismatch}.", advice)
        for mismatch in paradigm_mismatches(profile, folder, asked)
    ]


def _listen(
    amplifier: Amplifier, paradigm: Paradigm, listen_s: float
) -> tuple[Acquisition, Floats]:
    """A closed acquisition, and its samples. It ends early if its rate proves to be wrong."""
    with closing(Acquisition(amplifier, paradigm)) as acquisition:
        parts, deadline_s = [acquisition.pull(0.1).samples], monotonic() + listen_s + TIMEOUT_S
        while (
            acquisition.time_s < listen_s
            and monotonic() < deadline_s
            and not acquisition.wrong_rate
        ):
            parts.append(acquisition.pull(0.1).samples)
    return acquisition, np.concatenate(parts)


def _profile_findings(
    samples: Floats, stream: StreamDescription, paradigm: Paradigm, profile: Profile
) -> list[Finding]:
    """What the decoder would tell the operator about this EEG."""
    from occipita.decoder.pipeline import Pipeline

    decoder = "evidence" if "evidence" in profile.decoders else profile.decoders[0]
    try:
        steps = Pipeline(paradigm, stream.channels, stream.rate_hz, profile, decoder).feed(samples)
    except UserError as error:
        return [Finding("Profile", "fail", str(error))]
    if texts := dict.fromkeys(notice.text for notice in steps.notices):
        return [Finding("Profile", "warn", text) for text in texts]
    if steps.valid.mean() < MIN_VALID_SHARE:
        text = f"Only {steps.valid.mean():.0%} of the EEG could be decoded with this profile."
        return [Finding("Profile", "warn", text, "Check the electrodes, or calibrate again.")]
    return [Finding("Profile", "ok", "Nothing in the EEG is at odds with the profile.")]


def _electrode_findings(qualities: list[Quality]) -> list[Finding]:
    """One finding for each state that some electrodes are in."""
    groups: dict[tuple[str, str], list[str]] = {}
    for quality in qualities:
        groups.setdefault((quality.state, quality.advice), []).append(quality.label)
    verdicts: dict[str, Literal["ok", "fail"]] = {"good": "ok", "flat": "fail", "railed": "fail"}
    return [
        Finding("Signal", verdicts.get(state, "warn"), f"{', '.join(names)}: {state}.", advice)
        for (state, advice), names in groups.items()
    ]


def photodiode_findings(
    amplifier: Amplifier, channel: str, settings: PresenterSettings, accepted: bool = False
) -> list[Finding]:
    """Flash a square, once the warning is accepted, and time its light in the stream."""
    if settings.window == "compact" and not accepted:
        raise UserError(f"{WARNING} To say yes, add --accept flicker.")
    stream = amplifier.stream
    (column,) = find_channels(stream.channels, [channel])
    settings = replace(settings, simulated=is_simulated(stream.source_id))
    with ExitStack() as stack:
        presenter = stack.enter_context(Presenter(FLASHES, settings))
        presenter.wait_ready()
        if (reader := open_reader(presenter.source_id, TIMEOUT_S)) is None:
            raise UserError("The presenter's stream was not found. Let LSL through the firewall.")
        stack.callback(reader.close)
        acquisition = stack.enter_context(closing(Acquisition(amplifier, FLASHES)))
        if accepted:
            presenter.allow_flicker()
        presenter.show(Scene(flicker=True, title="Hold the photodiode on the square"))
        frames, sensor, end_s = [], [], np.inf
        while monotonic() < end_s:
            for status in presenter.poll():
                if isinstance(status, Escaped | Failed):
                    raise UserError("The flashes were stopped. Run the check again to measure.")
            if presenter.may_flicker:
                end_s = min(end_s, monotonic() + FLASH_S)
            frames.append(acquisition.show(reader.pull()[0]))
            sensor.append(acquisition.pull(0.05).samples[:, column])
    latency = measure_latency(join_frames(frames), np.concatenate(sensor), stream.rate_hz)
    text = (
        f"Light reaches the stream {latency.median_ms:.1f} ms after its flip, "
        f"±{latency.jitter_ms:.1f} ms over {latency.edges} edges."
    )
    if latency.jitter_ms <= JITTER_MS:
        return [Finding("Latency", "ok", text)]
    advice = "It varies enough to blur the phase. Use the full screen, and the monitor's game mode."
    return [Finding("Latency", "warn", text, advice)]


def gpu_findings() -> list[Finding]:
    """Whether decoding and training really run on an NVIDIA GPU, if there is one."""
    if not shutil.which("nvidia-smi"):
        return [Finding("GPU", "ok", "No NVIDIA GPU was found. The CPU is enough.")]
    from occipita.decoder.network import CUDA, NetworkScorer

    decodes = NetworkScorer(_probe_network()).provider == CUDA
    trains = not subprocess.run(
        [sys.executable, "-c", TORCH_HAS_CUDA], capture_output=True
    ).returncode
    remedies = (
        (
            "Decoding",
            decodes,
            "Update the driver, and install the extra: pip install occipita[gpu]",
        ),
        ("Training", trains, "Update the driver, and install a CUDA build of torch (see README)."),
    )
    return [
        Finding("GPU", "ok", f"{work} runs on CUDA.")
        if on_cuda
        else Finding("GPU", "warn", f"{work} runs on the CPU, though there is a GPU.", remedy)
        for work, on_cuda, remedy in remedies
    ]


def _probe_network() -> NetworkModel:
    """A network of one convolution, which needs the same CUDA libraries as a real one."""
    import onnx.parser

    from occipita.decoder.network import NetworkModel

    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17], metadata_props: ["precision" : "[[1]]"]>
        probe (float[n, 20, 1] eeg) => (float[n, 19] scores) <float[1, 1, 2] taps = {1, -1}> {
            rows = Transpose <perm = [0, 2, 1]> (eeg)
            filtered = Conv (rows, taps)
            scores = Flatten (filtered)
        }""")
    return NetworkModel(model.SerializeToString())
