"""A throwaway PostgreSQL server, reached through a socket in its own folder."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path


def binaries():
    """The folder of initdb and postgres, or None."""
    on_path = shutil.which("initdb")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    return Path(on_path).resolve().parent if on_path else debian[-1].parent if debian else None


class Server:
    def __init__(self, folder):
        self.folder = folder

    def url(self, database):
        return f"postgresql://importer@/{database}?host={self.folder}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def create(self, template="template0"):
        """A new database's name."""
        name = f"t{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name

    def drop(self, name):
        self.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def running(*, durable=False):
    """Tests skip the disk syncs; benchmarks ask for a `durable` server, with PostgreSQL's defaults."""
    import psycopg

    folder = tempfile.mkdtemp(prefix="pg")
    as_user = {"cwd": folder}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root
        nobody = pwd.getpwnam("nobody")
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        as_user |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    data = f"{folder}/data"
    initdb = [binaries() / "initdb", "-D", data, "-U", "importer", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]
    subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **as_user)
    command = [binaries() / "postgres", "-D", data, "-k", folder, "-h", "", *([] if durable else ["-F"])]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **as_user)
    try:
        server = Server(folder)
        while True:
            try:
                server.execute("SELECT 1")
                break
            except psycopg.OperationalError:
                if process.poll() is not None:
                    raise
                time.sleep(0.05)
        yield server
    finally:
        process.send_signal(signal.SIGQUIT)
        process.wait()
        shutil.rmtree(folder)
