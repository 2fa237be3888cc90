// One plane of a scan. Pairs in the picture are [row, column]; points on the screen are [x, y].

const WHOLE_PIXELS = 640 * 640
const MARGIN = 22
const LARGEST_PIXEL = 96
const CROSSHAIR_GAP = 9
const WHEEL_NOTCH = 40
const SLICE_KEYS = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1, PageUp: 10, PageDown: -10, Home: -1e9, End: 1e9 }
const BOTH = [0, 1]

// A group's zoom, and its centre as a fraction of each array axis. They outlive a change of layout.
const cameras = new Map()
const sliceViews = new Set()

function decode({ tile, bytes }) {
  const [height, width] = tile.map(([start, stop, step]) => Math.ceil((stop - start) / step))
  const source = new Uint8Array(bytes)
  const image = new ImageData(width, height)
  const channels = source.length / (width * height)
  const next = channels === 1 ? 0 : 1
  const { data } = image
  for (let from = 0, to = 0; to < data.length; from += channels, to += 4) {
    data[to] = source[from]
    data[to + 1] = source[from + next]
    data[to + 2] = source[from + 2 * next]
    data[to + 3] = channels === 4 ? source[from + 3] : 255
  }
  const canvas = new OffscreenCanvas(width, height)
  canvas.getContext("2d").putImageData(image, 0, 0)
  return canvas
}

class SliceView extends Viewport {
  constructor(context) {
    super(context, "vs-slice")
    const { model } = this
    this.wheeled = 0
    this.slider = Object.assign(element("input", "vs-slider", this.root), { type: "range", hidden: true })
    Object.assign(this.slider, { ariaLabel: "Slice", tabIndex: -1, oninput: () => this.goTo(this.slider.valueAsNumber) })
    this.link = new SliceLink(model, () => this.wanted(), (answer) => this.receive(answer))
    model.on(["tool", "group", "show_crosshair"], () => this.redraw())
    sliceViews.add(this)
    this.link.ask()
  }

  dispose() {
    super.dispose()
    this.link.closed = true
    sliceViews.delete(this)
  }

  get title() {
    return this.model.title || this.state?.name || ""
  }

  // Talking to Python

  wanted() {
    const tile = this.state && this.visible ? this.tile() : null
    this.asked = String(tile)
    const held = this.picture && String(this.picture.tile) === this.asked ? this.picture.content : null
    return { key: this.state?.key ?? null, tile, held }
  }

  receive({ state, picture }) {
    if (state?.key !== this.state?.key) {
      this.link.forget()
      this.picture = this.overview = this.asked = null
    }
    this.state = state && { ...state, ...this.link.unconfirmed }
    if (picture) {
      this.picture = { ...picture, bytes: null, image: decode(picture) }
      const whole = picture.tile.every(([start, stop], side) => stop - start === state.shape[side])
      if (whole) this.overview = this.picture
    }
    this.redraw()
  }

  edit(name, value) {
    if (String(this.state[name]) === String(value)) return
    this.state[name] = value
    this.link.edit(name, value)
    this.redraw()
  }

  // The [start, stop, step] of the rows and columns worth fetching: those in sight, and some around them.
  tile() {
    const { shape } = this.state
    if (shape[0] * shape[1] <= WHOLE_PIXELS) return shape.map((length) => [0, length, 1])
    const [first, last, scale] = [this.toPicture([0, 0]), this.toPicture(this.size), this.scale]
    return BOTH.map((side) => {
      const step = 2 ** Math.max(0, Math.floor(-Math.log2(scale[side] * devicePixelRatio)))
      const block = 64 * step
      const start = clamp((Math.floor(first[side] / block) - 1) * block, 0, shape[side] - 1)
      return [start, clamp((Math.ceil(last[side] / block) + 1) * block, start + 1, shape[side]), step]
    })
  }

  // Geometry

  get camera() {
    const key = `${this.model.group || this.state.view}/${this.state.scan}`
    if (!cameras.has(key)) cameras.set(key, { zoom: 1, centre: [0.5, 0.5, 0.5] })
    return cameras.get(key)
  }

  // Screen pixels for each row and each column.
  get scale() {
    const { shape, spacing } = this.state
    const room = (side) => Math.max(this.size[1 - side] - 2 * MARGIN, 16) / (shape[side] * spacing[side])
    return spacing.map((step) => step * Math.min(room(0), room(1)) * this.camera.zoom)
  }

  get centre() {
    const { axes, flipped, shape } = this.state
    const { centre } = this.camera
    return axes.map((axis, side) => (flipped[side] ? 1 - centre[axis] : centre[axis]) * shape[side])
  }

