"""Every tuned constant of the decoder and of its calibration, in one frozen object.

A value is here if it was chosen by trying it on EEG. Physics and design choices (rates, grids, and
whatever fixes the meaning of a stored profile's arrays) are module constants, marked as such.

Units are in the names. `nats` are natural-log likelihood ratios, and a step is 0.04 s. An `snr` is
a power ratio per whitened sample. A name with no unit is a count, a share or a plain factor.
"""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

PerHarmonic = tuple[float, float, float]


class _Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def from_stored(cls, stored: Any) -> Self:
        """Read any version's `model_dump`. Unknown keys are dropped; unreadable ones default."""
        values = dict(stored) if isinstance(stored, dict) else {}
        for name, field in cls.model_fields.items():
            if isinstance(field.default, _Group):
                values[name] = field.default.from_stored(values.get(name))
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            refused = {each["loc"][0] for each in error.errors()}
            return cls.model_validate({k: v for k, v in values.items() if k not in refused})


class UnitTuning(_Group):
    """Guessing the EEG's unit when there is no profile (`preprocessing.preprocessor`)."""

    typical_change_uv: float = 4.0  # between samples; real EEG is within 30 times this
    memory_s: float = 10.0  # of the mean size of those changes
    hysteresis: float = 0.6  # in powers of 1000: ADC counts may lie halfway between two


class MatchTuning(_Group):
    """The check that the EEG fits the profile (`preprocessing.profile_match`)."""

    bands_hz: tuple[float, float, float] = (4.0, 28.0, 42.0)  # only a gain raises all alike
    gain_memory_s: int = 10  # of the median level
    usual_level: float = 0.92  # a band's median, over the calibration's root mean square
    kept_gain: float = 1.45  # a level within this factor is left alone
    undone_gain: float = 1.8  # a level beyond this factor is fully undone
    level_error_steps: float = 3.0  # both factors widen by 1 + this / the steps measured
    working_share: float = 0.9  # of a second's steps, in which a working electrode is alive
    lost_s: int = 5  # before an electrode is reported as lost
    montage_least_s: int = 12  # of EEG, before the montage is judged
    montage_memory_s: int = 30  # the most that it is judged on
    montage_part_s: int = 10  # the best-fitting part of this length decides
    montage_loading: float = 0.003  # diagonal loading, as a share of the mean power
    mismatch: float = 0.55  # SD of the log-eigenvalues; one person's sittings stay under it
    rematch_share: float = 0.75  # of `mismatch`, under which the montage fits again


class NoiseTuning(_Group):
    """The background model and the weight of each step (`evidence.noise`)."""

    memory_s: float = 20.0  # time constant of the running covariance
    calibration_weight_s: float = 10.0  # the calibration's covariance counts as this much EEG
    warm_up_s: float = 1.8  # of EEG before anything is scored without a calibration
    shrinkage: float = 0.1  # the most by which uncalibrated cross-channel terms shrink
    loading: float = 0.003  # diagonal loading, as a share of the power of a first difference
    least_variance: float = 0.9  # times the usual: caps the weight of a quiet step
    enough_channels: int = 8  # for one step to give its own variance, with no shrinkage
    artefact_power: float = 6.0  # times the usual whitened power
    response_nats: float = 2.0  # over alpha, for a response to be kept out of the background


class LinesTuning(_Group):
    """Phase-unknown scores (`evidence.lines`)."""

    uncalibrated_snr: PerHarmonic = (0.006, 0.004, 0.0015)  # assumed in every direction
    highest_hz: float = 80.0  # harmonics above it are not used
    highest_share_of_rate: float = 0.45  # nor those this near the amplifier's Nyquist limit
    mains_clearance_hz: float = 0.6  # nor those this near 50 or 60 Hz
    any_size_nats: float = 12.0  # uncalibrated: the penalty on a line of freely fitted size


class LockedTuning(_Group):
    """Phase-locked scores (`evidence.locked`), and their mixture with the phase-unknown ones."""

    gain_sd: float = 0.25  # of a response's relative size, from gaze to gaze
    jitter_s: float = 0.002  # SD of its latency
    least_unlocked: float = 0.02  # probability, so that phase-unknown evidence always counts
    unlocked_exponent: float = 2.0  # on that probability: alpha is likelier than a latency jump


class LatencyTuning(_Group):
    """The filter that tracks latency and clock drift (`evidence.latency`)."""

    start_sd_s: float = 0.0015  # of the offset from the calibration's latency
    jump_sd_s: float = 0.035  # of the offset after a jump
    start_jump: float = 0.05  # probability of a jump since the calibration
    jump_per_s: float = 1e-3  # probability of one at any time
    jump_per_lost_step: float = 0.03  # and in a gap, whose length is only an estimate
    jump_on_reconnection: float = 0.9  # and when the amplifier reconnects
    drift_odds: float = 0.01  # prior of each nonzero drift, against none
    idle_prior: float = 0.5  # probability of looking at no target
    gazes_per_s: float = 0.4  # rate at which the gaze is drawn anew
    diffusion_per_s: float = 0.02  # share that moves to each neighbouring offset
    likelihood_scale: float = (
        0.6  # on the log-likelihood: real responses are less regular than modelled
    )
    tie_break_nats_per_s: float = 0.1  # for the latency in use; twice this for the calibration's
    locked_within_s: float = 0.007  # offsets this near the estimate count towards the lock
    untimed_steps: int = 3  # a second with this many steps of unknown light teaches nothing


