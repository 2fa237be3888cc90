import itertools

import numpy as np
import panel as pn
import pytest
import pyvista as pv
from PIL import Image
from playwright.sync_api import expect

from browser_rig import pixels, until
from voxsift import Scan
from voxsift_dashboard.components.packing import pack_surfaces, pack_volume
from voxsift_dashboard.components.planes import planes
from voxsift_dashboard.components.scene import SceneCanvas
from voxsift_dashboard.components.slices import SliceCanvas

TOWARDS = dict(zip("RASLPI", [*np.eye(3), *-np.eye(3)], strict=True))
LOAD_FONT = "document.fonts.load('700 12px Roboto', 'L A S')"


@pytest.fixture
def show(page, serve_here):
    """Serves views two in a row, and gives their locators."""

    def serve_views(*views, on=page):
        for view in views:
            view.param.update(sizing_mode="fixed", width=480, height=360)
        serve_here(on, lambda: pn.GridBox(*views, ncols=2))
        expect(on.locator(".vs-view")).to_have_count(len(views))
        return on.locator(".vs-view").all()

    return serve_views


def numbers(view, name):
    return np.array(until(view.page, lambda: view.get_attribute(f"data-{name}")).split(), float)


def spot(view, plane, pixel):
    """Where in the view the middle of a (row, column) is."""
    left, top, width, height = numbers(view, "picture")
    return {
        "x": left + (pixel[1] + 0.5) / plane.shape[1] * width,
        "y": top + (pixel[0] + 0.5) / plane.shape[0] * height,
    }


def drag(view, start, end, button="left"):
    view.hover(position=start)
    box, mouse = view.bounding_box(), view.page.mouse
    mouse.down(button=button)
    mouse.move(box["x"] + end["x"], box["y"] + end["y"], steps=3)
    mouse.up(button=button)


def red(view):
    """The (x, y) of the view's red pixels."""
    picture = pixels(view)
    return np.argwhere(picture[..., 0] > 2 * picture[..., 1:].max(axis=-1) + 50)[:, ::-1]


def in_red(data):
    return lambda tile: tile.cut(data)[..., None] * np.uint8([1, 0, 0])


def settled(view):
    expect(view).to_have_attribute("data-settled", "true")
    return view


def test_planes_are_radiological_for_every_storage_order():
    data = np.arange(24).reshape(2, 3, 4)
    for order, signs in itertools.product(itertools.permutations(range(3)), np.ndindex(2, 2, 2)):
        axes = np.eye(3)[list(order)] * (1 - 2 * np.array(signs))[:, None]
        scan = Scan(data, axes=axes + 0.1 * np.roll(axes, 1, axis=0))
        found = planes(scan)
        assert [(plane.name, "".join(plane.letters)) for plane in found] == [
            ("Axial", "RLAP"),
            ("Coronal", "RLSI"),
            ("Sagittal", "APSI"),
        ]
        for plane in found:
            corner, right, below = scan.position([plane.voxel(at, 1) for at in [(0, 0), (0, 1), (1, 0)]])
            assert (right - corner) @ TOWARDS[plane.letters[1]] == pytest.approx(1)
            assert (below - corner) @ TOWARDS[plane.letters[3]] == pytest.approx(1)
            for pixel in np.ndindex(plane.shape):
                assert plane.cut(data, 1)[pixel] == data[plane.voxel(pixel, 1)]
                assert plane.pixel(plane.voxel(pixel, 1)) == pixel
            box = ((0, 1), (1, 3), (1, 2))
            assert plane.box(plane.rectangle(box), box[plane.axis]) == box


def test_planes_without_orientation_have_plain_names_and_flat_images_have_one():
    image = np.arange(6).reshape(2, 3)
    assert [(plane.name, plane.letters) for plane in planes(Scan(np.zeros((2, 3, 4))))] == [
        (name, ()) for name in ("XY", "XZ", "YZ")
    ]
    (plain,) = planes(Scan(image))
    assert plain.axis is None
    assert np.array_equal(plain.cut(image), image)
    (coronal,) = planes(Scan(image, axes=[TOWARDS["S"], TOWARDS["L"]]))
    assert coronal.name == "Coronal"
    assert np.array_equal(coronal.cut(image), image[::-1])


