// The 3D view: a camera that orbits with superior up, two layers, and the marks drawn over them.

const START = { azimuth: 0.6, elevation: 0.3, zoom: 1, shift: [0, 0, 0] }
const REST_MS = 150
const TURN_KEYS = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] }
const EDGES = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((corner) => [1, 2, 4].filter((bit) => corner & bit).map((bit) => [corner - bit, corner]))
const ARRAYS = { points: Float32Array, normals: Float32Array, colours: Uint8Array, triangles: Uint32Array, draft: Uint32Array, voxels: Uint8Array }

// Each view's camera for each scan. They outlive a change of layout.
const orbits = new Map()

function unpack(fields) {
  const entries = Object.entries(fields).map(([name, value]) => [name, name in ARRAYS ? new ARRAYS[name](value) : value])
  return entries.length ? Object.fromEntries(entries) : null
}

function bearings({ azimuth, elevation }) {
  const back = [-Math.sin(azimuth) * Math.cos(elevation), Math.cos(azimuth) * Math.cos(elevation), Math.sin(elevation)]
  const right = [-Math.cos(azimuth), -Math.sin(azimuth), 0]
  return { back, right, up: cross(back, right) }
}

class SceneView extends Viewport {
  constructor(context) {
    super(context, "vs-scene")
    this.ghost = new Layer("ghost", () => 0.5)
    this.content = new Layer("content", () => devicePixelRatio)
    this.layers = [this.content, this.ghost]
    for (const layer of this.layers) this.model.on([layer.name, "outline"], () => this.reload([layer]))
    this.model.on(["marker", "message"], () => this.redraw())
  }

  dispose() {
    if (this.disposed) return
    super.dispose()
    this.stage?.dispose()
  }

  resize() {
    const before = String([this.size, this.canvas.width])
    super.resize()
    if (String([this.size, this.canvas.width]) !== before) this.invalidate()
  }

  // The camera

  get orbit() {
    const { key } = this.model.outline
    if (!orbits.has(key)) orbits.set(key, { ...START })
    return orbits.get(key)
  }

  get camera() {
    const { corners } = this.model.outline
    const { orbit, size } = this
    const middle = corners.reduce((sum, corner) => plus(sum, corner, 1 / 8), [0, 0, 0])
    const offsets = corners.map((corner) => plus(corner, middle, -1))
    const radius = Math.max(...offsets.map((offset) => Math.hypot(...offset)))
    const reach = 4.5 * radius
    // The outline just fills the view from the starting direction. Zooming narrows the lens.
    const start = bearings(START)
    const spread = (offset) =>
      Math.max(Math.abs(dot(offset, start.up)), (Math.abs(dot(offset, start.right)) * size[1]) / size[0]) / (reach - dot(offset, start.back))
    const tangent = (1.04 * Math.max(...offsets.map(spread))) / orbit.zoom
    const axes = bearings(orbit)
    const target = plus(middle, orbit.shift)
    const depth = reach + dot(orbit.shift, axes.back)
    const range = [Math.max(depth - 2 * radius, radius / 10), Math.max(depth, radius) + 2 * radius]
    return { ...axes, target, eye: plus(target, axes.back, reach), reach, radius, tangent, range }
  }

  project(point, { eye, right, up, back, tangent }) {
    const offset = plus(point, eye, -1)
    const scale = this.size[1] / (2 * tangent * -dot(offset, back))
    return [this.size[0] / 2 + dot(offset, right) * scale, this.size[1] / 2 - dot(offset, up) * scale]
  }

  // A step across the screen as a vector, at unit distance from the eye.
  across([x, y]) {
    const { right, up, tangent } = this.camera
    const scale = (2 * tangent) / this.size[1]
    return plus(plus([0, 0, 0], right, x * scale), up, -y * scale)
  }

  get placed() {
    return Boolean(this.model.outline.corners) && !this.failure
  }

  // Gestures

  fit() {
    Object.assign(this.orbit, START)
    this.invalidate()
  }

  pan(shift) {
    this.orbit.shift = plus(this.orbit.shift, this.across(shift), -this.camera.reach)
  }

  zoom(factor, point) {
    if (!this.placed) return
    const { orbit, size } = this
    factor = clamp(orbit.zoom * factor, 0.4, 60) / orbit.zoom
    orbit.zoom *= factor
    if (point) this.pan(point.map((value, side) => (value - size[side] / 2) * (1 - factor)))
    this.invalidate()
  }

