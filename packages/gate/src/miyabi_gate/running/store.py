"""The base's results, kept between judgements where no engine or check can reach. They can be lost."""

import hashlib
import json
import tempfile
import time
from pathlib import Path

from pydantic import ValidationError

from miyabi_gate.running.run import Run

FORMAT = 2
_RESULT_SECONDS = 24 * 3600


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps([FORMAT, *parts]).encode()).hexdigest()[:32]


def load_run(folder: Path, key: str) -> Run | None:
    try:
        return None if _expired(folder / key) else Run.model_validate_json((folder / key).read_bytes())
    except (OSError, ValidationError):
        return None


def save_run(folder: Path, key: str, run: Run) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for old in filter(_expired, folder.iterdir()):
        old.unlink(missing_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, delete=False) as draft:
        draft.write(run.model_dump_json())
    Path(draft.name).replace(folder / key)


def _expired(path: Path) -> bool:
    """The machine's tools change under a commit's results."""
    try:
        return time.time() - path.stat().st_mtime > _RESULT_SECONDS
    except FileNotFoundError:
        return True
