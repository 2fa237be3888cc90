"""The dialogs that export results, and that save and load recipes."""

import voxsift as vs
from voxsift_dashboard.components.panels import Browser, Items, Text
from voxsift_dashboard.state.exports import IMAGE_FORMATS, MESH_FORMATS, export, python_code
from voxsift_dashboard.state.sources import Upload
from voxsift_dashboard.state.state import State
from voxsift_dashboard.views.opening import upload_picker
from voxsift_dashboard.views.view import View, button, column, dialog, heading, row, select

_EXPORTS = {
    "objects": ("Table of objects", "Size, position, intensity and shape of each, as CSV"),
    "surface": ("Surface", "The mask as a mesh, in the scan's coordinates"),
    "filtered": ("Filtered image", "The selection's grey values"),
    "mask": ("Mask", "1 inside the selected objects"),
    "labels": ("Label image", "Each object's number"),
    "gallery": ("Gallery", "The cards as one PNG picture"),
    "clusters": ("Every card's image", "One file for each, in a zip"),
}


class Keeping(View):
    def __init__(self, state: State, browser: Browser) -> None:
        super().__init__(state)
        self._browser = browser
        self._images = select(
            "Images as", "All but TIFF and PNG keep the scan's place in space.", IMAGE_FORMATS
        )
        self._meshes = select("Surfaces as", "The mesh's file format.", MESH_FORMATS)
        files = Items(
            items=[
                {"key": key, "label": label, "detail": detail, "icon": "download"}
                for key, (label, detail) in _EXPORTS.items()
            ]
        )
        files.on_msg(lambda event: self._export(event.data))
        hint = Text(
            value="For a PNG of a slice, a plot or the 3D view, point at it and use its save button.",
            margin=(8, 0, 0, 0),
        )
        self.exports = dialog("Export", row(self._images, self._meshes), files, hint)
        self._code = Text(kind="code", css_classes=["vs-python"])
        self.recipes = dialog(
            "Recipe",
            Text(value="A recipe repeats this result, or finds the same clusters in another scan."),
            button(
                "Save the recipe",
                "Download it as a small JSON file.",
                lambda: self._export("recipe"),
                variant="contained",
                align="start",
                margin=(10, 0),
            ),
            upload_picker(
                state,
                self._load,
                2**22,
                label="Drop a recipe here, or click, to apply it to this scan",
                css_classes=["vs-recipe"],
            ),
            heading("The same in Python"),
            self._code,
            button(
                "Copy as Python",
                "Copy this code to the clipboard.",
                lambda: browser.copy(self._code.value),
                align="start",
                margin=(10, 0, 0, 0),
            ),
        )
        self.layout = column(self.exports, self.recipes)
        self.recipes.param.watch(lambda _: self._show_code(), "open")
        self.follow(self._show_code, "work")

    def _show_code(self) -> None:
        if self.recipes.open and self.state.work:
            self._code.value = python_code(self.state.work, self.state.served)

    def _export(self, what: str) -> None:
        suffixes = {"objects": ".csv", "recipe": ".json", "gallery": ".png", "surface": self._meshes.value}
        suffix = suffixes.get(what, self._images.value)
        if what in (*_EXPORTS, "recipe"):
            self.state.later(
                ("export", what),
                lambda: export(self.state.newest(), what, suffix),
                lambda file: self._browser.download(*file),
            )

    def _load(self, upload: Upload) -> None:
        recipe = vs.Recipe.load(upload.path)
        self.recipes.open = False
        self.state.edit("recipe", lambda work: work.following(recipe))
