"""`orders`, from the request to the files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, pi
from pathlib import Path
from typing import Any

import numpy as np

from driveline_fmu.errors import InputError
from driveline_fmu.io.outputs import guarded_outputs
from driveline_fmu.io.results import Floats
from driveline_fmu.studies.orders import tracking
from driveline_fmu.studies.orders.blocks import OVERLAP, Blocks, angle_of, unheld
from driveline_fmu.studies.orders.report import Waterfall, orders_report
from driveline_fmu.studies.sheets import sheet_of, write_sheets
from driveline_fmu.studies.signals import Signals, SignalSource, signals_of
from driveline_fmu.studies.vibration.orders import RPM, order_of

ORDERS = "orders.csv"
_USUAL_TURNS = 8  # in a block, which keeps half orders well apart
_LEAST_TURNS = 2  # in a record
_MOST_BLOCK_LENGTHS = 1000  # in a record
_HIGHEST_SOUGHT, _LEAST_SHOWN, _MOST_ASKED, _MOST_BINS = 400.0, 8.0, 200, 240
_MOST_FOUND = 6
_LEAST_CYCLES = 2  # of an order in a block. With fewer, it cannot be told from the trend
_MOST_SHARE_OFF, _MOST_OFF = 0.015, 0.35  # by which a peak may miss an order that it is taken for
_SMEAR = 0.015  # of the speed, by which it may change within a block
_STEADY = 0.05  # of the top speed, within which a record is shown against time


@dataclass(frozen=True, eq=False)
class Orders:
    title: str
    time: Floats
    """At the middle of each block."""
    speeds: Floats
    """Of the reference there, in rad/s."""
    amplitudes: dict[str, dict[float, Floats]]
    """By signal and order, in SI. NaN where the log's rate cannot show the order."""
    waterfalls: dict[str, Waterfall]
    units: dict[str, str]
    warnings: list[str]


def orders(
    source: SignalSource,
    *,
    signals: str | Sequence[str],
    reference: str,
    orders: Iterable[float | str] = (),
    turns: int | None = None,
    out: str | Path | None = None,
    **as_for_run: Any,
) -> Orders:
    """The amplitude of `signals` at each of the `orders` of the speed `reference`; by default at the strongest.

    `source` is a log, a folder of results, a `Run`'s results, or what `run` takes, with its arguments. A block is so
    many `turns` long. With `out`, orders.csv and report.html are written there.
    """
    asked = sorted(set(map(order_of, orders)))
    if len(asked) > _MOST_ASKED:
        raise InputError(f"--order is given {len(asked)} times, but {_MOST_ASKED} orders are the most.")
    with guarded_outputs() as outputs:
        record = signals_of(source, signals, reference, as_for_run)
        speed = record.values[record.speeds[record.names[0]]]
        angle = angle_of(record.time, unheld(record.time, speed) if record.is_sampled else speed)

        def blocks_for(parted: Sequence[float], *, brief: bool = False) -> Blocks:
            total = _turns_made(angle, reference)
            least = _turns_to_show(asked, total, turns)
            length = _given_turns(turns, total) if turns is not None else _turns(total, parted, brief and _pace(blocks))
            length = max(length, least)
            return Blocks(record.time, speed, angle, length, is_sampled=record.is_sampled)

        blocks: Blocks = blocks_for(asked)
        if speed.min() < 0 < speed.max() and abs(speed.mean()) < 0.5 * speed.std() and _chatters(speed, angle):
            raise InputError(f"--reference {reference} only shakes about standstill, so it has no orders.")
        _check_rate(record, blocks, asked)
        waterfalls = {name: _waterfall(blocks, record.values[name], asked) for name in record.names}
        strong = {name: _strongest(each, blocks.turns) for name, each in waterfalls.items()}
        wanted = {name: asked or sorted(strong[name][:_MOST_FOUND]) for name in record.names}
        record.warnings.extend(f"No order stands out in {name}." for name, each in wanted.items() if not each)
        moved = {name: _moved(record, name, angle, blocks.turns, asked, strong[name]) for name in record.names}
        record.warnings.extend(
            f"{name} has no order {order:g} of {reference}, but one at {peak:g}, which is shown in its place."
            for name, each in moved.items()
            for order, peak in each.items()
        )
        # An order that is not asked for must not leak into one that is.
        others = [n for name, each in strong.items() for n in each if n not in moved[name].values()]
        near = [n for n in others if all(abs(n - m) > 0.5 / blocks.turns for m in asked)]
        searched, blocks = blocks.turns, blocks_for(asked + near, brief=True)
        if blocks.turns < searched:
            waterfalls = {name: _waterfall(blocks, record.values[name], asked) for name in record.names}
        amplitudes = dict[str, dict[float, Floats]]()
        for name, each in wanted.items():
            followed = [moved[name].get(order, order) for order in each]
            sizes = tracking.cuts(blocks, record.values[name], followed) if each else ()
            amplitudes[name] = dict(zip(each, sizes, strict=True))
        waterfalls = {
            name: each.up_to(
                max([_LEAST_SHOWN, *(1.25 * order for order in (*wanted[name], *strong[name][:_MOST_FOUND]))])
            )
            for name, each in waterfalls.items()
        }
        found = Orders(record.title, blocks.time, blocks.speed, amplitudes, waterfalls, record.units, record.warnings)
        if out is not None:
            cuts = {f"{name}.order_{n:g}": cut for name, each in amplitudes.items() for n, cut in each.items()}
            page = orders_report(record, blocks, amplitudes, waterfalls)
            sheet = sheet_of({"speed": blocks.speed, **cuts, "time": blocks.time})
            write_sheets(outputs, Path(out), {ORDERS: sheet}, page)
        return found


