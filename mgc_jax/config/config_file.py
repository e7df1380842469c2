"""Locates and executes config files."""

import re
import runpy
from pathlib import Path
from typing import Any, NamedTuple

from mgc_jax.config.validation import ConfigValues
from mgc_jax.errors import UserError

_VARIANT_SUFFIX = re.compile(r":([\w,]*)\Z")


class ConfigFile(NamedTuple):
    path: Path
    variant: str  # "", "method" or "method,preset"

    def read_values(self) -> ConfigValues:
        """Executes the file and returns the result of its `get_config`."""
        try:
            get_config = self.execute()["get_config"]
            return dict((get_config(self.variant) if self.variant else get_config()).to_dict())
        except UserError:
            raise
        except Exception as error:  # the file is the user's own code
            raise UserError(
                f"{self.path} failed with {error!r}. It must define get_config(variant), as "
                f"{_list_bundled_configs()['custom']} does."
            ) from None

    def execute(self) -> dict[str, Any]:
        """Executes the file, which registers any method that it defines. Returns its globals."""
        try:
            return runpy.run_path(str(self.path))
        except UserError:
            raise
        except Exception as error:  # the file is the user's own code
            raise UserError(f"{self.path} failed with {error!r}.") from None


def find_config_file(reference: str) -> ConfigFile:
    """Resolves `FILE[:VARIANT]`, where FILE is a path or the name of a bundled config."""
    suffix = _VARIANT_SUFFIX.search(reference)
    name, variant = (reference[: suffix.start()], suffix[1]) if suffix else (reference, "")
    bundled = _list_bundled_configs()
    path = Path(name) if Path(name).is_file() else bundled.get(name)
    if path is None:
        raise UserError(f"There is no config {name}. Give a file, or one of {', '.join(bundled)}.")
    return ConfigFile(path, variant)


def _list_bundled_configs() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    directory = package / "configs"  # in a wheel; a checkout has it beside the package
    if not directory.is_dir():
        directory = package.parent / "configs"
    return {path.stem: path for path in sorted(directory.glob("[!_]*.py"))}
