"""Whether each part deserves to be believed, and whether the whole does."""

from collections.abc import Iterable, Mapping, Sequence

from ..fitting.verdict import Verdict

LEFT_OUT, OUTSIDE, NOT_FOUND = "it was left out", "it lies outside the scan", "the image does not show it"


def verdict_of_part(pieces: Sequence[Verdict], unlike_twin: str | None) -> Verdict:
    """A part is as good as the worst of its pieces."""
    qualities = [one.quality for one in pieces if one.quality is not None]
    reasons = [reason for one in pieces for reason in one.reasons]
    if unlike_twin:
        reasons.append(f"Its tissue is unlike that of the {unlike_twin}, so one of them may be lost or diseased.")
    return Verdict(
        _once(reasons),
        max(one.unchecked for one in pieces),
        _once(note for one in pieces for note in one.notes),
        tuple(region for one in pieces for region in one.regions),
        min(qualities, default=None),
    )


def verdict_of_group(parts: Mapping[str, Verdict], absent: Mapping[str, str], is_reversed: bool) -> Verdict:
    flagged = [name for name, one in parts.items() if one.reasons]
    missed = [name for name, why in absent.items() if why == NOT_FOUND]
    notes = [f"Check these parts, which are flagged: {', '.join(flagged)}."] * bool(flagged)
    notes += [f"There is no {name}: {why}." for name, why in absent.items() if why != LEFT_OUT]
    notes += ["The scan's contrast is the reverse of what this prior learned, so it was turned over."] * is_reversed
    n_bad, n_wanted = len(flagged) + len(missed), len(parts) + len(missed)
    reasons = [f"The image does not support {n_bad} of the {n_wanted} parts."] * (2 * n_bad > n_wanted or not parts)
    qualities = [one.quality for one in parts.values() if one.quality is not None] + [0.0] * len(missed)
    quality = round(sum(qualities) / len(qualities), 3) if qualities else None
    unchecked = max((one.unchecked for one in parts.values()), default="")
    return Verdict(tuple(reasons), unchecked, tuple(notes), (), quality)


def _once(sentences: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(sentences))
