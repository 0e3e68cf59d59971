"""report.html, for a calibration and for a live or replayed session."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from occipita.decoder.verdict import SLOW_S, Verdict
from occipita.evaluation import figures
from occipita.evaluation.online import LINGER_S, CueOutcome
from occipita.evaluation.page import ReportSection, ReportTile, page, table
from occipita.evaluation.result import SessionResult
from occipita.evaluation.timeline import timeline
from occipita.evaluation.wording import UNKNOWN, clock, counted, detail, figure, length
from occipita.paradigm import Paradigm, describe_waveforms

if TYPE_CHECKING:
    from occipita.decoder.profile import Profile

TITLES = {
    "live": "Live session",
    "test": "Cued test",
    "demo": "Demo with a simulated participant",
    "replay": "Replay",
}
NO_COMMAND = "(none)"
MOST_LISTED = 6  # targets that a subtitle names
RESULTS = {
    "hit": "✓ Hit",
    "wrong": "✕ Wrong",
    "miss": "○ Missed",
    "false": "✕ False command",
}


def calibration_report(
    profile: Profile,
    notes: Sequence[str] = (),
    *,
    participant: str | None = None,
    paradigm_name: str | None = None,
) -> str:
    """A profile's verdict as a page. `notes` are those of the recordings that it was fitted on."""
    verdict, paradigm, targets = profile.verdict, profile.paradigm, profile.verdict.targets
    labels = [f"{target.label} (weak)" if target.weak else target.label for target in targets]
    weak = [target.weak for target in targets]
    latency = "" if verdict.latency_s is None else f"latency {1000 * verdict.latency_s:.0f} ms"
    tiles = [
        *_gaze_tiles(verdict),
        ReportTile(
            "Expected response", figure(verdict.response_s, "{:.2f} s"), "from gaze to command"
        ),
        _window_tile(verdict.window_accuracy, paradigm),
        ReportTile("Flicker phase", "Locked" if verdict.phase_locked else "Not used", latency),
    ]
    responses = [np.nan if target.response_s is None else target.response_s for target in targets]
    setup = {"amplifier": profile.amplifier, "screen_refresh_hz": profile.refresh_hz}
    sections = [
        *_command_sections(
            [target.label for target in targets],
            [target.label for target in targets],
            verdict.command_confusion,
        ),
        ReportSection(
            "Strength of each target",
            figures.bars(labels, [t.strength_db for t in targets], form="{:.1f} dB", flagged=weak),
            "The response's power over the background's, in one window.",
        ),
        ReportSection(
            "Expected response time",
            figures.bars(labels, responses, form="{:.2f} s", flagged=weak),
            "From looking at a target to its command. Shorter is better.",
        ),
        _window_section(verdict.classes, verdict.classes, verdict.confusion, paradigm),
        *_network_sections(verdict),
        *_filter_sections(verdict, paradigm),
        _setup_section(paradigm, setup),
    ]
    return page(
        _title("Calibration", participant),
        _subtitle(paradigm, paradigm_name),
        lead=verdict.summary,
        tiles=tiles,
        notes=[*verdict.advice, *notes],
        sections=sections,
    )


def session_report(result: SessionResult) -> str:
    """A live or replayed session as an HTML page, with its timeline and its accuracy."""
    summary, paradigm, performance = result.summary(), result.paradigm, result.performance
    sections = []
    if len(result.steps):
        caption = "Evidence builds up in a target's lane, and a command is sent when it is full."
        body = timeline(result.steps, paradigm, performance)
        sections.append(ReportSection("Timeline", body, caption, wide=True))
    by_cue = performance.confusion(paradigm.labels)
    sections += _command_sections(list(by_cue), paradigm.labels, list(by_cue.values()))
    counts = summary["commands_by_label"]
    body = figures.bars(list(counts), list(counts.values()), form="{:,}")
    sections.append(ReportSection("Commands by target", body, "How often each target was chosen."))
    if trials := [outcome for outcome in performance.outcomes if outcome.result != "quiet"]:
        header = ["Time", "Cue", "Result", "Sent", "Response"]
        sections.append(ReportSection("Trials", table(header, map(_trial_row, trials))))
    if _shows_windows(result):
        cued, shares = list(result.confusion), list(result.confusion.values())
        sections.append(_window_section(cued, paradigm.classes, shares, paradigm))
    setup = {"decoder": result.decoder, "provider": result.provider, **result.details}
    participant, paradigm_name = setup.pop("participant", None), setup.pop("paradigm", None)
    sections.append(_setup_section(paradigm, setup))
    return page(
        _title(TITLES[result.kind], participant),
        _subtitle(paradigm, paradigm_name, length(result.duration_s)),
        tiles=_session_tiles(result, summary),
        notes=result.notes,
        sections=sections,
    )


def _session_tiles(result: SessionResult, summary: Mapping[str, Any]) -> list[ReportTile]:
    found, tiles = result.performance, []
    if found.trials:
        tiles += [
            ReportTile(
                "Hits", figure(found.hit_rate, "{:.0%}"), f"{found.hits} of {found.trials} cues"
            ),
            ReportTile("Response", figure(found.response_s, "{:.2f} s"), "median, from the cue"),
            ReportTile(
                "Transfer rate", figure(found.itr_bits_per_min, "{:.0f}"), "bits a minute (ITR)"
            ),
        ]
    else:
        usable = float(result.steps.valid.mean()) if len(result.steps) else None
        tiles += [
            ReportTile("Commands", f"{summary['commands']:,}", f"in {length(result.duration_s)}"),
            ReportTile("Usable signal", figure(usable, "{:.1%}"), "free of gaps and artefacts"),
        ]
    if found.idle_s:
        over = f"{found.false_commands} in {length(found.idle_s)} of idle"
        tiles.append(ReportTile("False commands/min", f"{found.false_per_min:.2f}", over))
    if _shows_windows(result):
        tiles.append(_window_tile(summary["accuracy"]["window_accuracy"], result.paradigm))
    return tiles


