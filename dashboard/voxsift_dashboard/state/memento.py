"""What a browser tab keeps, so that reloading the page brings its work back."""

import hashlib
import os

import msgspec

import voxsift as vs
from voxsift_dashboard.state.sources import Served, Source, Upload
from voxsift_dashboard.state.work import Work


class Memento(msgspec.Struct, frozen=True):
    server: str
    """A checksum of the served path: the next server on this port may be on other files."""
    sample: str | None
    served: str | None
    upload: str | None
    digest: str
    """That of the scan as it was opened."""
    recipe_json: str

    @classmethod
    def of(cls, work: Work, served: Served) -> "Memento":
        source, recipe = work.source, work.recipe.to_json()
        token = source.upload.token if source.upload else None
        # A file's name need not be valid Unicode, and JSON must be.
        path = None if source.served is None else os.fsencode(source.served).decode("latin-1")
        return cls(_checksum(served), source.sample, path, token, work.original.digest, recipe)

    @classmethod
    def read(cls, text: str, served: Served) -> "Memento | None":
        """None unless it names a scan, and was kept for a server on the same files."""
        try:
            kept = msgspec.json.decode(text, type=cls)
        except (msgspec.DecodeError, TypeError):
            return None
        names_a_scan = kept.sample or kept.upload or kept.served is not None
        return kept if names_a_scan and kept.server == _checksum(served) else None

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def recipe(self) -> vs.Recipe:
        return vs.Recipe.from_json(self.recipe_json)

    @property
    def source(self) -> Source | None:
        """None if it was an upload that has expired."""
        upload = Upload.find(self.upload) if self.upload else None
        if self.upload and not upload:
            return None
        path = self.served and os.fsdecode(self.served.encode("latin-1", "replace"))
        return Source(self.sample, path, upload, reading=self.recipe.reading)


def _checksum(served: Served) -> str:
    return hashlib.sha256(os.fsencode(served.path or "")).hexdigest()[:16]
