"""Choosing a scan: a sample, an upload, or a file of the served folder."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import panel_material_ui as pmui

import voxsift as vs
from voxsift_dashboard.components.panels import Items, Picker, Text
from voxsift_dashboard.state.sources import MAX_UPLOAD, UPLOAD_GRACE, Source, Upload
from voxsift_dashboard.state.state import State
from voxsift_dashboard.views.view import View, column, dialog, heading, row

_LISTED = 500


def upload_picker(state: State, done: Callable[[Upload], object], limit: int, **options: Any) -> Picker:
    picker, upload = Picker(**options), None

    def hear(event: Any) -> None:
        nonlocal upload
        message = event.data
        try:
            if "begin" in message:
                if message["begin"] > limit:
                    raise vs.InputError(
                        f"That is {message['begin'] / 2**20:,.0f} MB, and the limit is {limit >> 20} MB."
                    )
                upload = Upload()
            elif upload is None or "unreadable" in message:
                raise vs.InputError("The browser could not read that. Choose files, not a folder.")
            elif "chunk" in message:
                upload.append(message["index"], message["name"], bytes(message["chunk"]))
            else:
                finished, upload = upload, None
                done(finished)
        except vs.InputError as error:
            upload, state.error = None, str(error)
        picker.acknowledge(upload is not None)

    picker.on_msg(hear)
    return picker


class Opening(View):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        samples = [
            {"key": name, "label": name.capitalize(), "detail": text, "icon": "stack"}
            for name, text in vs.SAMPLES.items()
        ]
        samples += [
            {
                "key": name,
                "label": entry.description,
                "detail": f"Download. {entry.credit}",
                "icon": "download",
            }
            for name, entry in vs.DOWNLOADS.items()
        ]
        sample_list = Items(items=samples)
        sample_list.on_msg(lambda event: self._open(Source(sample=event.data)))
        picker = upload_picker(
            state,
            lambda upload: self._open(Source(upload=upload)),
            MAX_UPLOAD,
            label="Drop a file or all the files of a DICOM series here, or click to choose",
            multiple=True,
            css_classes=["vs-upload"],
        )
        self._raw = pmui.TextInput(
            label="Headerless file: size and type",
            placeholder="256 256 128 uint8",
            description="Only for a .raw file whose name does not give them. In the order x, y, z.",
            size="small",
            margin=(10, 0, 0, 0),
            sizing_mode="stretch_width",
        )
        self._files = Items(empty="To browse the server's files, start the dashboard with a folder.")
        self._files.on_msg(lambda event: self._browse(*event.data))
        self._answers, self._asked = Items(), Text(kind="heading", margin=(0, 0, 6, 0))
        self._answers.on_msg(lambda event: self._answer(*event.data))
        self._question = column(self._asked, self._answers, visible=False)
        kept = f"Up to {MAX_UPLOAD >> 20} MB, deleted {UPLOAD_GRACE / 60:.3g} minutes after this tab closes."
        self.layout = dialog(
            "Open a scan",
            self._question,
            row(
                column(
                    heading("Upload"),
                    picker,
                    Text(value=kept, margin=(4, 0)),
                    self._raw,
                    heading("On the server"),
                    self._files,
                ),
                column(heading("Samples"), sample_list),
                gap=28,
            ),
            width="md",
        )
        state.param.watch(lambda _: self._ask(), "question")
        self._ask()

    def offer(self) -> None:
        self.layout.open = True
        if self.state.served.folder:
            self._browse("list", "")
        elif self.state.served.path:
            self._files.items = [{"key": ["open", ""], "label": self.state.served.path.name, "icon": "file"}]

    def _open(self, source: Source) -> None:
        if not source.sample and (text := self._raw.value.strip()):
            kind = re.search(r"u?int\d+|float\d+", text)
            sizes = re.findall(r"\d+", text.replace(kind[0], "") if kind else text)
            source = replace(
                source,
                reading=source.reading | {"shape": [*map(int, sizes[::-1])], "dtype": kind and kind[0]},
            )
        self.layout.open, self._raw.value = False, ""
        self.state.open(source)

    def _browse(self, action: str, relative: str) -> None:
        if action == "open":
            self._open(Source(served=relative))
            return
        here = PurePosixPath(relative)

        def entries() -> list[dict[str, Any]]:
            paths = self.state.served.listing(relative)
            items = [{"key": ["list", str(here.parent)], "label": "Up", "icon": "up"}] if here.name else []
            items.append(
                {
                    "key": ["open", relative],
                    "label": "Open this folder as one scan",
                    "detail": here.name,
                    "icon": "stack",
                }
            )
            for path in paths[:_LISTED]:
                action, icon = ("list", "folder") if path.is_dir() else ("open", "file")
                items.append({"key": [action, str(here / path.name)], "label": path.name, "icon": icon})
            return items

        self.state.later(self.name, entries, lambda items: setattr(self._files, "items", items))

    def _ask(self) -> None:
        question = self.state.question
        self._question.visible, self._answers.items = question is not None, []
        if question:
            keyword, labels = next(iter(question[1].items()))
            self._asked.value = f"This holds several images. Choose the {keyword}"
            self._answers.items = [
                {"key": [keyword, index], "label": label, "icon": "stack"}
                for index, label in enumerate(labels)
            ]
            self.offer()

    def _answer(self, keyword: str, index: int) -> None:
        if self.state.question and keyword in self.state.question[1]:
            source = self.state.question[0]
            self._open(replace(source, reading=source.reading | {keyword: index}))
