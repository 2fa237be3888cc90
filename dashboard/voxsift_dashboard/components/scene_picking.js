// Where a ray, {from, along} with a unit direction, meets what the 3D view shows.

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
const plus = (a, b, times = 1) => [a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]]
const unit = (a) => a.map((part) => part / Math.hypot(...a))

// The point `depth` behind the nearest surface, or half-way to the next if that is nearer.
function pickSurface({ from, along }, { points, triangles }, depth) {
  // In a frame in which the ray is the third axis, a triangle is hit if it surrounds the origin.
  const first = unit(cross(along, Math.abs(along[0]) < 0.7 ? [1, 0, 0] : [0, 1, 0]))
  const [x, y, z] = [first, cross(along, first), along].map((axis) => {
    const [u, v, w, offset] = [...axis, dot(axis, from)]
    const values = new Float64Array(points.length / 3)
    for (let i = 0; i < values.length; i++) values[i] = points[3 * i] * u + points[3 * i + 1] * v + points[3 * i + 2] * w - offset
    return values
  })
  const hits = []
  for (let i = 0; i < triangles.length; i += 3) {
    const a = triangles[i], b = triangles[i + 1], c = triangles[i + 2]
    const u = x[b] * y[c] - x[c] * y[b], v = x[c] * y[a] - x[a] * y[c], w = x[a] * y[b] - x[b] * y[a]
    if ((u >= 0 && v >= 0 && w >= 0) || (u <= 0 && v <= 0 && w <= 0)) hits.push((u * z[a] + v * z[b] + w * z[c]) / (u + v + w))
  }
  const ahead = hits.filter((hit) => hit > 0).sort((a, b) => a - b)
  if (!ahead.length) return null
  const exit = ahead.find((hit) => hit > ahead[0] + depth / 100) ?? Infinity
  return plus(from, along, Math.min(ahead[0] + depth, (ahead[0] + exit) / 2))
}

// The brightest point of the ray. With `opacity(value)` per millimetre, the point that adds most to the picture.
function pickVolume({ from, along }, { voxels, dimensions, origin, spacing, directions }, opacity) {
  const [start, slope] = [plus(from, origin, -1), along].map((vector) => directions.map((axis, i) => dot(vector, axis) / spacing[i]))
  const crossings = dimensions.map((length, i) => [(-0.5 - start[i]) / slope[i], (length - 0.5 - start[i]) / slope[i]])
  const enter = Math.max(0, ...crossings.map((pair) => Math.min(...pair)))
  const leave = Math.min(...crossings.map((pair) => Math.max(...pair)))
  const step = 0.25 / Math.max(...slope.map(Math.abs))
  let [best, most, light] = [null, 0, 1]
  for (let at = enter + step / 2; at < leave; at += step) {
    const index = plus(start, slope, at).map(Math.round)
    let weight = voxels[index[0] + dimensions[0] * (index[1] + dimensions[1] * index[2])]
    if (opacity) {
      weight = light * (1 - (1 - opacity(weight)) ** step)
      light -= weight
    }
    if (weight > most) [best, most] = [index, weight]
  }
  return best && directions.reduce((point, axis, i) => plus(point, axis, best[i] * spacing[i]), origin)
}
