"""The real program, in a session and with a temporary folder of its own, so that whatever it leaves behind shows."""

import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

PATIENCE = 120  # seconds, before a test takes a program to hang
# A signal can fall between making a file and unlinking it. `tempfile` writes "blat" to try a folder.
_NO_DATA = (b"", b"blat")


def eventually(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.002)
    return result


class Program:
    def __init__(self, folder, url, *arguments, limits=None, wrapper=lambda temporary: []):
        folder = Path(tempfile.mkdtemp(prefix="program", dir=folder))
        self.temporary, self._stdout, self._stderr = folder / "tmp", folder / "stdout", folder / "stderr"
        self.temporary.mkdir()

        def prepare():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job inherits "ignore"
            for kind, limit in (limits or {}).items():
                resource.setrlimit(kind, (limit, limit))

        command = [*wrapper(self.temporary), sys.executable, "-m", "importer", "-v", "--db", url, *arguments]
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                cwd=self.temporary,
                env=os.environ | {"TMPDIR": str(self.temporary)},
                start_new_session=True,
                preexec_fn=prepare,
            )

    @property
    def stdout(self):
        return self._stdout.read_text(encoding="utf-8")

    @property
    def stderr(self):
        return self._stderr.read_text(encoding="utf-8")

    def await_(self, condition, what):
        eventually(lambda: self.process.poll() is not None or condition(), what)
        result = condition()
        assert result, f"it ended before {what}: {self.stderr}"
        return result

    def await_job(self):
        self.await_(lambda: "job_started" in self.stderr, "the job starts")
        return self

    def kill(self):
        """Only the program itself: its child has to notice."""
        self.process.kill()

    def ctrl_c(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGINT)

    def members(self):
        """The living processes of its session."""
        found = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(FileNotFoundError, ProcessLookupError):
                state, _, _, session, *_ = stat.read_text().rpartition(")")[2].split()
                if int(session) == self.process.pid and state != "Z":
                    found.append(int(stat.parent.name))
        return found

    def finish(self):
        """The exit code, once it has gone without a trace."""
        self.process.stdin.close()
        eventually(lambda: self.process.poll() is not None, "the program ends")
        eventually(lambda: not self.members(), "its children end")
        assert [file for file in self.temporary.iterdir() if file.read_bytes() not in _NO_DATA] == []
        return self.process.returncode

    def assert_succeeds(self):
        assert self.finish() == 0, self.stdout + self.stderr
        return self

    def assert_one_error(self, pattern=""):
        """It ended as it should when the catalog cannot be used: exit code 4 and one line."""
        assert self.finish() == 4, self.stderr
        [line] = [line for line in self.stderr.splitlines() if "[info " not in line]
        assert re.match(f"error: .*({pattern})", line), line
        return line

    def clean_up(self):
        for pid in self.members() if self.process.poll() is None else ():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.stdin.close()
        self.process.wait()
