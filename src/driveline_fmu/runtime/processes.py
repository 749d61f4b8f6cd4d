"""Child processes in which FMUs may crash or hang. Parent and child exchange pickles.

The pools of multiprocessing, pebble and loky limit a whole task's time, where a simulation may take as long as it keeps
advancing. The first two would also import the caller's script again.
"""

import contextlib
import faulthandler
import gc
import os
import pickle
import pkgutil
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from driveline_fmu.runtime.fork import Fork

START_SECONDS = 120.0
_BEAT, _BEAT_SECONDS = "beat", 0.05
_PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Hung(Exception):
    pass


class Ended(Exception):
    """The process has gone. The text says how, in a sentence."""

    def __init__(self, code: int, last_line: str) -> None:
        cause = (signal.strsignal(-code) or f"signal {-code}") if code < 0 else f"it exited with code {code}"
        super().__init__(f"{cause}. Its last words: {last_line}" if last_line else f"{cause}.")
        self.code = code


class Child:
    """Runs `main`, given as MODULE:FUNCTION, with a function that waits for the next message and a temporary folder.

    It works in that folder if `moves`, or else it may be a `Fork`. It first loads any modules in `imports`.
    """

    def __init__(self, main: str, *, moves: bool = False, forks: bool = False, imports: Sequence[str] = ()) -> None:
        self._folder = folder = Path(tempfile.mkdtemp(prefix="driveline_"))
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives as long as the process
        self._process: Fork | subprocess.Popen[bytes]
        env = _ONE_THREAD | dict(os.environ) | {"TMPDIR": str(folder)}
        if forks:
            self._process = Fork(lambda: serve(str(folder)), self._log, env)
        else:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, str(folder), *(str(Path(entry).absolute()) for entry in sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                cwd=folder if moves else None,
                env=env,
                start_new_session=True,
            )
        self._is_heard, self._has_spoken, self._needs_killing = False, False, True
        self.send([main, *imports])

    @cached_property
    def _messages(self) -> queue.SimpleQueue[Any]:
        """Not before they are wanted, so that there is no second thread at a further fork."""
        self._is_heard, messages = True, queue.SimpleQueue[Any]()
        threading.Thread(target=self._listen, args=[messages], daemon=True).start()
        return messages

    def send(self, message: Any) -> None:
        assert self._process.stdin
        if self._has_spoken:  # last words are to be about this message
            self._log.truncate(self._log.seek(0))
        with contextlib.suppress(OSError, ValueError):  # `receive` reports a process that has ended
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def receive(self, timeout: float) -> Any:
        """The next message. Each sign of life starts the `timeout` anew."""
        while True:
            wait = timeout + _BEAT_SECONDS + START_SECONDS * (not self._has_spoken)
            try:
                message = self._messages.get(timeout=min(wait, threading.TIMEOUT_MAX))
            except queue.Empty:
                raise Hung from None
            self._has_spoken = True
            if message is Ended:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(min(timeout, 10))
                self.kill()
                self._log.seek(max(self._log.seek(0, os.SEEK_END) - 300, 0))
                last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise Ended(self._process.wait(), last_line)
            if not (isinstance(message, str) and message == _BEAT):
                return message

    def kill(self) -> None:
        """Along with any process that an FMU started."""
        if self._needs_killing:  # only once, since its number may become another's
            self._needs_killing = False
            if sys.platform != "win32":
                with contextlib.suppress(OSError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
            self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def close(self) -> None:
        self.kill()
        for file in filter(None, (self._process.stdin, self._log, None if self._is_heard else self._process.stdout)):
            with contextlib.suppress(OSError):
                file.close()

    def _listen(self, messages: queue.SimpleQueue[Any]) -> None:
        assert self._process.stdout
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError), self._process.stdout as pipe:
            while True:
                messages.put(pickle.load(pipe))
        messages.put(Ended)


# What follows runs in the child.
_to_parent: IO[bytes]
_last_told = 0.0


def tell(message: Any = _BEAT) -> None:
    global _last_told
    with contextlib.suppress(OSError):  # the listener deals with a parent that has gone
        _to_parent.write(pickle.dumps(message))
        _to_parent.flush()
    _last_told = time.monotonic()


def beat() -> None:
    """Show now and then that the work still advances."""
    if time.monotonic() - _last_told > _BEAT_SECONDS:
        tell()


def serve(temporary: str) -> None:
    global _to_parent
    folder, messages = Path(temporary), queue.SimpleQueue[Any]()
    # The pipes move aside, since an FMU may print.
    from_parent, _to_parent = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.disable()
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def listen() -> None:
        """Ends the process when the parent has gone, even if an FMU hangs."""
        try:
            gc.disable()  # what the imports make stays for good
            main, *_ = map(pkgutil.resolve_name, pickle.load(from_parent))
            gc.freeze()
            gc.set_threshold(10_000)
            gc.enable()
            messages.put(main)
            while True:
                messages.put(pickle.load(from_parent))
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    messages.get()(messages.get, folder)
