// The vtk.js side of the 3D view: one render window, and a fixed cast of actors whose data is replaced.

// Colours and opacities at grey levels. An opacity is that of a slab one hundredth of the scan thick.
const LOOKS = {
  volume: {
    colours: [[0, 0.55, 0.25, 0.18], [70, 0.88, 0.55, 0.4], [150, 1, 0.87, 0.7], [255, 1, 1, 0.96]],
    opacities: [[0, 0], [4, 0], [40, 0.25], [120, 0.8], [255, 0.98]],
  },
  mip: { colours: [[0, 1, 1, 1], [255, 1, 1, 1]], opacities: [[0, 0], [255, 1]] },
  ghost: { colours: [[0, 0.42, 0.52, 0.66], [255, 0.78, 0.86, 0.96]], opacities: [[0, 0], [20, 0], [255, 0.03]] },
}
// Each light's position as seen from the camera, and its strength.
const LIGHTS = [[[-0.5, 0.7, 1], 0.72], [[0.9, -0.3, 0.6], 0.3], [[0, 0, 1], 0.12]]

class Stage {
  constructor() {
    if (!window.vtk) throw new Error("The 3D view's script is not loaded. Reload the page.")
    const { Core, OpenGL } = vtk.Rendering
    this.renderer = Core.vtkRenderer.newInstance()
    this.renderer.setBackground(0, 0, 0, 0)
    this.window = Core.vtkRenderWindow.newInstance()
    this.view = OpenGL.vtkRenderWindow.newInstance()
    this.gl = this.view.getCanvas().getContext("webgl2", { depth: true, alpha: true, antialias: true })
    if (!this.gl) {
      this.view.delete()
      throw new Error("The 3D view needs WebGL 2, which this browser has turned off or cannot provide.")
    }
    this.window.addRenderer(this.renderer)
    this.window.addView(this.view)
    // The volume mapper consults an interactor. This one listens to nothing.
    this.interactor = Core.vtkRenderWindowInteractor.newInstance()
    this.interactor.setView(this.view)

    this.lights = LIGHTS.map(([, intensity]) => Core.vtkLight.newInstance({ intensity }))
    for (const light of this.lights) this.renderer.addLight(light)
    ;[this.surfaces, this.draft] = [this.addSurface(), this.addSurface()]
    ;[this.ghost, this.volume] = [this.addVolume(), this.addVolume()]
  }

  dispose() {
    this.interactor.delete()
    this.view.delete()
    this.gl.getExtension("WEBGL_lose_context")?.loseContext()
  }

  addSurface() {
    const { vtkActor, vtkMapper } = vtk.Rendering.Core
    const actor = vtkActor.newInstance({ visibility: false })
    actor.setMapper(vtkMapper.newInstance())
    actor.getProperty().set({ ambient: 0.18, diffuse: 0.92, specular: 0.3, specularPower: 30 })
    this.renderer.addActor(actor)
    return actor
  }

  addVolume() {
    const { vtkVolume, vtkVolumeMapper, vtkColorTransferFunction } = vtk.Rendering.Core
    const actor = vtkVolume.newInstance({ visibility: false })
    actor.setMapper(vtkVolumeMapper.newInstance({ maximumSamplesPerRay: 2000 }))
    const property = actor.getProperty()
    property.setRGBTransferFunction(0, vtkColorTransferFunction.newInstance())
    property.setScalarOpacity(0, vtk.Common.DataModel.vtkPiecewiseFunction.newInstance())
    property.setInterpolationTypeToLinear()
    property.set({ ambient: 0.25, diffuse: 0.8, specular: 0.2, specularPower: 20 })
    this.renderer.addVolume(actor)
    return actor
  }

  // Replaces the data of the layer "content" or "ghost". `radius` is the scan's, in millimetres.
  load(layer, data, radius) {
    if (layer === "ghost") return this.setVolume(this.ghost, data, "ghost", radius / 50)
    this.mesh = data?.points ? data : null
    this.setSurfaces(this.mesh)
    this.setVolume(this.volume, data?.voxels ? data : null, data?.mode, radius / 50)
  }

