"""What is found out about one call."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Result:
    distress: float | None = None
    change: float | None = None
    speech_seconds: float | None = None
    unscored_seconds: float | None = None  # of sound that may be the client's
    error: str = ""
    failed: bool = False  # the row or its file is bad, as against a call that gives no figure
    found: str = ""  # how the client was found
    model: str = ""  # the name of the one that made the figure
    seconds: float = 0.0
    timeline: list[list[float]] = field(default_factory=list)  # start, end; for the client also distress, sureness
    moments: list[dict[str, Any]] = field(default_factory=list)
