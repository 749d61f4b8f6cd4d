"""A copy of this process, which has nothing left to import. It offers as much of a `Popen` as a `Child` needs."""

import os
import signal
import subprocess
import tempfile
import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO


class Fork:
    """Only on Linux, for a process with one thread, and with no files open that a copy could spoil."""

    def __init__(self, main: Callable[[], None], stderr: IO[bytes], env: Mapping[str, str]) -> None:
        (their_input, our_output), (our_input, their_output) = os.pipe(), os.pipe()
        self.returncode: int | None = None
        self.pid = os.fork()
        if not self.pid:
            try:
                os.setsid()
                for standard, file in ((2, stderr.fileno()), (1, their_output), (0, their_input)):
                    os.dup2(file, standard)
                os.closerange(3, max(int(file.name) for file in Path("/proc/self/fd").iterdir()) + 1)
                os.environ.update(env)
                tempfile.tempdir = None
                main()
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
        os.close(their_input)
        os.close(their_output)
        self.stdin, self.stdout = os.fdopen(our_output, "wb"), os.fdopen(our_input, "rb")

    def wait(self, timeout: float | None = None) -> int:
        began = time.monotonic()
        while self.returncode is None:
            try:
                ended, status = os.waitpid(self.pid, 0 if timeout is None else os.WNOHANG)
            except ChildProcessError:  # another thread has waited for it, or the system
                ended, status = self.pid, 0
            if ended:
                self.returncode = self.returncode or os.waitstatus_to_exitcode(status)
            elif time.monotonic() - began > (timeout or 0):
                raise subprocess.TimeoutExpired("worker", timeout or 0)
            else:
                time.sleep(0.005)
        return self.returncode

    def kill(self) -> None:
        if self.returncode is None:
            os.kill(self.pid, signal.SIGKILL)