  toScreen(position) {
    const { scale, centre, size } = this
    return [1, 0].map((side) => (position[side] - centre[side]) * scale[side] + size[1 - side] / 2)
  }

  toPicture(point) {
    const { scale, centre, size } = this
    return BOTH.map((side) => (point[1 - side] - size[1 - side] / 2) / scale[side] + centre[side])
  }

  pixelAt(point) {
    const pixel = this.toPicture(point).map(Math.floor)
    return pixel.every((value, side) => value >= 0 && value < this.state.shape[side]) ? pixel : null
  }

  pan(shift) {
    const { axes, flipped, shape } = this.state
    const { camera, scale } = this
    axes.forEach((axis, side) => {
      const move = ((flipped[side] ? 1 : -1) * shift[1 - side]) / (scale[side] * shape[side])
      camera.centre[axis] = clamp(camera.centre[axis] + move, 0, 1)
    })
    for (const view of sliceViews) if (view.state && view.camera === camera) view.redraw()
  }

  // Gestures

  fit() {
    if (!this.state) return
    Object.assign(this.camera, { zoom: 1, centre: [0.5, 0.5, 0.5] })
    this.pan([0, 0])
  }

  zoom(factor, point) {
    if (!this.state) return
    const { camera } = this
    const { axis, index, count, pixel } = this.state
    point ??= this.toScreen(pixel.map((value) => value + 0.5))
    const anchor = this.toPicture(point)
    factor = clamp(factor, 0.5 / camera.zoom, Math.max(1, LARGEST_PIXEL / Math.min(...this.scale)))
    camera.zoom *= factor
    if (axis !== null) {
      // The other planes zoom about this slice, which so stays in their sight.
      const slice = (index + 0.5) / count
      camera.centre[axis] = clamp(slice + (camera.centre[axis] - slice) / factor, 0, 1)
    }
    const moved = this.toScreen(anchor)
    this.pan([point[0] - moved[0], point[1] - moved[1]])
  }

  goTo(index) {
    this.edit("index", clamp(index, 0, this.state.count - 1))
    if (this.pointer) this.link.edit("pointer", this.pointer)
  }

  wheel(pixels) {
    if (!(this.state?.count > 1)) return false
    this.wheeled += pixels
    if (Math.abs(this.wheeled) >= WHEEL_NOTCH) {
      this.goTo(this.state.index - Math.sign(this.wheeled) * Math.max(1, Math.round(Math.abs(this.wheeled) / 120)))
      this.wheeled = 0
    }
    return true
  }

  key(name) {
    if (!this.state || !(name in SLICE_KEYS)) return false
    this.goTo(this.state.index + SLICE_KEYS[name])
    return true
  }

  hover(point) {
    const pixel = this.state && point ? this.pixelAt(point) : null
    if (String(pixel) !== String(this.pointer ?? null)) this.link.edit("pointer", (this.pointer = pixel))
  }

  click(point) {
    const pixel = this.state && this.pixelAt(point)
    if (!pixel) return
    const index = this.picture?.index ?? this.state.index
    this.edit("index", index)
    this.edit("pixel", pixel)
    this.link.clicks.push([...pixel, index])
    this.link.ask()
  }

  drag(gesture, point, shift) {
    if (!this.state) return
    const { shape, window: levels } = this.state
    const nearest = (at) => this.toPicture(at).map((value, side) => clamp(Math.floor(value), 0, shape[side] - 1))
    if (gesture.button === 2) {
      if (!levels) return
      const [low, high] = (gesture.levels ??= levels)
      const span = high - low || 1
      const width = span * Math.exp((point[0] - gesture.start[0]) / 200)
      const level = (low + high) / 2 + (span * (point[1] - gesture.start[1])) / 300
      this.edit("window", [level - width / 2, level + width / 2])
    } else if (gesture.button === 0 && gesture.shift) {
      this.edit("pixel", nearest(point))
    } else if (gesture.button === 0 && this.model.tool === "region") {
      const [from, to] = [nearest(gesture.start), nearest(point)]
      this.sketch = BOTH.map((side) => [Math.min(from[side], to[side]), Math.max(from[side], to[side]) + 1])
      this.redraw()
    } else {
      this.pan(shift)
    }
  }

  release() {
    if (this.sketch && this.state) this.edit("rectangle", this.sketch)
    this.sketch = null
  }

  // Drawing

