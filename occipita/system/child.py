"""A spawned process, and a pipe to it on which the parent never waits."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from occipita.core.errors import UserError
from occipita.system.pipe import PipeEnd

BACKLOG = 1000  # messages kept for a child that is not reading; the oldest go first
GOODBYE = None
PATIENCE_S = 3.0  # for a child to end by itself
# Ctrl-C and a closed terminal reach every process, but the parent decides how a child ends.
TERMINAL_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGHUP")]
CONSOLE_CLOSE_S = 4.5  # Windows ends a process five seconds after its console is closed

_child_pids: set[int | None] = set()


class ParentGone(Exception):
    """The parent has closed the pipe, or died."""


class Child:
    """Runs `target(connection, *args)`, which should call `receive_from_parent` regularly.

    It is ended soon after its parent. An `independent` one is not: it must notice that and end
    by itself, may start children, and loses no message. For `on_message`, see `PipeEnd`.
    """

    def __init__(
        self,
        target: Callable[..., None],
        *args: object,
        on_message: Callable[[Any], None] | None = None,
        independent: bool = False,
    ) -> None:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        self._process = context.Process(
            target=_run,
            args=(independent, target, theirs, *args),
            name=target.__name__,
            daemon=not independent,
        )
        _start_ignoring_terminal(self._process)
        theirs.close()
        self.pid = self._process.pid
        _child_pids.add(self.pid)
        self._pipe = PipeEnd(ours, on_message, None if independent else BACKLOG)

    @property
    def alive(self) -> bool:
        """True until the child has ended and its last message has been read."""
        return self._pipe.connected

    def send(self, message: object) -> None:
        """Queue a message, and return at once."""
        self._pipe.send(message)

    def offer(self, message: object) -> None:
        """Queue a message that may be dropped, unless the child has fallen behind."""
        self._pipe.offer(message)

    def receive(self, timeout_s: float = 0.0) -> list[Any]:
        """The messages that have come, waiting up to `timeout_s` for the first."""
        return self._pipe.receive(timeout_s)

    def kill(self) -> None:
        """End the process at once, without waiting for it."""
        self._process.kill()

    def join(self) -> None:
        """Wait for the process to end, and release its pipe."""
        self._process.join()
        _child_pids.discard(self.pid)
        self._pipe.close()

    def close(self, patience_s: float = PATIENCE_S) -> None:
        """Ask the child to end, and kill it if it has not within `patience_s`."""
        if patience_s:
            self.send(GOODBYE)
            self._process.join(patience_s)
        self.kill()
        self.join()


def _start_ignoring_terminal(process: BaseProcess) -> None:
    """Start a process that ignores the terminal's signals as it imports, if that is inherited."""
    previous = _ignore_terminal() if threading.current_thread() is threading.main_thread() else {}
    try:
        process.start()
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)


def _ignore_terminal() -> dict[signal.Signals, Any]:
    """Gives the handlers that it replaces."""
    return {number: signal.signal(number, signal.SIG_IGN) for number in TERMINAL_SIGNALS}


def on_console_close(clean_up: Callable[[], object]) -> None:
    """On Windows, call `clean_up` if the console is closed, and give this process time to end.

    That is no signal there, and cannot be ignored: the process ends once its handler returns.
    """
    if sys.platform != "win32":
        return
    import win32api
    import win32con

    def handle(event: int) -> bool:
        if event in (win32con.CTRL_C_EVENT, win32con.CTRL_BREAK_EVENT):
            return False
        clean_up()
        time.sleep(CONSOLE_CLOSE_S)
        return True

    win32api.SetConsoleCtrlHandler(handle, True)


def family_pids() -> set[int]:
    """The process that spawned this one, and this one's `Child`ren."""
    parent = multiprocessing.parent_process()
    return {pid for pid in (parent and parent.pid, *_child_pids.copy()) if pid}


def call_in_child[Result](
    function: Callable[..., Result], *args: object, timeout_s: float = 60
) -> Result:
    """`function(*args)`, or its UserError, from a process of its own that is gone afterwards."""
    with closing(Child(_answer, function, *args)) as child:
        answers = child.receive(timeout_s)
    if not answers:
        raise UserError("A background process ended, or did not answer in time. Try again.")
    if isinstance(answers[0], UserError):
        raise answers[0]
    return answers[0]


def receive_from_parent(connection: Connection) -> list[Any]:
    """The messages that have come. Raises ParentGone, which ends the child quietly."""
    messages = []
    try:
        while connection.poll():
            messages.append(connection.recv())
    except (EOFError, OSError) as error:
        raise ParentGone from error
    if messages and messages[-1] is GOODBYE:
        raise ParentGone
    return messages


def _answer(connection: Connection, function: Callable[..., object], *args: object) -> None:
    try:
        connection.send(function(*args))
    except UserError as error:
        connection.send(error)


def _run(
    independent: bool, target: Callable[..., None], connection: Connection, *args: object
) -> None:
    _ignore_terminal()
    if independent:
        return target(connection, *args)
    threading.Thread(target=_exit_after_parent, daemon=True).start()
    with suppress(ParentGone, ConnectionError):
        target(connection, *args)


def _exit_after_parent() -> None:
    """End even a child that is stuck, say in a driver, and so cannot see the pipe close."""
    if parent := multiprocessing.parent_process():
        parent.join()
        time.sleep(PATIENCE_S)
        os._exit(1)
