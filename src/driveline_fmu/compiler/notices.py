"""Errors and warnings as part of a kernel, so that both forms of FMU check and word them alike."""

from driveline_fmu.compiler.program import Message
from driveline_fmu.compiler.trace import Chosen
from driveline_fmu.modelling.component import NOTICE_VALUES
from driveline_fmu.modelling.declaration import Variable
from driveline_fmu.modelling.statements import Notice, Values
from driveline_fmu.symbolic.expression import is_number, symbol
from driveline_fmu.symbolic.ops import Scalar, both, either, where


class Notices:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._numbers: dict[str, int] = {}

    def first_of(self, notices: list[Notice]) -> Values:
        """The notice slots, set to the first error that applies, or else to the first warning not yet given."""
        possible = [notice for notice in notices if not is_number(notice.when, 0)]
        number, *values = self._first(sorted(possible, key=lambda notice: not notice.is_error))
        shown = {f"notice.value{n}": where(number, value, 0) for n, value in enumerate(values)}
        return {"notice": number} | (shown if possible else {})

    def _first(self, notices: list[Notice]) -> list[Scalar]:
        # By halves, since a chain would nest deeper than Python allows.
        if len(notices) > 1:
            earlier, later = self._first(notices[: len(notices) // 2]), self._first(notices[len(notices) // 2 :])
            return [where(earlier[0], *pair) for pair in zip(earlier, later, strict=True)]
        if not notices:
            return [0] * (1 + NOTICE_VALUES)
        notice = notices[0]
        if notice.text not in self._numbers:
            given = "" if notice.is_error else f"given.{len(self.messages)}"
            self.messages.append(Message(notice.is_error, notice.text, given))
            self._numbers[notice.text] = len(self.messages)
        number = self._numbers[notice.text]
        when = notice.when if notice.is_error else where(symbol(self.messages[number - 1].given), 0, notice.when)
        return [where(when, number, 0), *notice.values, *[0] * (NOTICE_VALUES - len(notice.values))]


def out_of_bounds(variable: Variable, value: Scalar, kind: Chosen | None = None, slack: float = 0.0) -> Notice:
    """`kind` is the part's, if it has one."""
    low, high = variable.limits
    broken: Scalar = False
    if variable.above is not None or variable.at_least is not None:
        broken = value < low - slack
    if variable.below is not None or variable.at_most is not None:
        # 90 degrees can come out of a unit conversion one bit too large.
        rounding = 1e-14 if variable.unit == "rad" and variable.at_most is not None else 0
        broken = either(broken, value > high + slack + rounding)
    if variable.nonzero:
        broken = either(broken, value == 0)
    if variable.only and kind is not None:
        broken = both(broken, kind.among(variable.only))
    return Notice(broken, True, variable.complaint, (value,))


def not_built_in(variable: Variable, value: Scalar) -> Notice:
    """For an optional parameter or item that was left out."""
    item = variable.optional_item
    text = f"{variable.name} = {item or '{}'}: this FMU was built without that, for speed."
    text += " Give it in the system file, and export again."
    if item:
        return Notice(Chosen(value, variable.items) == item, True, text)
    return Notice(value != variable.default, True, text, (value,))