@pytest.mark.parametrize("tilt", [0, 0.4])
def test_a_packed_volume_keeps_thin_things_in_their_place(tilt):
    data = np.zeros((41, 30, 50), np.uint8)
    data[2, 3, 4] = data[39, 28, 47] = 60
    data[21, 17, 33] = 255
    scan = Scan(data, (2, 1, 1), (5, 6, 7), [[0, np.sin(tilt), np.cos(tilt)], [0, 1, 0], [-1, 0, 0]])
    fields = pack_volume(data, scan.affine, longest_side=25).fields
    voxels = np.frombuffer(fields["voxels"], np.uint8).reshape(fields["dimensions"][::-1])
    index = np.unravel_index(voxels.argmax(), voxels.shape)[::-1]
    directions = np.array(fields["directions"])
    place = fields["origin"] + np.multiply(index, fields["spacing"]) @ directions
    assert voxels.max() > 120
    assert np.allclose(directions @ directions.T, np.eye(3))
    assert np.allclose(place, scan.position((21, 17, 33)), atol=1.6)


def test_a_large_mesh_gets_a_draft_and_nothing_packs_to_nothing():
    fields = pack_surfaces([(pv.Sphere(theta_resolution=400, phi_resolution=400), "#102030")]).fields
    assert 0 < len(fields["draft"]) < len(fields["triangles"]) / 3
    assert fields["colours"][:3] == b"\x10\x20\x30"
    assert not pack_surfaces([(pv.PolyData(), "#ffffff")]).fields
    assert not pack_volume(np.zeros((2, 2, 2), np.uint8), np.eye(4)).fields


def test_slices_show_the_patients_sides_in_true_proportions(show, new_page):
    # A 12 mm cube at the patient's left, front and top, in a scan stored sagittally.
    data = np.zeros((20, 60, 30), np.uint8)
    data[1:5, 45:57, 22:28] = 255
    scan = Scan(data, (3, 1, 2), axes=[TOWARDS[letter] for letter in "RAS"])
    options = {"crosshair": (2, 50, 25), "show_crosshair": False}
    canvases = [SliceCanvas(plane, in_red(data), **options) for plane in planes(scan)]
    views = show(*canvases, on=new_page(device_scale_factor=2))
    for view, index, sides in zip(views, [25, 50, 2], [(1, -1), (1, -1), (-1, -1)], strict=True):
        expect(view).to_have_attribute("data-index", str(index))
        assert view.locator("canvas").get_attribute("width") == "960"
        cube = red(view) / 2
        assert tuple(np.sign(cube.mean(axis=0) - (240, 180))) == sides
        length, unit, _, bar = view.get_attribute("data-scale").split()
        assert unit == "mm"
        assert np.allclose(np.ptp(cube, axis=0), 12 * float(bar) / float(length), atol=2)


def test_gestures_reach_python_in_array_order(show, page):
    data = np.zeros((20, 30, 40), np.uint8)
    plane = planes(Scan(data))[1]
    canvas, clicks = SliceCanvas(plane, in_red(data), window=(0, 100)), []
    canvas.on_click(clicks.append)
    (view,) = show(canvas)

    view.click(position=spot(view, plane, (4, 31)))
    assert until(page, lambda: clicks) == [(15, 15, 31)]
    assert canvas.crosshair == canvas.pointer == (15, 15, 31)
    page.mouse.wheel(0, -100)
    page.keyboard.press("PageUp")
    page.keyboard.press("ArrowUp")
    expect(view).to_have_attribute("data-index", "27")
    assert canvas.crosshair == canvas.pointer == (15, 27, 31)
    view.locator(".vs-slider").fill("3")
    until(page, lambda: canvas.crosshair == (15, 3, 31))

    drag(view, {"x": 200, "y": 200}, {"x": 300, "y": 200}, "right")
    until(page, lambda: np.allclose(canvas.window, 50 + 50 * np.exp(0.5) * np.array([-1, 1])))
    canvas.param.update(tool="region", region=((0, 20), (2, 9), (0, 40)))
    expect(view).to_have_attribute("data-tool", "region")
    drag(view, spot(view, plane, (10, 25)), spot(view, plane, (2, 5)))
    until(page, lambda: canvas.region == ((9, 18), (2, 9), (5, 26)))
    assert len(clicks) == 1

    view.locator(".vs-enlarge").click()
    until(page, lambda: canvas.enlarged and canvas.pointer is None)


