const CHUNK = 4 * 2 ** 20

export function render({ model, el }) {
  const target = add(el, "label", "vs-picker")
  const label = add(target, "span", "", { textContent: model.label })
  const progress = add(target, "progress", "", { hidden: true })
  const input = add(target, "input", "", { type: "file", multiple: model.multiple })
  let acknowledged = () => {}
  model.on("msg:custom", (accepted) => acknowledged(accepted))
  const send = (message) => new Promise((resolve) => ((acknowledged = resolve), model.send_msg(message)))

  async function upload(files) {
    const size = files.reduce((sum, file) => sum + file.size, 0)
    if (!(await send({ begin: size }))) return
    Object.assign(progress, { hidden: false, max: size || 1, value: 0 })
    for (const [index, file] of files.entries()) {
      for (let start = 0; start === 0 || start < file.size; start += CHUNK) {
        const chunk = await file.slice(start, start + CHUNK).arrayBuffer()
        if (!(await send({ index, name: file.name, chunk }))) return
        progress.value += chunk.byteLength
        label.textContent = `Uploading: ${Math.round(progress.position * 100)}%`
      }
    }
    await send({ end: true })
  }

  async function take(list) {
    const files = [...list].slice(0, model.multiple ? undefined : 1)
    if (!files.length || input.disabled) return
    input.disabled = true
    await upload(files).catch(() => send({ unreadable: true }))
    Object.assign(input, { disabled: false, value: "" })
    progress.hidden = true
    label.textContent = model.label
  }

  input.onchange = () => take(input.files)
  target.ondragover = (event) => event.preventDefault()
  target.ondrop = (event) => (event.preventDefault(), take(event.dataTransfer.files))
}
