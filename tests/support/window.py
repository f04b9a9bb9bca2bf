import os
import select
import time

import pexpect
import psutil

from workbench.core.terminal.emulation.emulator import emulator_class


class Window:
    """A program on a real PTY, seen through a terminal emulator."""

    def __init__(self, argv, cwd, size=(120, 40), env=None):
        self.terminal = emulator_class()(*size, self.send)
        self.output = bytearray()
        env = (
            os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"} | (env or {})
        )
        env = {name: value for name, value in env.items() if name not in ("TMUX", "COLUMNS", "LINES")}
        self.started = time.perf_counter()
        self.child = pexpect.spawn(argv[0], list(argv[1:]), cwd=str(cwd), env=env, dimensions=size[::-1])
        self.process = psutil.Process(self.child.pid)

    @property
    def text(self):
        return self.terminal.screen_text()

    def send(self, keys):
        os.write(self.child.child_fd, keys if isinstance(keys, bytes) else keys.encode())

    def read(self, seconds):
        """Whether anything came."""
        if not select.select([self.child.child_fd], [], [], seconds)[0]:
            return False
        try:
            data = os.read(self.child.child_fd, 1 << 20)
        except OSError:
            time.sleep(min(seconds, 0.01))
            return False
        self.output += data
        del self.output[:-1_000_000]
        self.terminal.feed(data)
        return True

    def until(self, condition, timeout=40):
        """The time at which the condition first held."""
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, f"the condition never held:\n{self.text}"
            self.read(0.01)
        return time.perf_counter()

    def sees(self, *texts, timeout=40):
        return self.until(lambda: all(text in self.text for text in texts), timeout)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.read(left)

    def exit_code(self):
        self.until(lambda: not self.child.isalive())
        while self.read(0):
            pass
        return self.child.exitstatus

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.child.isalive():
            family = [self.process, *self.process.children(recursive=True)]
            self.process.terminate()
            deadline = time.monotonic() + 8
            while self.child.isalive() and time.monotonic() < deadline and not self.child.closed:
                self.read(0.01)
            for process in family:
                try:
                    process.kill()
                except psutil.Error:
                    continue
        self.child.close(force=True)