def _chatters(speed: Floats, angle: Floats) -> bool:
    """Whether it turns back more than once in a turn, as the noise of a sensor at rest does."""
    return bool(np.count_nonzero(np.diff(np.sign(speed))) > angle[-1] / (2 * pi))


def _turns_made(angle: Floats, reference: str) -> float:
    if (total := float(angle[-1]) / (2 * pi)) < _LEAST_TURNS:
        raise InputError(
            f"--reference {reference} makes only {total:.2g} turns, and orders need {_LEAST_TURNS} at least."
            " Name the speed of a shaft that turns."
        )
    return total


def _turns_to_show(orders: Sequence[float], total: float, given: int | None) -> int:
    if not orders:
        return 1
    least = ceil(_LEAST_CYCLES / min(orders) - 1e-9)
    need = f"--order {min(orders):g} needs blocks of {least} turns, which hold {_LEAST_CYCLES} of its cycles"
    if least > total:
        raise InputError(f"{need}, but the reference makes only {int(total)}. Give a longer record.")
    if given is not None and given < least:
        raise InputError(f"--turns {given}: {need}. Give --turns {least} or more.")
    return least


def _moved(
    record: Signals, name: str, angle: Floats, turns: int, asked: Sequence[float], peaks: Sequence[float]
) -> dict[float, float]:
    """The peak that stands for an order, where the reference reads a little off or the order is a rounded ratio."""
    beside = dict[float, float]()
    for order in asked if peaks else ():
        peak = peaks[int(abs(np.array(peaks) - order).argmin())]
        off = abs(peak - order)
        is_another = not peak % 0.5 or any(abs(peak - other) < off for other in asked)
        if 0.2 / turns < off <= max(min(_MOST_SHARE_OFF * order, _MOST_OFF), 0.5 / turns) and not is_another:
            beside[order] = peak
    if not beside:
        return {}
    # Long blocks tell whether the order itself hides beside the peak.
    length = max(_turns(float(angle[-1]) / (2 * pi), pair, 0.0) for pair in beside.items())
    long = Blocks(record.time, record.values[record.speeds[name]], angle, length, is_sampled=record.is_sampled)
    (spectrum,) = tracking.spectra(long, record.values[name], max(beside) + 1, [0] * len(long.time))
    return {order: peak for order, peak in beside.items() if not tracking.is_present(spectrum, length, order)}


