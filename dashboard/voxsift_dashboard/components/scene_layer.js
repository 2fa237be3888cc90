// One picture of the 3D view: its content, or the ghost under that.
//
// Drawing in software can take seconds. So the first picture after a change is as coarse as it must be
// to come quickly, and the full one then replaces it, band by band where rays are cast.

const DRAFT_MS = 50
const BAND_MS = 150
const MOST_BANDS = 32
const COARSEST = { rays: 12, triangles: 2 }

class Layer {
  // `name` is the model's parameter. `sharpness()` gives the full picture's pixels for each CSS pixel.
  constructor(name, sharpness) {
    Object.assign(this, { name, sharpness })
    this.picture = new OffscreenCanvas(1, 1)
    this.pen = this.picture.getContext("2d")
    // Milliseconds for each pixel, as last measured.
    this.costs = { rays: 0.01, triangles: 0 }
    // What is left to do: "upload", "draft", "refine" or nothing.
    this.todo = "upload"
  }

  get kind() {
    return this.data.voxels ? "rays" : "triangles"
  }

  move() {
    if (this.todo !== "upload") this.todo = "draft"
  }

  draft(stage, camera, size) {
    const { picture, pen } = this
    const full = size.map((length) => Math.ceil(length * this.sharpness()))
    Object.assign(picture, { width: full[0], height: full[1] })
    const fresh = this.todo === "upload"
    this.todo = null
    if (!this.data) return
    const expected = this.costs[this.kind] * full[0] * full[1]
    const shrink = clamp(Math.ceil(Math.sqrt(expected / DRAFT_MS)), 1, COARSEST[this.kind])
    const coarse = shrink > 1 || (fresh && Boolean(this.data.draft))
    const small = full.map((length) => Math.ceil(length / shrink))
    const started = performance.now()
    pen.drawImage(stage.render(this.name, camera, small, { coarse }), 0, 0, ...full)
    // The first picture of new data includes its upload, and a coarse mesh says little of the full one.
    if (!fresh && (this.kind === "rays" || !coarse)) this.measure(performance.now() - started, small)
    if (!coarse) return
    const bands = this.kind === "rays" ? clamp(Math.ceil(expected / BAND_MS), 1, MOST_BANDS) : 1
    Object.assign(this, { todo: "refine", band: 0, bands, spent: 0 })
  }

  refine(stage, camera) {
    const { picture, pen, band, bands } = this
    const height = Math.ceil(picture.height / bands)
    const top = band * height - Math.round((height * bands - picture.height) / 2)
    const tangent = (camera.tangent * height * bands) / picture.height
    const started = performance.now()
    const source = stage.render(this.name, { ...camera, tangent }, [picture.width, height], { band, bands })
    this.spent += performance.now() - started
    pen.clearRect(0, top, picture.width, height)
    pen.drawImage(source, 0, top)
    if (++this.band < bands) return
    this.measure(this.spent, [picture.width, picture.height])
    this.todo = null
  }

  measure(milliseconds, [width, height]) {
    this.costs[this.kind] = milliseconds / (width * height)
  }
}
