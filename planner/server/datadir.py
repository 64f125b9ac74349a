"""The data directory, which holds the secret key and, when embedded, the database and the queue."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

KEY_FILE = "secret-key"


def data_dir() -> Path:
    """The directory that STOWPLAN_DATA_DIR names, or the user's own, made if it is new."""
    shared = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    path = Path(os.environ.get("STOWPLAN_DATA_DIR") or shared / "stowplan").expanduser().resolve()
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def secret_key(directory: Path) -> str:
    """The key kept in the directory, made on first use. Processes that start together agree on one."""
    path = directory / KEY_FILE
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=directory) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()


def keep_private(database: Path) -> None:
    """Let only its owner read a SQLite database. SQLite gives the files that it adds the same mode."""
    if database.name == ":memory:":
        return
    if not database.exists():
        database.touch(mode=0o600)
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError, PermissionError):  # only the owner may change a mode
            os.chmod(f"{database}{suffix}", 0o600)
