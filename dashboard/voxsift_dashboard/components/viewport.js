// The frame of a view: its canvas, buttons and gestures. Points on the screen are [x, y] in CSS pixels.

const COLOURS = { background: "#07090c", text: "#dfe6ee", faint: "#93a0b0", crosshair: "#6cb6ff", region: "#ffd166" }
const ICONS = {
  fit: "M2 5.5V2h3.5M10.5 2H14v3.5M14 10.5V14h-3.5M5.5 14H2v-3.5M6 6h4v4H6z",
  save: "M8 2v8M4.8 7 8 10.2 11.2 7M2.5 11v2.5h11V11",
  enlarge: "M9.5 2H14v4.5M14 2 9.5 6.5M6.5 14H2V9.5M2 14l4.5-4.5",
  shrink: "M13.5 7H9V2.5M9 7l5-5M2.5 9H7v4.5M7 9l-5 5",
}
const CLICK_SLACK = 4
const ZOOM_KEYS = { "+": 1.25, "=": 1.25, "-": 0.8 }

const clamp = (value, low, high) => Math.min(Math.max(value, low), high)
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1])

function element(tag, className, parent) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }))
}

// A subclass supplies draw, fit, zoom, drag and click, and may supply wheel, key, hover and release.
class Viewport {
  constructor({ model, view, el }, className) {
    // Bokeh may render a view again without removing it.
    view.viewport?.dispose()
    view.viewport = this
    model.on("remove", () => this.dispose())

    this.model = model
    this.size = [0, 0]
    this.root = element("div", `vs-view ${className}`, el)
    this.root.tabIndex = 0
    this.canvas = element("canvas", "vs-canvas", this.root)
    this.canvas.setAttribute("role", "img")
    this.pen = this.canvas.getContext("2d")
    this.message = element("div", "vs-message", this.root)
    this.addButtons()
    this.listen()
    model.on("title", () => this.redraw())
    this.observer = new ResizeObserver(() => this.resize())
    this.observer.observe(this.root)
    this.listening = new AbortController()
    const { signal } = this.listening
    // Moving to another monitor changes the pixel ratio and leaves the box as it was.
    window.addEventListener("resize", () => this.resize(), { signal })
    // A canvas writes in a stand-in font while its own is on the way.
    document.fonts.addEventListener("loadingdone", () => this.redraw(), { signal })
  }

  dispose() {
    this.disposed = true
    this.observer.disconnect()
    this.listening.abort()
  }

  get visible() {
    return !this.disposed && this.size[0] > 0 && this.size[1] > 0
  }

  resize() {
    this.size = [this.root.clientWidth, this.root.clientHeight]
    const [width, height] = this.size.map((length) => Math.round(length * devicePixelRatio))
    if (!this.visible) return
    if (width !== this.canvas.width || height !== this.canvas.height) Object.assign(this.canvas, { width, height })
    this.paint()
  }

  redraw() {
    this.painting ??= requestAnimationFrame(() => {
      this.painting = null
      if (this.visible) this.paint()
    })
  }

  paint() {
    const { pen, canvas, size } = this
    pen.setTransform(canvas.width / size[0], 0, 0, canvas.height / size[1], 0, 0)
    pen.fillStyle = COLOURS.background
    pen.fillRect(0, 0, ...size)
    this.draw()
    this.write(this.title, [10, 16], { weight: 700 })
    canvas.setAttribute("aria-label", this.title)
  }

  get title() {
    return this.model.title
  }

  write(text, [x, y], { align = "left", colour = COLOURS.text, weight = 400 } = {}) {
    const { pen } = this
    pen.font = `${weight} 12px Roboto, system-ui, sans-serif`
    Object.assign(pen, { textAlign: align, textBaseline: "middle", lineJoin: "round", lineWidth: 3 })
    Object.assign(pen, { strokeStyle: "#000000b0", fillStyle: colour })
    pen.strokeText(text, x, y)
    pen.fillText(text, x, y)
  }

