const ICONS = {
  folder: "M2 4h4l1.5 2H14v7H2z",
  file: "M4 2h5l3 3v9H4zM9 2v3h3",
  up: "M8 13V3M4 7l4-4 4 4",
  stack: "M2 5l6-3 6 3-6 3zM2 8l6 3 6-3M2 11l6 3 6-3",
  download: "M8 2v8M4.500 7l3.500 3.500L11.500 7M3 13h10",
}

export function render({ model, el }) {
  const box = add(el, "div", `vs-${model.kind}`)
  follow(model, ["items", "empty"], () => {
    box.replaceChildren()
    if (!model.items.length) add(box, "span", "vs-hint", { textContent: model.empty })
    for (const item of model.items) {
      const button = add(box, "button", "vs-item", { onclick: () => model.send_msg(item.key) })
      if (item.icon) button.innerHTML = `<svg viewBox="0 0 16 16"><path d="${ICONS[item.icon]}"/></svg>`
      const words = add(button, "span", "vs-words")
      add(words, "span", "vs-label", { textContent: item.label })
      if (item.detail) add(words, "span", "vs-hint", { textContent: item.detail })
      if (model.kind === "chips") {
        button.title = `Remove: ${item.label}`
        add(button, "span", "vs-remove", { textContent: "×" })
      }
    }
  })
}