def test_python_redraws_and_swaps_scans_and_the_picture_is_saved(show, page):
    data = np.zeros((5, 8, 8), np.uint8)
    canvas = SliceCanvas(planes(Scan(data))[0], in_red(data), crosshair=(4, 7, 7))
    (view,) = show(canvas)
    expect(view).to_have_attribute("data-index", "4")
    assert not len(red(view))
    data[4] = 255
    canvas.refresh()
    until(page, lambda: len(red(view)) > 300**2)

    image = np.full((10, 40), 200, np.uint8)
    canvas.param.update(plane=planes(Scan(image, (0.001, 0.001)))[0], render=lambda tile: tile.cut(image))
    expect(view).to_have_attribute("data-index", "0")
    expect(view.locator(".vs-slider")).to_be_hidden()
    assert numbers(view, "picture")[2] / numbers(view, "picture")[3] == pytest.approx(4)
    assert view.get_attribute("data-scale").startswith("10 µm")
    with page.expect_download() as download:
        view.locator(".vs-save").click()
    assert download.value.suggested_filename == "Image.png"
    assert Image.open(download.value.path()).getpixel((100, 160))[:3] == (200, 200, 200)


def test_a_large_image_zooms_with_its_twin_and_only_what_is_seen_is_sent(show, page):
    image = np.zeros((4096, 4096), np.uint8)
    image[1001, 3001] = 255
    (plane,), sizes = planes(Scan(image)), []

    def render(tile):
        sizes.append(tile.cut(image).size)
        return in_red(image)(tile)

    first, twin, alone = show(*[SliceCanvas(plane, render, group=group) for group in ("a", "a", "")])
    fitted, target = numbers(alone, "picture"), spot(first, plane, (1001, 3001))
    first.hover(position=target)
    for _ in range(14):
        page.mouse.wheel(0, -100)
    until(page, lambda: numbers(twin, "picture")[2] > 30 * fitted[2] and len(red(twin)))
    assert np.allclose(red(twin).mean(axis=0), list(spot(twin, plane, (1001, 3001)).values()), atol=2)
    before = numbers(twin, "picture")
    drag(first, {"x": 200, "y": 200}, {"x": 150, "y": 230})
    until(page, lambda: np.allclose(numbers(twin, "picture") - before, (-50, 30, 0, 0)))
    assert np.array_equal(numbers(alone, "picture"), fitted)
    assert max(sizes) < 1200**2
    twin.dblclick()
    until(page, lambda: np.allclose(numbers(first, "picture"), fitted))


@pytest.fixture
def ball():
    """A tilted, left-handed scan with a ball near its top, and the ball's centre."""
    centre = (24, 14, 28)
    squares = sum(
        (along - middle) ** 2 for along, middle in zip(np.indices((32, 40, 40)), centre, strict=True)
    )
    axes = [[0, 0.28, 0.96], [0, 1, 0], [-1, 0, 0]]
    scan = Scan(np.uint8(squares <= 16) * 255, (1, 1, 1), (100, -50, 20), axes)
    return scan, scan.position(centre)