def _given_turns(given: int, total: float) -> int:
    if not (least := ceil(total / _MOST_BLOCK_LENGTHS / 10)) <= given <= total:
        raise InputError(f"--turns {given}: it must be from {least} to the {int(total)} that the reference makes.")
    return given


def _pace(blocks: Blocks) -> float:
    """The share by which the speed usually changes in one turn."""
    changes = abs(np.diff(np.log(blocks.speed)))
    return float(np.median(changes)) * OVERLAP / blocks.turns if len(changes) else 0.0


def _turns(total: float, orders: Sequence[float], run_up_rate: float) -> int:
    """Few enough to follow the speed, if they still part the `orders`. An even number suits half orders."""
    wanted = min(_USUAL_TURNS, max(_SMEAR / run_up_rate // 2 * 2, 1)) if run_up_rate else _USUAL_TURNS
    wanted = max(min(max(wanted, tracking.turns_to_part(orders)), total / 3), total / _MOST_BLOCK_LENGTHS)
    step = 2 if wanted > 1 or any(order % 1 for order in orders) else 1
    return min(step * ceil(wanted / step - 1e-9), 2 * int(total / 2))


def _check_rate(record: Signals, blocks: Blocks, orders: Sequence[float]) -> None:
    for order in orders:
        hidden = blocks.highest_order < order
        if hidden.mean() > 0.5:
            raise InputError(
                f"--order {order:g} is above what the rate of {record.title} can show: at"
                f" {blocks.speed.max() * RPM:.0f} rpm, its {1 / np.median(np.diff(record.time)):.4g} rows a second"
                f" reach order {blocks.highest_order[blocks.speed.argmax()]:.3g}. Record it faster."
            )
        if hidden.any():
            low, high = blocks.speed[hidden].min() * RPM, blocks.speed[hidden].max() * RPM
            record.warnings.append(
                f"Order {order:g} is above what the rate of {record.title} can show from {low:.0f} to {high:.0f} rpm,"
                " and is left blank there."
            )


def _waterfall(blocks: Blocks, values: Floats, asked: Sequence[float]) -> Waterfall:
    shown = np.minimum(blocks.highest_order, blocks.rows / blocks.turns / 2)
    up_to = max([min(float(np.quantile(shown, 0.75)), _HIGHEST_SOUGHT), *(1.25 * order for order in asked)])
    by_speed = bool(np.ptp(blocks.speed) > _STEADY * blocks.speed.max())
    along = blocks.speed if by_speed else blocks.time
    count = min(_MOST_BINS, len(along))
    edges = np.linspace(along.min(), along.max(), count + 1)
    bins = (np.searchsorted(edges, along, "right") - 1).clip(0, count - 1)
    amplitudes = tracking.spectra(blocks, values, up_to, bins.tolist())
    # A bin that a quick run-up has passed between two blocks shows the nearest.
    filled = np.unique(bins)
    nearest = filled[abs(np.subtract.outer(np.arange(count), filled)).argmin(axis=1)]
    return Waterfall(by_speed, edges, np.arange(amplitudes.shape[1]) / blocks.turns, amplitudes[nearest])


def _strongest(waterfall: Waterfall, turns: int) -> list[float]:
    shown = np.isfinite(waterfall.amplitudes)
    mean = np.nan_to_num(waterfall.amplitudes).sum(axis=0) / shown.sum(axis=0).clip(1)
    heights = tracking.standing_out(mean[shown.mean(axis=0) >= 0.5], turns) if mean.any() else {}
    return sorted(heights, key=lambda order: -heights[order])
