"""Errors and warnings as part of a kernel, so that both forms of FMU check and word them alike."""

from driveline_fmu.compiler.model import Symbols, Values
from driveline_fmu.compiler.program import NOTICE_VALUES, Message
from driveline_fmu.modelling.component import Notice
from driveline_fmu.physics.ops import Scalar, where


class Notices:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.messages: list[Message] = []

    def first_of(self, notices: list[Notice]) -> Values:
        """The notice slots, set to the first error that applies, or else to the first warning not yet given."""
        number, *values = self._first(sorted(notices, key=lambda notice: not notice.is_error))
        return {"notice": number} | {f"notice.value{n}": where(number, value, 0) for n, value in enumerate(values)}

    def _first(self, notices: list[Notice]) -> list[Scalar]:
        # By halves, since a chain would nest deeper than Python allows.
        if len(notices) > 1:
            earlier, later = self._first(notices[: len(notices) // 2]), self._first(notices[len(notices) // 2 :])
            return [where(earlier[0], *pair) for pair in zip(earlier, later, strict=True)]
        if not notices:
            return [0] * (1 + NOTICE_VALUES)
        notice, index = notices[0], self._index(notices[0])
        when = notice.when if notice.is_error else where(self.symbols[self.messages[index].given], 0, notice.when)
        return [where(when, index + 1, 0), *notice.values, *[0] * (NOTICE_VALUES - len(notice.values))]

    def _index(self, notice: Notice) -> int:
        texts = [message.text for message in self.messages]
        if notice.text not in texts:
            self.messages.append(
                Message(notice.is_error, notice.text, "" if notice.is_error else f"given.{len(texts)}")
            )
        return texts.index(notice.text) if notice.text in texts else len(texts)
