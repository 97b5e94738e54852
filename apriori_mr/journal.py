"""The record of a run's finished passes, which outlives a crash so that `--resume` can carry on."""

import fcntl
import hashlib
import json
import os
import secrets
import shutil
from pathlib import Path
from typing import Any

from kavosh import files, machine
from kavosh.errors import OptionError
from kavosh.mapreduce.runner import Runner
from kavosh.options import ALGORITHMS, ITEMSETS, MINING, READING, RULES, flag_of


class Journal:
    """There is one for each algorithm, runner, working folder and input name."""

    def __init__(self, runner: Runner) -> None:
        options, staged, self.runner = runner.options, runner.staged, runner
        subject = [options.algorithm, options.runner, str(Path.cwd()), [each.name for each in staged.input.sources]]
        self.folder = machine.cache_folder() / "passes" / hashlib.sha256(repr(subject).encode()).hexdigest()[:16]
        if not self._lock():
            if options.resume:
                raise OptionError("The run to resume is still going. Stop it first.")
            self.folder = self.folder.with_name(secrets.token_hex(8))
            self._lock()

        settings = {
            flag_of(name): value for name, value in options.given(MINING, ITEMSETS, RULES, READING, ALGORITHMS).items()
        }
        settings |= {"--resume": None, "--nodes": runner.spec.nodes, "the command": runner.spec.command}
        settings = json.loads(json.dumps(settings | {"the input": [staged.entries, staged.stamps]}))
        self.path = self.folder / "journal"
        earlier = json.loads(files.read_checked(self.path) or "null")
        if earlier and options.resume:
            if changed := [
                name for name in settings | earlier["settings"] if settings.get(name) != earlier["settings"].get(name)
            ]:
                os.close(self._held)
                raise OptionError(f"Cannot resume: {', '.join(changed)} changed since the crash. Run without --resume.")
        elif earlier:
            runner.keep_outputs(self.folder, earlier["token"])
            runner.discard()
        self.is_resumed = bool(earlier and options.resume)
        self.state = (
            earlier
            if earlier and options.resume
            else {"settings": settings, "token": secrets.token_hex(6), "passes": {}}
        )
        self._save()
        runner.keep_outputs(self.folder, self.state["token"])

    def _lock(self) -> bool:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._held = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._held)
            return False
        return True

    def _save(self) -> None:
        with files.replacing(self.path) as scratch:
            scratch.write_bytes(files.with_checksum(json.dumps(self.state).encode()))

    def recorded(self, output: str) -> dict[str, Any] | None:
        return self.state["passes"].get(output)

    def record(self, output: str, facts: dict[str, Any]) -> None:
        self.state["passes"][output] = facts
        self._save()

    def close(self, keep: bool) -> None:
        if not keep:
            self.runner.discard()
            shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._held)