def _shows_windows(result: SessionResult) -> bool:
    """Whether single windows measure the decoder fairly.

    A live cue ends at its command, so most of its windows come before the gaze has settled.
    """
    cut_short = [
        outcome.cue.stop_s - outcome.commands[0].time_s < LINGER_S
        for outcome in result.performance.outcomes
        if outcome.result in ("hit", "wrong")
    ]
    whole = 2 * sum(cut_short) <= len(cut_short)
    return result.kind == "replay" and whole and bool(result.confusion)


def _gaze_tiles(verdict: Verdict) -> list[ReportTile]:
    """What was counted and, where it says more, what is expected."""
    held = f"of gazes held up to {SLOW_S:g} s"
    expected = ReportTile("Expected hits", f"{verdict.expected_hit_rate:.0%}", held)
    if not (counts := verdict.counts):
        return [expected]
    counted_hits = ReportTile(
        "Hits", f"{counts.right} of {counts.total}", "held-out gazes, counted"
    )
    return [counted_hits, expected] if verdict.expects_more else [counted_hits]


def _trial_row(outcome: CueOutcome) -> list[str]:
    return [
        clock(outcome.cue.start_s),
        outcome.cue.label,
        RESULTS[outcome.result],
        ", ".join(command.label for command in outcome.commands) or UNKNOWN,
        figure(outcome.response_s, "{:.2f} s"),
    ]


def _title(kind: str, participant: str | None) -> str:
    return f"{kind}: {participant}" if participant else kind


def _subtitle(paradigm: Paradigm, name: str | None, *facts: str) -> str:
    """A paradigm with no name is known by its targets."""
    targets = counted(len(paradigm.targets), "target")
    if name:
        described = f"Paradigm {name} · {targets}"
    else:
        more = ", …" if len(paradigm.labels) > MOST_LISTED else ""
        described = f"{targets} ({', '.join(paradigm.labels[:MOST_LISTED])}{more})"
    electrodes = counted(len(paradigm.channels), "electrode")
    return " · ".join([described, electrodes, *facts, f"reported {datetime.now():%Y-%m-%d %H:%M}"])


def _window_tile(accuracy: float, paradigm: Paradigm) -> ReportTile:
    return ReportTile("Window accuracy", f"{accuracy:.0%}", f"from {paradigm.window_s:g} s of EEG")


def _command_sections(
    cued: Sequence[str], labels: Sequence[str], counts: Sequence[Sequence[int]] | None
) -> list[ReportSection]:
    """`counts` are (cued, labels + 1), with the cues that got no command last."""
    if not counts:
        return []
    body = figures.count_matrix(cued, [*labels, NO_COMMAND], counts)
    caption = "Each row is a cue: how many of its trials gave each command first."
    return [ReportSection("Cues and their commands", body, caption, wide=len(labels) >= 20)]


def _window_section(
    cued: Sequence[str], decoded: Sequence[str], shares: ArrayLike, paradigm: Paradigm
) -> ReportSection:
    caption = (
        f"The percentage of each cue's {paradigm.window_s:g} s windows that favour each class. "
        "A command adds up many windows, so it is wrong far less often than one alone."
    )
    body = figures.matrix(cued, decoded, shares)
    return ReportSection("Single windows", body, caption, wide=len(decoded) > 20)


def _network_sections(verdict: Verdict) -> list[ReportSection]:
    """Differences only: these come from fewer trials than the window accuracy does."""
    accuracy = verdict.accuracy_by_decoder
    others = {name: share for name, share in accuracy.items() if name != "evidence"}
    if not others or "evidence" not in accuracy:
        return []
    rows = [
        (name, f"{round(100 * (share - accuracy['evidence'])):+} points")
        for name, share in others.items()
    ]
    caption = "Right windows, less the evidence model's, on the trials that neither had seen."
    return [ReportSection("What the network adds", table([], rows), caption)]


def _filter_sections(verdict: Verdict, paradigm: Paradigm) -> list[ReportSection]:
    if not verdict.filters_hz:
        return []
    top_hz = max(*(centre + 3 * sigma for centre, sigma in verdict.filters_hz), *paradigm.hz)
    hz = np.linspace(0, min(top_hz, 125), 200)
    gains = {
        f"{centre:.1f} ± {sigma:.1f} Hz": (hz, np.exp(-0.5 * ((hz - centre) / sigma) ** 2))
        for centre, sigma in verdict.filters_hz
    }
    body = figures.lines(gains, "Frequency (Hz)", "Gain", y_range=(0, 1), marks=paradigm.hz)
    caption = "The network's Gabor filters after adaptation. Triangles mark the targets."
    return [ReportSection("Learned filters", body, caption)]


def _setup_section(paradigm: Paradigm, entries: Mapping[str, Any]) -> ReportSection:
    rows = [
        ("Frequencies", describe_waveforms(paradigm.waveforms)),
        ("Electrodes", ", ".join(paradigm.channels)),
        *(detail(key, value) for key, value in entries.items() if value is not None),
    ]
    return ReportSection("Details", table([], rows))
