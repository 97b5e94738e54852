"""The record of a run's finished passes, which outlives a crash so that `--resume` can carry on."""

import hashlib
import json
import secrets
import shutil
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from kavosh.common import files, machine
from kavosh.errors import OptionError
from kavosh.options.declaring import flag_of
from kavosh.options.groups import Mining, OfItemsets, OfRules, Reading
from kavosh.runners.cluster import Cluster


class Journal:
    """There is one for each algorithm, runner, working folder and input name."""

    def __init__(self, cluster: Cluster) -> None:
        options, self.cluster = cluster.options, cluster
        resumes = options.algorithm_options.get("resume", False)
        subject = [options.algorithm, options.runner, str(Path.cwd()), cluster.input.source.name]
        if not self._lock(hashlib.sha256(repr(subject).encode()).hexdigest()[:16]):
            if resumes:
                raise OptionError("The run to resume is still going. Stop it first.")
            self._lock(secrets.token_hex(8))
        settings, earlier = settings_of(cluster), json.loads(files.read_checked(self.folder / "journal") or "null")
        self.is_resumed = bool(earlier and resumes)
        if self.is_resumed:
            if changed := [
                name for name in settings | earlier["settings"] if settings.get(name) != earlier["settings"].get(name)
            ]:
                self._held.release()
                raise OptionError(f"Cannot resume: {', '.join(changed)} changed since the crash. Run without --resume.")
        elif earlier:
            cluster.keep_outputs(self.folder, earlier["token"])
            cluster.discard()
        self.state: dict[str, Any] = (
            earlier if self.is_resumed else {"settings": settings, "token": secrets.token_hex(6), "passes": {}}
        )
        self._save()
        cluster.keep_outputs(self.folder, self.state["token"])

    def _lock(self, name: str) -> bool:
        self.folder = machine.cache_folder() / "passes" / name
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._held = FileLock(self.folder / "lock")
        try:
            self._held.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def _save(self) -> None:
        with files.replacing(self.folder / "journal") as scratch:
            scratch.write_bytes(files.with_checksum(json.dumps(self.state).encode()))

    def recorded(self, output: str) -> dict[str, Any] | None:
        return self.state["passes"].get(output)

    def record(self, output: str, facts: dict[str, Any]) -> None:
        self.state["passes"][output] = facts
        self._save()

    def close(self, keep: bool) -> None:
        if not keep:
            self.cluster.discard()
            shutil.rmtree(self.folder, ignore_errors=True)
        self._held.release()


def settings_of(cluster: Cluster) -> dict[str, Any]:
    """All that must stay the same for a run to be resumed, as JSON gives it back."""
    given = cluster.options.given(Mining, OfItemsets, OfRules, Reading) | cluster.options.algorithm_options
    settings = {flag_of(name): value for name, value in given.items() if name != "resume"}
    settings |= {"--nodes": cluster.options.nodes, "the command": cluster.spec.command}
    return json.loads(json.dumps(settings | {"the input": [(split.name, split.stamp) for split in cluster.splits]}))
