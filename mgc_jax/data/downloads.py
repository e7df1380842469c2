"""Public corpus files, by pinned commit and checksum."""

import os
from pathlib import Path

from mgc_jax.errors import UserError
from mgc_jax.files import get_cache_directory

REPOSITORIES = {
    "paper": "https://raw.githubusercontent.com/myxp-lyp/"
    "Discourse-Features-Enhance-Detection-of-Document-Level-Machine-Generated-Content/"
    "dc04a93c2163cfb7896e05ea16ec6790ba72042c",
    "gum": "https://raw.githubusercontent.com/amir-zeldes/gum/"
    "72ce5ac14978a324c2fd18d49484e65292cbe316",
    "l2r": "https://raw.githubusercontent.com/ranhli/l2r_data/"
    "2e0f258faa442b26ff3d28aeddcb13323b6496e3",
    "imbd": "https://raw.githubusercontent.com/Jiaqi-Chen-00/ImBD/"
    "ef0ad54b84989c7a5ef7d119dd40d93ce0675db4",
    "biscope": "https://raw.githubusercontent.com/MarkGHX/BiScope/"
    "9e4057d8be54363a5c8f368882a646e96aaf70fa",
}
CHECKSUMS = dict(
    line.split() for line in Path(__file__).with_name("registry.txt").read_text().splitlines()
)


def fetch_file(name: str) -> Path:
    """Returns `<source>/<upstream path>` in MGC_DATA_DIR if set, or else downloads it once."""
    import pooch

    if data_directory := os.environ.get("MGC_DATA_DIR"):
        path = Path(data_directory).expanduser() / name
        if not path.is_file():
            raise UserError(
                f"{path} is missing. Put the file there, or unset MGC_DATA_DIR to download it."
            )
        if pooch.file_hash(str(path)) != CHECKSUMS[name]:
            raise UserError(
                f"{path} has the wrong checksum. Replace it with the published file, or use "
                "configs/custom.py for data of your own."
            )
        return path

    source, upstream = name.split("/", 1)
    url, path = f"{REPOSITORIES[source]}/{upstream}", get_cache_directory("corpora") / name
    hint = f"Try again, or save the file as DIR/{name} and set MGC_DATA_DIR=DIR."
    path.parent.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, CHECKSUMS[name], path.name, path.parent))
    except OSError as error:
        raise UserError(f"Could not download {url} ({type(error).__name__}). {hint}") from None
    except ValueError:
        raise UserError(f"The download of {url} has the wrong checksum. {hint}") from None