class AlphaTuning(_Group):
    """The alpha rhythm as a rival (`evidence.alpha`)."""

    harmonics: int = 2  # of an in-band target, that alpha can explain
    uncalibrated_harmonics: int = 1  # the same with no profile
    rhythm_nats: float = 3.0  # prior penalty on a rhythm
    uncalibrated_rhythm_nats: float = 8.0  # the same with no profile
    nats_per_rise: float = 4.0  # against every target, for each e-fold rise in the band's power
    uncalibrated_nats_per_rise: float = 20.0  # the same with no profile
    band_margin_hz: float = 0.5  # a line this near the band counts as in it
    rhythm_snr: float = 0.01  # assumed in every direction
    steady_nats_per_s: float = 3.0  # penalty on keeping its phase beyond the usual spans
    usual_rise: float = 1.5  # power ratio that open eyes reach
    rise_steps: int = 25  # the shortest span over which a rise is judged
    beta_weight: float = 0.4  # uncalibrated: the reference power is theta + this · beta
    idle_nats_per_rise: float = 0.8  # added to a window's idle score for each e-fold rise


class RivalsTuning(_Group):
    """The prior penalties and margins of a target's rivals (`evidence.rivals`)."""

    burst_steps: int = 80  # few bursts of a person's own rhythms last longer
    brevity_nats: float = 4.0  # needed for each e-fold by which a span is shorter than that
    uncalibrated_brevity_nats: float = 6.0  # the same with no profile
    uncalibrated_nats: float = 4.0  # needed at any length with no profile
    full_snr_per_s: float = 12.0  # a weaker response's evidence varies less, so it needs less
    least_snr_share: float = 0.1  # of that, below which it gets no more relief
    enough_snr: float = 25.0  # summed over a span; no longer span than that is used
    line_nats: float = 11.0  # penalty on a single line, where patterns tell it from a response
    untimed_line_nats: PerHarmonic = (10.0, 7.0, 7.0)  # with no profile and no frames
    timed_line_nats: float = 4.0  # with frames only: a response must show in two harmonics


class InterferenceTuning(_Group):
    """Finding, following and nulling steady lines (`evidence.interference`)."""

    searched_hz: tuple[float, float] = (3.0, 80.0)  # the band that is searched
    mains_clearance_hz: float = 2.0  # less this much on each side of 50 and 60 Hz
    same_line_hz: float = 0.3  # nearer peaks are one line
    flank_bins: int = 9  # of 0.12 Hz: each flank's width, and the distance to its centre
    new_line_nats: float = 60.0  # needed for a new line
    target_factor: float = 2.0  # plus this many times the best target's evidence
    raised_sd: float = 1.5  # whitened power this far above the background's counts as raised
    present_ratio: float = 10.0  # a line's power over its flanks', for it to be present
    longest_gaze_s: int = 26  # a single raised line that lasts this long is interference
    countdown_per_s: int = 2  # seconds taken off that count while it is not raised
    gaze_over_line_nats: float = 5.0  # a gaze that beats a single line by this is no line
    averaging_s: int = 10  # of a line's frequency and pattern
    memory_s: tuple[int, int] = (20, 300)  # a stopped line is kept as long as it lasted, in these
    gaze_like_memory_s: int = 5  # the least, if it may have been a gaze
    null_gain: float = 30.0  # the whitener is fitted as if each line were this much larger
    most_lines: int = 4  # followed at once
    reported_after_s: int = 8  # of presence, before the operator is told
    reported_apart_hz: float = 1.0  # a line this near a reported one is not reported


class ScoringTuning(_Group):
    """What can be scored, and the scores of windows (`evidence.validity`, `fusion`)."""

    still_steps: int = 7  # with no change of luminance, after which a target is not flickering
    least_valid_share: float = 0.1  # of a second's steps; with fewer it is undecodable
    undecodable_s: int = 10  # on end, before the operator is told
    idle_prior_nats: float = 0.3  # for idle over any one target, in a window
    network_cap_nats: float = 8.0  # the most that one of the network's windows counts for
    network_leeway_nats: float = 1.0  # by which it may be surer of a gaze than the evidence model


