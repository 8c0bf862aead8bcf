"""Reading and checking a large file in a child process, while this one applies it."""

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar

import msgspec

from importer.commands.command import Chunk, Reading
from importer.model.assuming import AssumingModel
from importer.readers.fingerprints import DiskIndex
from importer.readers.folder import Folder, JobInput, files_of
from importer.readers.source import Deferred, Source

WORTH_A_PROCESS = 2 * 2**20  # bytes; below it, starting one costs more than it saves
_OUT_OF_MEMORY = 12  # the child's exit code
_idle: ContextVar[list[subprocess.Popen[bytes]]] = ContextVar("idle children")


def chunks_of(source: JobInput, reading: Reading) -> Generator[Chunk, None, None]:
    """Close the generator to end the child."""
    if isinstance(source, Folder):
        return _of_folder(source, reading)
    return _of_file(source, reading)


def _of_folder(folder: Folder, reading: Reading) -> Generator[Chunk, None, None]:
    """The files' chunks as if they were one file's. `Folder.locate` turns the numbers back."""
    for file in folder.files:
        if isinstance(file, Deferred):
            file.before_folder(reading.model)
    folder.starts = []
    start, count, size = 1, 0, 0
    for file in folder.files:
        folder.starts.append(start)
        count_before = count
        with closing(_of_file(file, reading)) as chunks:
            for chunk in chunks:
                for command in chunk.commands:
                    command.number += start
                chunk.unchanged_numbers = [number + start for number in chunk.unchanged_numbers]
                for problem in chunk.problems:
                    problem.command = start + (problem.command or 0)
                    if problem.cause:  # each file has its own
                        problem.cause = f"{start} {problem.cause}"
                chunk.count = count = count_before + chunk.count
                chunk.fraction = (size + chunk.fraction * file.origin.size) / (folder.origin.size or 1)
                yield chunk
        start += count - count_before + 2  # a file that breaks off has a problem with the command after its last
        size += file.origin.size


def _of_file(source: Source, reading: Reading) -> Generator[Chunk, None, None]:
    if isinstance(source, Deferred):
        source = source.ready(reading.model)
    # An assuming model learns from the file, so it has to stay in this process.
    if source.origin.size >= WORTH_A_PROCESS and _can_spawn() and not isinstance(reading.model, AssumingModel):
        yield from _from_child(source, reading)
    else:
        from importer.commands.checker import checked_chunks

        yield from checked_chunks(source, reading)


def _can_spawn() -> bool:
    # A host that embeds Python, such as uWSGI, is its own `sys.executable`.
    return os.name == "posix" and "python" in os.path.basename(sys.executable).lower()  # noqa: PTH119


@contextmanager
def child_started(sources: Iterable[JobInput]) -> Iterator[None]:
    """Start the child that a large file will need now, so that it loads while this process opens the catalog."""
    origins = (file.origin for file in files_of(sources))
    is_needed = _can_spawn() and any(one.size >= WORTH_A_PROCESS and not one.descriptors for one in origins)
    token = _idle.set(idle := [_start([])] if is_needed else [])
    try:
        yield
    finally:
        _idle.reset(token)
        for child in idle:
            _end(child)


def _start(descriptors: list[int]) -> subprocess.Popen[bytes]:
    # Not multiprocessing: forking is unsafe with threads, and spawning would run the caller's script again.
    # If this process is killed, the child's next read or write fails and it ends.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pass_fds=descriptors,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        process_group=0,  # Ctrl-C is for this process to handle
    )


def _end(child: subprocess.Popen[bytes]) -> None:
    with child:  # closes its pipes, and waits
        child.kill()


def _from_child(source: Source, reading: Reading) -> Generator[Chunk, None, None]:
    descriptors = source.origin.descriptors + (
        [reading.known.descriptor] if isinstance(reading.known, DiskIndex) else []
    )
    child = idle.pop() if not descriptors and (idle := _idle.get([])) else _start(descriptors)
    assert child.stdin
    assert child.stdout
    decode = msgspec.msgpack.Decoder(Chunk).decode
    try:
        with suppress(BrokenPipeError), child.stdin:
            pickle.dump((source, reading), child.stdin)
        while size := int.from_bytes(child.stdout.read(8)):
            data = child.stdout.read(size)
            if len(data) < size:
                break
            yield decode(data)
        # Only a clean exit says that the whole file was read.
        if child.wait() == _OUT_OF_MEMORY:
            raise MemoryError
        if child.returncode:
            raise ChildProcessError(f"the process that read {source.origin.name} ended with status {child.returncode}")
    finally:
        _end(child)


def _serve() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.set_threshold(100_000)
    from importer.commands.checker import checked_chunks

    try:
        source, reading = pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):
        sys.exit(1)  # the parent is gone
    for chunk in checked_chunks(source, reading):
        data = msgspec.msgpack.encode(chunk)
        sys.stdout.buffer.write(len(data).to_bytes(8) + data)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        _serve()
    except MemoryError:
        sys.exit(_OUT_OF_MEMORY)
