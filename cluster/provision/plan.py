"""Everything that is decided about a private cluster before it starts."""

import sys
from dataclasses import dataclass
from pathlib import Path

from .configuration import Configuration
from .java import CLEAN_STDOUT_OPTIONS

PACKAGE_PARENT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Plan:
    configuration: Configuration
    java_home: Path
    task_python: Path
    hidden: tuple[Path, ...]  # What simulated workers must not see.

    @property
    def java(self) -> list[str]:
        """The start of a daemon's or a client's command line."""
        return [str(self.java_home / "bin/java"), *self.configuration.java_options, *CLEAN_STDOUT_OPTIONS]

    def environment_of(self, user: str) -> dict[str, str]:
        """The variables that make a command run as one of the cluster's users."""
        realm = self.configuration.realm
        return realm.environment_of(user) if realm else {"HADOOP_USER_NAME": user}

    @property
    def needed_by_workers(self) -> list[Path]:
        """The installations that a real node would have, which stay visible wherever they are."""
        pythons = [python.parents[1] for python in (self.task_python, base_interpreter())]
        native = filter(None, [self.configuration.native_libraries])
        return [self.configuration.distribution.home, *native, self.java_home, *pythons]


def base_interpreter() -> Path:
    """Return the running Python, or the one that its virtualenv was made from."""
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()


def module_command(module: str, *arguments: str) -> list[str]:
    """Return the command that runs one of this package's modules when started in PACKAGE_PARENT."""
    return [str(base_interpreter()), "-E", "-S", "-m", f"{__package__}.{module}", *arguments]