  stroke(lines, colour, width = 1) {
    const { pen } = this
    Object.assign(pen, { strokeStyle: colour, lineWidth: width })
    pen.beginPath()
    for (const [first, ...rest] of lines) {
      pen.moveTo(...first)
      for (const point of rest) pen.lineTo(...point)
    }
    pen.stroke()
  }

  addButtons() {
    const bar = element("div", "vs-buttons", this.root)
    const dress = (button, icon, label) => {
      button.innerHTML = `<svg viewBox="0 0 16 16"><path d="${ICONS[icon]}"/></svg>`
      button.title = button.ariaLabel = label
    }
    const add = (name, action) => Object.assign(element("button", `vs-${name}`, bar), { onclick: action })
    dress(add("fit", () => this.fit()), "fit", "Fit to the view")
    dress(add("save", () => this.save()), "save", "Save as PNG")
    const enlarge = add("enlarge", () => (this.model.enlarged = !this.model.enlarged))
    const update = () => dress(enlarge, ...(this.model.enlarged ? ["shrink", "Show all views"] : ["enlarge", "Enlarge"]))
    this.model.on("enlarged", update)
    update()
  }

  save() {
    this.canvas.toBlob((blob) => {
      const href = URL.createObjectURL(blob)
      Object.assign(document.createElement("a"), { href, download: `${this.title || "view"}.png` }).click()
      setTimeout(() => URL.revokeObjectURL(href), 60_000)
    })
  }

  listen() {
    const { canvas, root } = this
    const at = (event) => {
      const { left, top } = canvas.getBoundingClientRect()
      return [event.clientX - left, event.clientY - top]
    }
    const touches = new Map()
    let gesture = null

    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId)
      touches.set(event.pointerId, at(event))
      gesture = { start: at(event), button: event.button, shift: event.shiftKey, moved: touches.size > 1 }
    }
    canvas.onpointermove = (event) => {
      const point = at(event)
      const last = touches.get(event.pointerId)
      if (!last) return this.hover?.(point)
      gesture.moved ||= distance(point, gesture.start) > CLICK_SLACK
      if (!gesture.moved) return
      touches.set(event.pointerId, point)
      root.classList.add("vs-dragging")
      const other = [...touches].find(([id]) => id !== event.pointerId)?.[1]
      if (other) this.zoom((distance(point, other) + 1) / (distance(last, other) + 1), other)
      else this.drag(gesture, point, [point[0] - last[0], point[1] - last[1]])
    }
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (!touches.delete(event.pointerId)) return
      root.focus({ preventScroll: true })
      root.classList.remove("vs-dragging")
      if (gesture.moved) this.release?.(gesture)
      else if (event.type === "pointerup" && gesture.button === 0) this.click(gesture.start)
    }
    canvas.onpointerleave = () => this.hover?.(null)
    canvas.ondblclick = () => this.fit()
    canvas.oncontextmenu = (event) => {
      event.preventDefault()
      event.stopPropagation()
    }
    const wheel = (event) => {
      event.preventDefault()
      const pixels = event.deltaY * (event.deltaMode ? 33 : 1)
      // A touchpad's pinch arrives as small wheel steps with the control key down.
      const pinch = event.ctrlKey || event.metaKey
      if (pinch || !this.wheel?.(pixels)) this.zoom(Math.exp(-clamp(pixels * (pinch ? 0.01 : 0.003), -0.25, 0.25)), at(event))
    }
    canvas.addEventListener("wheel", wheel, { passive: false })

    // JupyterLab takes keys for its own shortcuts unless it is told not to.
    root.dataset.lmSuppressShortcuts = "true"
    root.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return
      if (event.key in ZOOM_KEYS) this.zoom(ZOOM_KEYS[event.key], null)
      else if (event.key === "0") this.fit()
      else if (!this.key?.(event.key)) return
      event.preventDefault()
      event.stopPropagation()
    }
  }
}
