"""The defaults and ranges of the decoder's settings, live and in replay."""

from occipita.core.errors import UserError

DEFAULT_BUDGET_PER_MIN = 0.1  # the most false commands a minute; a design choice
MAX_BUDGET_PER_MIN = 60


def check_settings(budget_per_min: float | None, repeat_s: float | None) -> None:
    """Raise UserError for a budget or a repeat interval out of range. None is not checked."""
    if budget_per_min is not None and not 0 < budget_per_min <= MAX_BUDGET_PER_MIN:
        raise UserError(
            f"The budget must be above 0, and at most {MAX_BUDGET_PER_MIN} false commands a minute."
        )
    if repeat_s and not 0.04 <= repeat_s <= 60:
        raise UserError("Hold-to-repeat takes 0.04 to 60 seconds, or 0 for off.")


def check_decoder(decoder: str | None, calibrated: bool) -> None:
    """Raise UserError for the network with no profile, since it has no uncalibrated mode."""
    if decoder == "network" and not calibrated:
        raise UserError("The network needs a calibration. Add --profile, or leave out --decoder.")
