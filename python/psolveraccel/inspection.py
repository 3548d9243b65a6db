"""What a file of a density does not say of itself, and only its values can tell."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

PRINTED = 2e-5  # the relative difference that a file's five digits can make
FACE_SHARE = 1e-4  # of the largest density, past which a face is said to cut it
SMOOTHER = 10  # the ratio of short waves by which one reading of a grid beats the other
NEGATIVE_SHARE = 0.02  # of the sum of |density|; a pseudo-density dips below 0 by far less
NOT_A_DENSITY = re.compile(r"potential|orbital|wave ?function|\b(mep|elf)\b", re.IGNORECASE)

# How far a sum may be from a whole number of electrons: a fair grid's error on a valence density,
# and on one that has to be an anion's to be right.
WHOLE, EXACTLY_WHOLE = 0.1, 0.01
MOST_ANION = 3  # extra electrons, or a tenth of the atoms' if that is more
CORE_IN_ONE_POINT = 0.25  # electrons


def _are_equal(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(np.abs(a - b).max() <= PRINTED * np.abs(a).max())


def ends_as_it_starts(density: np.ndarray) -> bool:
    return all(_are_equal(density.take(0, axis), density.take(-1, axis)) for axis in range(3))


def _short_waves(planes: np.ndarray) -> float:
    spectrum = np.abs(np.fft.rfft(planes, axis=0)) ** 2
    return float(spectrum[-max(1, len(spectrum) // 4) :].sum())


def _repeats(planes: np.ndarray) -> bool | None:
    """Equal end planes are also those of a density with a mirror plane between them. Then the
    reading that joins the ends more smoothly is the true one, if either does."""
    if len(planes) < 4 or not _are_equal(planes[0], planes[-1]):
        return False
    if not _are_equal(planes[1], planes[-2]) and planes[0].any():
        return True
    whole, cut = _short_waves(planes), _short_waves(planes[:-1])
    noise = PRINTED**2 * float((planes**2).sum())
    if whole > SMOOTHER * cut + noise:
        return True
    return False if cut > SMOOTHER * whole + noise else None


def repeating_axes(density: np.ndarray, pbc: Sequence[bool]) -> list[bool | None]:
    """Whether each periodic axis ends with its first plane again; None if that matters and is in
    doubt. A program repeats all axes or none, so those that tell decide for those that do not."""
    found = {a: _repeats(np.moveaxis(density, a, 0)) for a in range(3) if pbc[a]}
    told = {verdict for verdict in found.values() if verdict is not None}
    for axis, verdict in found.items():
        if verdict is None and (told or not _reaches_face(density, axis)):
            found[axis] = told == {True}
    return [found.get(axis, False) for axis in range(3)]


def _reaches_face(density: np.ndarray, axis: int) -> bool:
    return bool(np.abs(density.take([0, -1], axis)).max() > FACE_SHARE * np.abs(density).max())


def cut_faces(density: np.ndarray, pbc: Sequence[bool]) -> Iterator[str]:
    for axis, name in enumerate("xyz"):
        if not pbc[axis] and _reaches_face(density, axis):
            share = np.abs(density.take([0, -1], axis)).max() / np.abs(density).max()
            yield f"the density reaches a free face along {name}, with {share:.1e} of its peak: the box cuts it, or it is periodic there"


def other_contents(density: np.ndarray, volume_element: float, comments: str) -> str | None:
    """What the file seems to hold, if that is no density."""
    named = NOT_A_DENSITY.search(comments)
    if named and "dens" not in comments.lower():
        return f"the file seems to hold no density: its comment says '{named[0]}'"
    norm, charge = (density**2).sum() * volume_element, density.sum() * volume_element
    negative = -density[density < 0].sum() / max(np.abs(density).sum(), np.finfo(float).tiny)
    has_both_signs = NEGATIVE_SHARE < negative < 1 - NEGATIVE_SHARE
    if abs(norm - 1) < WHOLE and (has_both_signs or abs(charge - round(charge)) > WHOLE):
        return f"the file seems to hold an orbital, and no density: its square sums to {norm:.2f}"
    if has_both_signs:
        return f"the file seems to hold an orbital, a potential, or a difference of densities: {negative:.0%} of it is negative"
    return None


def unit_of(charges: dict[str, float], electrons: int) -> str:
    """The one unit in which the charge is a whole number that the atoms can have."""
    fitting = [
        unit
        for unit, charge in charges.items()
        if abs(charge - max(1, round(charge))) <= EXACTLY_WHOLE
        and charge <= _most_electrons(electrons)
    ]
    if len(fitting) != 1:
        readings = " or ".join(
            f"{charge:.3f} with --unit {unit}" for unit, charge in charges.items()
        )
        raise ValueError(
            f"the file does not say its unit, and its number of electrons does not tell: it is {readings}"
        )
    return fitting[0]


def _most_electrons(neutral: int) -> float:
    return neutral + max(MOST_ANION, neutral / 10)


def doubtful_charge(density: np.ndarray, volume_element: float, electrons: int) -> str | None:
    """A valence density and an ion have a whole number of electrons too, and never far more."""
    charge = abs(density.sum()) * volume_element
    miss = abs(charge - max(1, round(charge)))
    has_core = np.abs(density).max() * volume_element > CORE_IN_ONE_POINT
    is_suspect = charge > electrons + WHOLE or (has_core and abs(charge - electrons) > WHOLE)
    if electrons == 0 or (
        miss <= (EXACTLY_WHOLE if is_suspect else WHOLE) and charge <= _most_electrons(electrons)
    ):
        return None
    return (
        f"the density holds {charge:.2f} electrons, and the file's neutral atoms have {electrons}, cores included: "
        "the grid may be too coarse for the cores, or the file may need another --unit"
    )
