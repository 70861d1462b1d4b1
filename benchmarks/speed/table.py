"""Timings as a Markdown table."""

from .row import ZOO, Timing

_COLUMNS = ["Work", ZOO, "Fastest peer", "Its time", "Ratio", "Target", "Limit", "Notes"]


def format_table(rows, store):
    lines, machine = [], store.machine
    for group in dict.fromkeys(row.group for row in rows):
        body = [
            format_cells(row, store.get_timings(row), machine["rate"])
            for row in rows
            if row.group == group and store.get_timings(row)
        ]
        if body:
            lines += [
                f"### {group.capitalize()}",
                "",
                *map(_format_line, [_COLUMNS, ["---"] * len(_COLUMNS), *body]),
                "",
            ]
    return "\n".join(
        [
            *lines,
            f"{machine['conditions']}. The limit is the time of our counted matrix products at "
            f"{machine['rate'] / 1e9:,.0f} GFLOP/s, the best rate of a large float32 product here "
            f"(`torch.mm` reaches {machine['mm'] / 1e9:,.0f}).",
        ]
    )


def format_cells(row, timings, rate):
    results = {
        label: _aggregate_rounds(row, [Timing(**timing) for timing in rounds]) for label, rounds in timings.items()
    }
    zoo_timing = results.pop(ZOO)
    label = min(results, key=lambda label: results[label].seconds, default="")
    peer = results.get(label)
    notes = [zoo_timing.note, *([f"peer: {peer.note}"] if peer and peer.note else [])]
    notes += [f"{other} {format_seconds(timing.seconds)}" for other, timing in results.items() if other != label]
    bound_prefix = "over " * bool(peer and peer.cut_off)
    return [
        row.description,
        format_seconds(zoo_timing.seconds),
        label,
        bound_prefix + format_seconds(peer.seconds) if peer else "",
        f"**{bound_prefix}{peer.seconds / zoo_timing.seconds:.{2 if peer.seconds < 3 * zoo_timing.seconds else 1}f}×**"
        if peer
        else "",
        _format_verdict(row, zoo_timing, peer),
        format_seconds(zoo_timing.flop / rate) if zoo_timing.flop else "",
        "; ".join(filter(None, notes)),
    ]


def _aggregate_rounds(row, rounds):
    notes = " / ".join(dict.fromkeys(timing.note for timing in rounds))
    flags = (any(getattr(timing, name) for timing in rounds) for name in ("cut_off", "flawed"))
    return Timing(row.average([timing.seconds for timing in rounds]), notes, rounds[0].flop, *flags)


def _format_verdict(row, zoo_timing, peer):
    if row.target is None and row.max_seconds is None:
        return ""
    target_text = f"{row.target:g}×" if row.target else f"{'+' * bool(row.peers)}{row.max_seconds:g} s"
    if row.peers and not peer:
        return f"{target_text}, no peer"
    peer_seconds = peer.seconds if peer else 0
    is_fast_enough = zoo_timing.seconds <= (peer_seconds / row.target if row.target else peer_seconds + row.max_seconds)
    return f"{target_text}, {'met' if is_fast_enough and not zoo_timing.flawed else '**missed**'}"


def format_seconds(seconds):
    value, unit = (seconds, "s") if seconds >= 0.9995 else (1000 * seconds, "ms")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def _format_line(parts):
    return f"| {' | '.join(parts)} |"