def test_every_mode_draws_the_ball_in_its_place_and_a_click_finds_it(show, page, ball):
    scan, centre = ball
    scene, hits = SceneCanvas(scan), []
    scene.on_click(hits.append)
    (view,) = show(scene)
    page.evaluate(LOAD_FONT)  # or the compass's letters may change between two pictures
    scene.crosshair = centre
    x, y = numbers(view, "marker")
    assert y < 180
    scene.crosshair = None
    empty = until(page, lambda: (now := pixels(view))[int(y), int(x) + 8].max() < 60 and [now])[0]

    def drawn():
        return np.argwhere((pixels(settled(view)) - empty).max(axis=-1) > 12)[:, ::-1]

    for draw in [
        lambda: scene.show_surfaces([(pv.Sphere(radius=4, center=centre), "#ff0000")]),
        lambda: scene.show_volume(scan.data),
        lambda: scene.show_volume(scan.data, scan.affine, "mip"),
        lambda: scene.show_ghost(scan.data),
    ]:
        draw()
        until(page, lambda: len(drawn()) > 500)
        assert np.allclose(drawn().mean(axis=0), (x, y), atol=3)
        view.click(position={"x": 20, "y": 100})
        view.click(position={"x": x, "y": y})
        until(page, lambda: hits)
        assert np.linalg.norm(hits.pop() - centre) < 5
        assert not hits
        page.mouse.move(1200, 800)
        scene.clear()
        until(page, lambda: scene.ghost or not len(drawn()))


def test_letters_are_drawn_again_when_their_font_arrives(show, page, ball):
    held = []
    page.route("**/roboto-*", lambda route: held.append(route))
    scan, centre = ball
    (view,) = show(SceneCanvas(scan, crosshair=centre))
    numbers(view, "marker")

    def picture():
        return view.locator("canvas").evaluate("canvas => canvas.toDataURL()")

    until(page, lambda: held)
    early = picture()
    page.unroute("**/roboto-*")
    until(page, lambda: picture() != early, seconds=20)


COUNT_WEBGL = """
window.live = 0
for (const kind of ["Buffer", "Texture", "Program"])
  for (const [verb, change] of [["create", 1], ["delete", -1]]) {
    const own = WebGL2RenderingContext.prototype[verb + kind]
    WebGL2RenderingContext.prototype[verb + kind] = function (...given) {
      (window.contexts ??= new Set()).add(this)
      live += change
      return own.apply(this, given)
    }
  }
"""


def test_the_camera_stays_until_the_scan_changes_and_nothing_leaks(show, page, ball):
    scan, centre = ball
    page.add_init_script(COUNT_WEBGL)
    scene, hits = SceneCanvas(scan, crosshair=centre, message="<b>Tick</b> a cluster"), []
    scene.on_click(hits.append)
    (view,) = show(scene)
    expect(view.locator(".vs-message")).to_have_text("<b>Tick</b> a cluster")
    start = numbers(view, "marker")
    drag(view, {"x": 200, "y": 200}, {"x": 350, "y": 230})
    turned = numbers(settled(view), "marker")
    assert np.linalg.norm(turned - start) > 10

    counts = []
    for radius in (3, 4, 5):
        scene.message = ""
        scene.show_volume(scan.data // radius, mode="mip")
        until(page, lambda: not len(red(view)) and pixels(view)[int(turned[1]), int(turned[0])].min() > 30)
        scene.show_surfaces([(pv.Sphere(radius=radius, center=centre), "#ff0000")])
        until(page, lambda: len(red(view)))
        assert np.allclose(red(settled(view)).mean(axis=0), turned, atol=4)
        counts.append(page.evaluate("[live, contexts.size]"))
    assert counts[1] == counts[2]
    assert counts[2][1] == 1
    assert not hits

    page.evaluate("[...contexts][0].getExtension('WEBGL_lose_context').loseContext()")
    page.wait_for_function("contexts.size === 2")
    assert len(red(settled(view)))

    scene.param.update(scan=scan.with_spacing((2, 2, 2)), crosshair=2 * centre - scan.origin)
    until(page, lambda: np.allclose(numbers(view, "marker"), start))


def test_without_webgl_the_scene_says_why_and_slices_work(show, page, ball):
    scan, _ = ball
    page.add_init_script(
        """const own = HTMLCanvasElement.prototype.getContext
        HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
            return kind.includes("webgl") ? null : own.call(this, kind, ...rest)
        }"""
    )
    scene = SceneCanvas(scan)
    scene.show_volume(scan.data)
    view, axial = show(scene, SliceCanvas(planes(scan)[0], in_red(scan.data), crosshair=(24, 0, 0)))
    expect(view.locator(".vs-message")).to_contain_text("needs WebGL")
    view.click()
    drag(view, {"x": 100, "y": 100}, {"x": 200, "y": 200})
    until(page, lambda: len(red(axial)))
