"""What a study's folder says of itself."""

from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import BaseModel, Field

from recloop_schemas.settings.run import MAX_ROUNDS

MANIFEST = "study.json"

ControlKind: TypeAlias = Literal["no-feedback", "frozen"]


class ListedRun(BaseModel):
    name: str = Field(pattern=r"^\w[\w.=-]*$")
    """Its folder under `runs`."""
    arm: str
    seed: int
    rounds: int = Field(ge=0, le=MAX_ROUNDS)
    data: dict[str, str | int | float | bool | list[str] | None]
    """The `data.*` settings that differ within the study."""


class Control(BaseModel):
    kind: ControlKind
    of: str


class Manifest(BaseModel):
    format: Literal[1] = 1
    title: str
    metrics: list[str]
    """Those that get a verdict."""
    baselines: dict[str, str]
    """The arm that each arm is compared with."""
    runs: list[ListedRun]
    controls: dict[str, Control] = Field(default_factory=dict)
    """By the name of the arm that is the control."""
    measures: dict[str, str] = Field(default_factory=dict)
    """The user's own metrics, as SQL."""
    margins: dict[str, float] = Field(default_factory=dict)


def holds_study(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def run_path(study: Path, name: str) -> Path:
    return study / "runs" / name
