"""The one message that every output carries."""

import json
import time
from dataclasses import asdict, dataclass, field
from typing import Literal

HEARTBEAT_S = 0.25
LONGEST_QUEUED_S = 0.5  # a press or a repeat that has waited longer is dropped

State = Literal["active", "paused", "suspended"]


@dataclass(frozen=True)
class Message:
    """A command, a heartbeat, or the end of control."""

    kind: Literal["press", "repeat", "release", "heartbeat", "end"]
    label: str | None = None
    confidence: float | None = None
    time_s: float = 0.0  # in the session's recording
    state: State = "active"
    held: str | None = None  # the target held after this message, with hold-to-repeat
    unix_s: float = field(default_factory=time.time)

    @property
    def acts(self) -> bool:
        """Whether it makes something happen, and so must not come late."""
        return self.kind in ("press", "repeat")

    def to_json(self) -> str:
        """One line of JSON with every field, as the outputs send it."""
        return json.dumps(asdict(self))