  draw() {
    const { state, picture, overview, slider, root } = this
    slider.hidden = !(state?.count > 1)
    Object.assign(root.dataset, { tool: this.model.tool, index: picture?.index ?? "" })
    if (!state) return
    if (String(this.tile()) !== this.asked) this.link.ask()
    Object.assign(slider, { max: state.count - 1, value: state.index })
    root.dataset.picture = this.bounds(state.shape.map((length) => [0, length])).join(" ")

    if (overview && overview !== picture && overview.content === picture.content) this.drawPicture(overview)
    if (picture) this.drawPicture(picture)
    this.drawRegion()
    if (this.model.show_crosshair) this.drawCrosshair()
    this.drawLabels()
    this.drawScaleBar()
  }

  // The left, top, width and height on the screen of ranges of rows and columns.
  bounds([rows, columns]) {
    const [[left, top], [right, bottom]] = BOTH.map((end) => this.toScreen([rows[end], columns[end]]))
    return [left, top, right - left, bottom - top]
  }

  drawPicture({ image, tile }) {
    const { pen } = this
    const [height, width] = tile.map(([start, stop, step]) => (stop - start) / step)
    const bounds = this.bounds(tile)
    // Voxels are shown as blocks once they are large enough to point at.
    pen.imageSmoothingEnabled = Math.min(...this.scale) < 4
    pen.fillStyle = "#000"
    pen.fillRect(...bounds)
    pen.drawImage(image, 0, 0, width, height, ...bounds)
  }

  drawRegion() {
    const { pen, state } = this
    const rectangle = this.sketch ?? state.rectangle
    if (!rectangle) return
    const bounds = this.bounds(rectangle)
    const cutsIt = state.index >= state.depth[0] && state.index < state.depth[1]
    const outside = new Path2D()
    outside.rect(0, 0, ...this.size)
    if (cutsIt) outside.rect(...bounds)
    Object.assign(pen, { fillStyle: `${COLOURS.background}70`, strokeStyle: COLOURS.region, lineWidth: 1.5 })
    pen.fill(outside, "evenodd")
    pen.setLineDash(cutsIt ? [] : [4, 4])
    pen.strokeRect(...bounds)
    pen.setLineDash([])
  }

  drawCrosshair() {
    const { pixel, shape } = this.state
    const [x, y] = this.toScreen(pixel.map((value) => value + 0.5)).map((value) => Math.floor(value) + 0.5)
    const [[left, top], [right, bottom]] = [this.toScreen([0, 0]), this.toScreen(shape)]
    const [tall, wide] = this.scale.map((length) => CROSSHAIR_GAP + length / 2)
    const arms = [
      [[Math.min(left, x - wide), y], [x - wide, y]],
      [[Math.max(right, x + wide), y], [x + wide, y]],
      [[x, Math.min(top, y - tall)], [x, y - tall]],
      [[x, Math.max(bottom, y + tall)], [x, y + tall]],
    ]
    this.stroke(arms, "#00000040", 3)
    this.stroke(arms, `${COLOURS.crosshair}b0`)
  }

  drawLabels() {
    const { letters, axis, index, count, window: levels } = this.state
    const [width, height] = this.size
    const places = [[11, height / 2], [width - 11, height / 2], [width / 2, 12], [width / 2, height - 20]]
    letters.forEach((letter, side) => this.write(letter, places[side], { align: "center", weight: 700 }))
    const lines = []
    if (axis !== null) lines.push(`${"zyx"[axis]} ${index} / ${count - 1}`)
    if (levels) lines.push(levels.map((level) => +level.toPrecision(Math.abs(level) < 1000 ? 3 : 4)).join(" to "))
    lines.forEach((line, row) => this.write(line, [10, height - 22 - 16 * row], { colour: row ? COLOURS.faint : COLOURS.text }))
  }

  drawScaleBar() {
    const { spacing, calibrated } = this.state
    const [width, height] = this.size
    const perUnit = this.scale[1] / (calibrated ? spacing[1] : 1)
    const most = Math.min(110, width / 4) / perUnit
    const decade = 10 ** Math.floor(Math.log10(most))
    const length = decade * ([5, 2].find((digit) => digit * decade <= most) ?? 1)
    const [factor, unit] = !calibrated ? [1, "px"] : length < 1e-3 ? [1e6, "nm"] : length < 1 ? [1e3, "µm"] : [1, "mm"]
    const label = `${+(length * factor).toPrecision(1)} ${unit}`
    const [left, right, y] = [width - 12 - length * perUnit, width - 12, height - 17.5]
    const bar = [[[left, y - 4], [left, y], [right, y], [right, y - 4]]]
    this.stroke(bar, "#000000b0", 3)
    this.stroke(bar, COLOURS.text)
    this.write(label, [(left + right) / 2, y - 12], { align: "center" })
    this.root.dataset.scale = `${label} = ${right - left}`
  }
}

export function render(context) {
  return new SliceView(context).root
}
