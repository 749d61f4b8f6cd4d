"""What a check found."""

import json
from dataclasses import asdict, dataclass
from typing import Literal

Status = Literal["pass", "note", "skip", "warn", "fail"]
Verdict = tuple[Status, str]
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Finding:
    subject: str
    """The file, or a component of the package."""
    test: str
    status: Status
    message: str


@dataclass(frozen=True)
class CheckReport:
    file: str
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return not self.with_status("fail")

    def with_status(self, status: Status) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == status]

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, "passed": self.passed, **asdict(self)}, indent=2)
