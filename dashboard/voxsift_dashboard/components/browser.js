const KEY = "voxsift"

export function render({ model }) {
  model.on("msg:custom", ({ name, content, copy }) => {
    // The text is on the screen too, for a page that may not use the clipboard.
    if (copy) return navigator.clipboard?.writeText(copy).catch(() => {})
    const href = URL.createObjectURL(new Blob([content]))
    Object.assign(document.createElement("a"), { href, download: name }).click()
    setTimeout(() => URL.revokeObjectURL(href), 60_000)
  })
  if (!model.whole_page) return

  const kept = sessionStorage.getItem(KEY)
  model.on("memento", () => sessionStorage.setItem(KEY, model.memento))
  model.send_msg({ recall: kept ?? "" })

  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase()
    const isTyping = event.composedPath()[0].matches("input[type=text], textarea")
    if (!(event.ctrlKey || event.metaKey) || isTyping || (key !== "z" && key !== "y")) return
    event.preventDefault()
    model.send_msg({ back: key === "z" && !event.shiftKey })
  })
}