  drag(gesture, point, shift) {
    if (!this.placed) return
    const { orbit } = this
    if (gesture.button !== 0 || gesture.shift) this.pan(shift)
    else {
      orbit.azimuth -= shift[0] / 130
      orbit.elevation = clamp(orbit.elevation + shift[1] / 130, -Math.PI / 2, Math.PI / 2)
    }
    this.invalidate()
  }

  key(name) {
    if (name in TURN_KEYS) this.drag({ button: 0 }, null, TURN_KEYS[name])
    return name in TURN_KEYS
  }

  click([x, y]) {
    if (!this.placed || !this.stage) return
    const { camera, stage, size } = this
    const [content, ghost] = this.layers.map((layer) => layer.data)
    const hit = ([dx, dy]) => {
      const along = unit(plus(this.across([x + dx - size[0] / 2, y + dy - size[1] / 2]), camera.back, -1))
      const ray = { from: camera.eye, along }
      if (!content) return ghost && pickVolume(ray, ghost, null)
      if (content.mode === "surfaces") return pickSurface(ray, content, this.model.outline.voxel / 2)
      return pickVolume(ray, content, content.mode === "volume" ? stage.opacity(stage.volume) : null)
    }
    // A thin vessel is easy to miss by a pixel or two.
    for (const offset of [[0, 0], [2, 0], [-2, 0], [0, 2], [0, -2]]) {
      const point = hit(offset)
      if (point) return this.model.send_msg(point)
    }
  }

  // Rendering

  invalidate() {
    for (const layer of this.layers) layer.move()
    this.schedule(0)
  }

  reload(layers) {
    for (const layer of layers) layer.todo = "upload"
    this.schedule(0)
  }

  schedule(delay) {
    this.root.dataset.settled = "false"
    clearTimeout(this.timer)
    this.timer = setTimeout(() => {
      if (!this.visible) return
      this.root.dataset.settled = "true"
      if (this.placed && this.openStage()) this.advance()
      this.paint()
    }, delay)
  }

  openStage() {
    if (this.stage) return true
    try {
      this.stage = new Stage()
    } catch (error) {
      this.failure = error.message
      return false
    }
    this.stage.view.getCanvas().addEventListener("webglcontextlost", () => this.recover())
    return true
  }

  // The browser takes the context away when the graphics driver restarts, or too many are open.
  recover() {
    if (this.disposed || !this.stage) return
    this.stage.dispose()
    this.stage = null
    this.losses = (this.losses ?? 0) + 1
    if (this.losses > 3) this.failure = "The browser keeps stopping the 3D view's WebGL. Reload the page."
    this.reload(this.layers)
  }

  advance() {
    const { stage, camera, layers } = this
    const changed = layers.filter(({ todo }) => todo === "upload" || todo === "draft")
    for (const layer of changed) {
      if (layer.todo === "upload") stage.load(layer.name, (layer.data = unpack(this.model[layer.name])), camera.radius)
      layer.draft(stage, camera, this.size)
    }
    if (!changed.length) layers.find(({ todo }) => todo)?.refine(stage, camera)
    this.shown = camera
    if (layers.some(({ todo }) => todo)) this.schedule(changed.length ? REST_MS : 0)
  }

  draw() {
    const { model, shown, pen, size } = this
    this.message.textContent = this.failure ?? model.message
    if (!this.placed || !shown) return
    const corners = model.outline.corners.map((corner) => this.project(corner, shown))
    this.stroke(EDGES.map((edge) => edge.map((corner) => corners[corner])), "#8fa3bd40")
    for (const { picture } of [this.ghost, this.content]) pen.drawImage(picture, 0, 0, ...size)
    if (model.marker.length) this.drawMarker(this.project(model.marker, shown))
    this.drawCompass(shown)
  }

  drawMarker([x, y]) {
    const arms = [[1, 0], [-1, 0], [0, 1], [0, -1]].map(([dx, dy]) => [4, 12].map((far) => [x + dx * far, y + dy * far]))
    this.stroke(arms, "#000000b0", 3.5)
    this.stroke(arms, COLOURS.crosshair, 1.5)
    this.root.dataset.marker = `${x} ${y}`
  }

  drawCompass({ right, up }) {
    const centre = [36, this.size[1] - 34]
    const names = this.model.outline.oriented ? "LAS" : "xyz"
    const signs = this.model.outline.oriented ? [-1, 1, 1] : [-1, -1, 1]
    signs.forEach((sign, axis) => {
      const at = (far) => [centre[0] + sign * right[axis] * far, centre[1] - sign * up[axis] * far]
      this.stroke([[centre, at(16)]], COLOURS.faint)
      this.write(names[axis], at(25), { align: "center", weight: 700 })
    })
  }
}

export function render(context) {
  return new SceneView(context).root
}
