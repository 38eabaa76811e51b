"""Make the nth system call that changes the disk fail, or kill the process just before it."""

import errno
import os
from contextlib import contextmanager
from unittest import mock

NEEDS_SPACE = ("write", "fsync", "open", "mkdir", "link")
CALLS = (*NEEDS_SPACE, "replace", "rename", "unlink", "fchmod", "truncate", "utime")
KILLED = 77


class Fault:
    """`how` is "once", "full" (all that needs space fails from then on) or "kill"."""

    def __init__(self, step, how):
        self.step, self.how, self.calls = step, how, 0

    @property
    def struck(self):
        return self.calls > self.step

    def wrap(self, name):
        real = getattr(os, name)

        def call(*arguments, **options):
            if name == "open" and not arguments[1] & os.O_CREAT:
                return real(*arguments, **options)
            now, self.calls = self.calls, self.calls + 1
            if now == self.step and self.how == "kill":
                os._exit(KILLED)
            stays_full = self.how == "full" and now > self.step and name in NEEDS_SPACE
            if now == self.step or stays_full:
                if name == "write":
                    real(arguments[0], arguments[1][: len(arguments[1]) // 2])
                code = errno.ENOSPC if self.how == "full" else errno.EIO
                raise OSError(code, os.strerror(code))
            return real(*arguments, **options)

        return call


@contextmanager
def failing_at(step, how):
    fault = Fault(step, how)
    with mock.patch.multiple(os, **{name: fault.wrap(name) for name in CALLS}):
        yield fault


def killed_at(step, action):
    """Run `action` in a child that dies at that step. False if it finished before it."""
    if not (child := os.fork()):
        try:
            with failing_at(step, "kill"):
                action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, KILLED)
    return status == KILLED
