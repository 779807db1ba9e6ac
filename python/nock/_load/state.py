"""A loader's place in an epoch, and the stored format that `state_dict` gives it."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from nock._errors import InvalidArgument, Unsupported

VERSION = 1


class Leg(NamedTuple):
    """A part of an epoch in which the number of ranks stayed the same."""

    ranks: int
    batches: int
    """How many batches each rank has handed out."""


@dataclasses.dataclass
class Place:
    """How far an epoch has come."""

    epoch: int
    legs: list[Leg] = dataclasses.field(default_factory=list)
    """Each leg shares out the rows that those before it left. Only the last may have no batches."""
    default_window: int | None = None
    """The window that a stored epoch began with. It is an estimate, so a later one may differ."""
    must_replay: bool = False
    """True if the place can be found only by reading the epoch again from its start."""
    is_started: bool = False

    def go_on_with(self, ranks: int) -> None:
        """Make the last leg one of so many ranks."""
        self.legs = [leg for leg in self.legs if leg.batches]
        if not self.legs or self.legs[-1].ranks != ranks:
            self.legs.append(Leg(ranks, 0))

    def advance(self) -> None:
        ranks, batches = self.legs[-1]
        self.legs[-1] = Leg(ranks, batches + 1)


def stored(place: Place, arguments: dict[str, Any], source: str | None) -> dict[str, Any]:
    return {
        "version": VERSION,
        "epoch": place.epoch,
        "legs": [leg._asdict() for leg in place.legs],
        "default_window": place.default_window,
        "replay": place.must_replay,
        "arguments": arguments,
        "source": source,
    }


def count(value: object, least: int) -> int:
    if type(value) is not int or not least <= value < 2**63:
        raise ValueError(f"{value!r} is not a count")
    return value


def restored(state: Mapping[str, Any], arguments: dict[str, Any]) -> tuple[Place, str | None]:
    """Return the place in a state, and the fingerprint of its source, if its arguments agree."""
    if not isinstance(state, Mapping):
        raise TypeError(f"the state must be a dict from state_dict(), not {type(state).__name__}")
    try:
        if (version := state["version"]) != VERSION:
            raise Unsupported(
                f"the state is of version {version!r}, and this nock knows only {VERSION}"
            )
        legs = [Leg(count(leg["ranks"], 1), count(leg["batches"], 0)) for leg in state["legs"]]
        if not legs:
            raise ValueError("it has no legs")
        window = state["default_window"]
        window = None if window is None else count(window, 1)
        place = Place(count(state["epoch"], 0), legs, window, bool(state["replay"]))
        saved, source = {name: state["arguments"][name] for name in arguments}, state["source"]
    except (KeyError, TypeError, ValueError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InvalidArgument(f"this is not what a loader's state_dict() gave: {why}") from None
    for name, value in arguments.items():
        if saved[name] != value:
            raise InvalidArgument(
                f"the state was saved with {name}={saved[name]!r}, but this loader has "
                f"{name}={value!r}; use the same, or leave the state out and call "
                f"set_epoch({place.epoch}) to start its epoch again"
            )
    return place, source
