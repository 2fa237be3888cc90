// Gives a notebook's page its own copies of the files that Panel would fetch from the internet.
// `files` maps each file's address, without the query, to its media type and text; `fonts` is one of them.

function install(files, fonts, vtkScript) {
  // With the names of module loaders hidden, vtk.js makes itself a global.
  if (!window.vtk) new Function("define", "exports", "module", vtkScript).call(window)
  const first = !window.voxsiftFiles
  window.voxsiftFiles ??= {}
  for (const [address, [type, text]] of Object.entries(files)) {
    window.voxsiftFiles[address] ??= URL.createObjectURL(new Blob([text], { type }))
  }
  if (!first) return
  // Bokeh and Panel load every style sheet by setting a link's address, as a property or as an attribute.
  const local = (address) => window.voxsiftFiles[String(address).split("?")[0]] ?? address
  const link = HTMLLinkElement.prototype
  link.setAttribute = function (name, value) {
    Element.prototype.setAttribute.call(this, name, name === "href" ? local(value) : value)
  }
  Object.defineProperty(link, "href", {
    set(address) {
      this.setAttribute("href", address)
    },
  })
  // Fonts count only if they are declared outside the components' shadow roots.
  document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href: fonts }))
}
