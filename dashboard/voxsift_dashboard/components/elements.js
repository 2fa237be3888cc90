// Adds an element to a parent. Text goes in through properties, so it is never parsed.
function add(parent, tag, className, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }, properties))
}

// Calls `draw` now and whenever one of the named parameters changes.
function follow(model, names, draw) {
  for (const name of names) model.on(name, draw)
  draw()
}
