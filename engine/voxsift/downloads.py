"""Public volumes from the Open SciVis collection, fetched on request and kept in the user's cache."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from voxsift.errors import InputError
from voxsift.io import load
from voxsift.progress import report
from voxsift.scan import Scan

MIRRORS = (
    "http://klacansky.com/open-scivis-datasets/",
    "http://open-scivis-datasets.sci.utah.edu/open-scivis-datasets/",
)


@dataclass(frozen=True)
class Download:
    """One volume. The collection gives credits and no licence."""

    description: str
    path: str
    spacing: float
    credit: str
    sha512: str


DOWNLOADS = {
    "foot": Download(
        "Scan of a foot",
        "foot/foot_256x256x256_uint8.raw",
        1.0,
        "volvis.org and Philips Research, Hamburg, Germany",
        "56a73bd1f694a09809688f5b0bbf0dfff0ef3e853a34c60c4d51bef02dd96fbf"
        "e5191f47c7762bdf7caab6f9a22f1d0e830652779f87c70cc519f345221edd0e",
    ),
    "aneurism": Download(
        "Head arteries with an aneurysm",
        "aneurism/aneurism_256x256x256_uint8.raw",
        1.0,
        "volvis.org and Philips Research, Hamburg, Germany",
        "31f1232cbf75b0182f172375e46cc57fe013c0edaae292f2358e2477052ca974"
        "faae92efd803a2d229172b851b5ddaa461129872b89bd6ce45d43bfe595eed43",
    ),
    "mrt_angio": Download(
        "MR angiogram of a head",
        "mrt_angio/mrt_angio_416x512x112_uint16.raw",
        0.412,
        "volvis.org and Özlem Gürvit, Institute for Neuroradiology, Frankfurt, Germany",
        "81ee88eabd067b7929a5337d7c709b0b44408394a40318aae917df8b8a72735d"
        "3766105c1580938da6ab1670315f93cbc92bb940ae988e6c72b7157c9018d7c4",
    ),
    "skull": Download(
        "Scan of a skull",
        "skull/skull_256x256x256_uint8.raw",
        1.0,
        "volvis.org and Siemens Medical Solutions, Forchheim, Germany",
        "6b31b8c3c056e4fca2c908c8feffe1ad4872e1201feafe136ed22178d2593f54"
        "9c4a8328b2f6ec7d7855271f28f7a4981ffae8ced9ff21df11652abe7c0766bc",
    ),
    "bonsai": Download(
        "CT of a bonsai tree",
        "bonsai/bonsai_256x256x256_uint8.raw",
        1.0,
        "volvis.org and S. Roettger, VIS, University of Stuttgart",
        "b34156a0ffc80ffaf84d069f3d05a40fdd999a35f05492829a2b0c13403a3147"
        "e73712b1d10c2cc34da66a59540a1632dae6adc96f3ebf3efa5d4d6c10598997",
    ),
    "engine": Download(
        "CT of an engine block",
        "engine/engine_256x256x128_uint8.raw",
        1.0,
        "volvis.org and General Electric",
        "f17228483b1b5edb90146eac90ba979531629a2880d9e7a0493a98290da8af6a"
        "c2cf80f2c567a3d08695dc7dd854916c861dad8856b2d5721501954e913de13f",
    ),
    "mri_ventricles": Download(
        "MR of a head, showing the ventricles",
        "mri_ventricles/mri_ventricles_256x256x124_uint8.raw",
        0.9,
        "volvis.org and Dirk Bartz, VCM, University of Tübingen, Germany",
        "fd522a0c616d3367ec5c8f63efe918825f032882bf2e50c10d4e155c4db6a14d"
        "139a5b6a0e7cedd0cda69aaf1c89d3aad60a984a72b57fc6e2eca48f34ef54e0",
    ),
    "vertebra": Download(
        "Angiogram of a head",
        "vertebra/vertebra_512x512x512_uint16.raw",
        0.1953,
        "volvis.org and Michael Meißner, Viatronix Inc., USA",
        "afe80be8eebbc99501ce4fc0c2ef3c8bee3d641b3a5fe70603c89675237795d8"
        "032933e2b07872fecac198ef43148c3d7531e98deddfb729ba6e64cdcf625f04",
    ),
}


def download(name: str) -> Scan:
    """A volume of `DOWNLOADS`, checked against its checksum. `VOXSIFT_CACHE` moves the cache."""
    entry = DOWNLOADS[name]
    scan = load(_fetch(name, entry), spacing=entry.spacing)
    return replace(scan, name=name, notes=(f"From the Open SciVis collection. Credit: {entry.credit}.",))


def _fetch(name: str, entry: Download) -> str:
    import pooch
    from requests import HTTPError, RequestException

    pooch.get_logger().setLevel("WARNING")
    cache = os.environ.get("VOXSIFT_CACHE") or pooch.os_cache("voxsift")
    causes = []
    for mirror in MIRRORS:
        downloader = pooch.HTTPDownloader(_Bar(f"Downloading {name}"), chunk_size=2**18, timeout=(5, 30))
        try:
            return pooch.retrieve(
                mirror + entry.path,
                f"sha512:{entry.sha512}",
                Path(entry.path).name,
                cache,
                downloader=downloader,
            )
        except HTTPError as error:
            causes.append(f"the server answered {str(error).partition(' for url')[0]}")
        except RequestException:
            causes.append("the server cannot be reached, so this computer may be offline")
        except ValueError:
            causes.append("what arrived does not match its checksum")
        except OSError as error:
            raise InputError(
                f"{name} cannot be kept in {cache}. Set VOXSIFT_CACHE to a writable folder."
            ) from error
    raise InputError(f"{name} could not be downloaded: {causes[0]}. The built-in samples need no network.")


@dataclass
class _Bar:
    """The progress bar that pooch drives."""

    stage: str
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done += size
        report(self.stage, min(self.done / self.total, 1.0) if self.total else 0.0)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
