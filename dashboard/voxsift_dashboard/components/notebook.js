// Gives a notebook's page its own copies of the files that Panel would fetch from the internet.
// `files` maps each file's address, without the query, to its media type and text; `fonts` is one of them.

function keepFiles(files, fonts) {
  const first = !window.voxsiftFiles
  window.voxsiftFiles ??= {}
  for (const [address, [type, text]] of Object.entries(files)) {
    window.voxsiftFiles[address] ??= URL.createObjectURL(new Blob([text], { type }))
  }
  if (!first) return
  // Bokeh and Panel load every style sheet by setting a link's address.
  const href = Object.getOwnPropertyDescriptor(HTMLLinkElement.prototype, "href")
  Object.defineProperty(HTMLLinkElement.prototype, "href", {
    ...href,
    set(address) {
      href.set.call(this, window.voxsiftFiles[String(address).split("?")[0]] ?? address)
    },
  })
  // Fonts count only if they are declared outside the components' shadow roots.
  document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href: fonts }))
}