class GateTuning(_Group):
    """From evidence to commands (`gate`)."""

    budget_share: float = 1 / 3  # the false-command rate aimed at, since the budget is a ceiling
    crossings_per_min: float = 35.0  # in idle EEG, a target passes x nats at this · exp(−x)
    least_threshold_nats: float = 5.0  # however loose the budget
    margin_nats: float = 6.0  # by which a target must beat every other
    strength_range_db: float = 10.0  # weaker targets than this get no more of the budget
    shortest_steps: int = 7  # of a span that can give a command
    recent_steps: int = 14  # over which the evidence must not have faded at a command
    faded_nats: float = 1.5  # against a target, for its evidence to have faded
    present_nats: float = 4.0  # for a held target, which shows that its gaze goes on
    end_nats: float = 6.0  # against a held target, which ends its gaze
    confirm_nats: float = 2.0  # over a single line, since the command, for a hold to be renewed
    support_steps: int = 70  # the longest that a hold goes on before it is first renewed
    after_artefact_steps: int = 3  # in which no command is given
    opening_steps: int = 50  # ignored where a recording opens under lights already on


class FitTuning(_Group):
    """Fitting the evidence model to trials (`calibration.evidence`)."""

    earlier_trials: int = 4  # of each class: the newest that a refresh keeps using
    alive_share: float = 0.8  # of the samples, in which a good channel is alive
    complete_share: float = 0.4  # of the samples, in which all good channels must be alive
    timed_share: float = 0.5  # of the trials' time with known light, for a phase-locked fit
    # Timing
    most_drift: float = 0.006  # relative error of the screen's clock
    delay_sd_s: float = 0.2  # prior on the latency beyond the usual
    frequency_sd: float = 0.003  # prior on the relative error of a light's frequency
    most_frequency_error: float = 0.015  # the relative error searched
    most_lag_samples: int = 40  # between two recordings
    clear_nats: float = 12.0  # by which a drift or a lag must beat none
    clear_lag_ratio: float = 1.1  # and the factor by which a lag must
    # Kernels
    components: int = 5  # spatial
    sharpness: tuple[float, ...] = (4.0, 12.0, 40.0)  # exponents of the envelope; trials choose
    kernel_lowest_hz: float = 3.0  # the kernels' band starts here
    kernel_highest_hz: tuple[float, float] = (58.0, 85.0)  # and ends within these
    kernel_harmonics: float = 2.1  # at this multiple of the fastest flicker
    least_basis_power: float = 0.005  # of the strongest basis function's
    rough_variance: float = 0.01  # prior of the first fit's weights
    own_share: float = 0.1  # prior variance of a target's own weights, over the shared ones'
    prior_width: float = 2.0  # a component's prior variance, over its power in the first fit
    hyperprior_weights: float = 1.5  # pseudo-count that pulls a feature's variance to the mean
    rounds: int = 3  # of re-estimating the variances
    # Patterns
    rank: int = 4  # patterns for each harmonic
    steady_steps: int = 30  # over which a response is taken to keep its phase
    chance_power: float = 0.5  # that noise alone shows over those steps, in its best direction
    pooling: float = 0.5  # share of a harmonic's covariance that comes from the other lines
    pooled_rank: int = 2  # patterns that each other line contributes
    isotropic_share: float = 0.1  # of the pooled covariance
    least_snr: float = 2e-4  # of any harmonic
    least_harmonic_share: float = 0.25  # of a target's strongest: the others may have been missed


class HeldOutTuning(_Group):
    """What is chosen on held-out trials (`calibration.heldout`)."""

    clear_nats: float = 2.0  # over its rival, for a trial to show one target
    unlocked_gain: float = 0.02  # in accuracy, for the frames' phase to be dropped
    idle_allowance_nats: float = 2.0  # over the expected peak; one calibration in seven passes it
    most_offset_nats: float = 4.0  # added to the gate's threshold
    worst_window_nats: float = 6.0  # cap on one window's cross-entropy
    bias_ridge: float = 0.8  # with one trial a class; it falls with their number's square
    most_bias_nats: float = 2.0  # either way, before scaling
    bias_scale: tuple[float, float] = (0.3, 2.0)  # range of the inverse temperature, for the bias
    share_scale: tuple[float, float] = (0.3, 1.5)  # and for the network's share
    least_network_share: float = 0.05  # in the fusion
    network_gain: float = 0.03  # share of the cross-entropy that it must remove to get more
    network_discount: float = 0.5  # on its best share: it does worse in the next sitting


class Tuning(_Group):
    """The tuned constants, by stage. Each session stores its own, and is replayed with them.

    Name only what differs from the defaults: `Tuning(gate=GateTuning(margin_nats=8))`.
    """

    units: UnitTuning = UnitTuning()
    match: MatchTuning = MatchTuning()
    noise: NoiseTuning = NoiseTuning()
    lines: LinesTuning = LinesTuning()
    locked: LockedTuning = LockedTuning()
    latency: LatencyTuning = LatencyTuning()
    alpha: AlphaTuning = AlphaTuning()
    rivals: RivalsTuning = RivalsTuning()
    interference: InterferenceTuning = InterferenceTuning()
    scoring: ScoringTuning = ScoringTuning()
    gate: GateTuning = GateTuning()
    fit: FitTuning = FitTuning()
    held_out: HeldOutTuning = HeldOutTuning()


DEFAULT_TUNING = Tuning()
