"""Which settings the decoder takes, live and in replay."""

from occipita.core.errors import UserError


def check_settings(budget_per_min: float | None, repeat_s: float | None) -> None:
    if budget_per_min is not None and not 0 < budget_per_min <= 60:
        raise UserError("The budget must be above 0, and at most 60 false commands a minute.")
    if repeat_s and not 0.04 <= repeat_s <= 60:
        raise UserError("Hold-to-repeat takes 0.04 to 60 seconds, or 0 for off.")


def check_decoder(decoder: str | None, calibrated: bool) -> None:
    if decoder == "network" and not calibrated:
        raise UserError("The network needs a calibration. Add --profile, or leave out --decoder.")