  setSurfaces(mesh) {
    for (const [actor, triangles] of [[this.surfaces, mesh?.triangles], [this.draft, mesh?.draft]]) {
      const data = vtk.Common.DataModel.vtkPolyData.newInstance()
      if (triangles) {
        const cells = new Uint32Array((triangles.length / 3) * 4).fill(3)
        for (let i = 0; i < triangles.length; i++) cells[i + Math.floor(i / 3) + 1] = triangles[i]
        const triples = (name, values) => vtk.Common.Core.vtkDataArray.newInstance({ name, values, numberOfComponents: 3 })
        data.getPoints().setData(mesh.points, 3)
        data.getPolys().setData(cells)
        data.getPointData().setNormals(triples("normals", mesh.normals))
        data.getPointData().setScalars(triples("colours", mesh.colours))
      }
      actor.getMapper().setInputData(data)
    }
  }

  // The look's opacities refer to `thickness` millimetres.
  setVolume(actor, volume, look, thickness) {
    if (!volume) return
    const { dimensions, origin, spacing, directions, voxels } = volume
    const mapper = actor.getMapper()
    // vtk.js keeps a texture for every array it has drawn, so the array stays and its values change.
    const image = mapper.getInputData() ?? vtk.Common.DataModel.vtkImageData.newInstance()
    const scalars = image.getPointData().getScalars() ?? vtk.Common.Core.vtkDataArray.newInstance({ values: voxels })
    scalars.setData(voxels, 1)
    image.getPointData().setScalars(scalars)
    image.setDimensions(...dimensions)
    image.setOrigin(origin)
    image.setSpacing(spacing)
    image.setDirection(directions.flat())
    image.modified()
    mapper.setInputData(image)
    const diagonal = Math.hypot(...dimensions.map((length, i) => length * spacing[i]))
    mapper.setSampleDistance(Math.max(Math.min(...spacing) * (look === "ghost" ? 2 : 0.8), diagonal / 700))
    if (look === "mip") mapper.setBlendModeToMaximumIntensity()
    else mapper.setBlendModeToComposite()

    const property = actor.getProperty()
    const [colours, opacities] = [property.getRGBTransferFunction(0), property.getScalarOpacity(0)]
    for (const curve of [colours, opacities]) curve.removeAllPoints()
    for (const point of LOOKS[look].colours) colours.addRGBPoint(...point)
    for (const point of LOOKS[look].opacities) opacities.addPoint(...point)
    property.setScalarOpacityUnitDistance(0, look === "mip" ? mapper.getSampleDistance() : thickness)
    property.setShade(look === "volume")
  }

  // The opacity of one millimetre of a volume, as a function of its grey level.
  opacity(actor) {
    const property = actor.getProperty()
    return (value) => 1 - (1 - property.getScalarOpacity(0).getValue(value)) ** (1 / property.getScalarOpacityUnitDistance(0))
  }

  // Draws one of `bands` horizontal bands of a layer, each `size` pixels, and gives the canvas that holds it.
  render(layer, { eye, target, up, right, back, tangent, range }, size, { band = 0, bands = 1, coarse = false }) {
    const camera = this.renderer.getActiveCamera()
    camera.setPosition(...eye)
    camera.setFocalPoint(...target)
    camera.setViewUp(...up)
    camera.setViewAngle((360 / Math.PI) * Math.atan(tangent / bands))
    camera.setWindowCenter(0, bands - 1 - 2 * band)
    camera.setClippingRange(...range)
    this.lights.forEach((light, i) => {
      light.setPosition(...[right, up, back].reduce((sum, axis, j) => plus(sum, axis, LIGHTS[i][0][j]), [0, 0, 0]))
      light.setFocalPoint(0, 0, 0)
    })
    const mesh = coarse && this.mesh?.draft ? this.draft : this.surfaces
    const shown = layer === "ghost" ? this.ghost : this.mesh ? mesh : this.volume
    for (const actor of [this.surfaces, this.draft, this.volume, this.ghost]) actor.setVisibility(actor === shown)
    this.view.setSize(...size)
    this.view.traverseAllPasses()
    // Reading a pixel waits for the picture, so that the caller can time it.
    this.gl.readPixels(0, 0, 1, 1, this.gl.RGBA, this.gl.UNSIGNED_BYTE, new Uint8Array(4))
    return this.view.getCanvas()
  }
}
