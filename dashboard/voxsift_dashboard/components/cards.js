export function render({ model, el }) {
  const row = add(el, "div", "vs-gallery")
  const views = []
  let ticks = new Set()

  // A tick shows at once. The server's answer then confirms it or takes it back.
  function showTicks() {
    views.forEach(({ card, box }, number) => {
      box.checked = ticks.has(number)
      card.classList.toggle("vs-ticked", box.checked)
    })
  }
  function tick(numbers) {
    ticks = new Set(numbers)
    showTicks()
    model.send_msg({ ticks: [...ticks] })
  }

  function build(number) {
    const card = add(row, "div", "vs-card")
    const frame = add(card, "label", "vs-frame", { title: "Click to select or deselect" })
    const picture = add(frame, "img", "", { alt: "", draggable: false })
    const box = add(frame, "input", "vs-tick", { type: "checkbox" })
    box.onchange = () => tick(box.checked ? [...ticks, number] : [...ticks].filter((other) => other !== number))
    const tools = add(card, "div", "vs-tools")
    add(tools, "button", "", { textContent: "Only", title: "Show this one alone", onclick: () => tick([number]) })
    const split = add(tools, "button", "", { textContent: "Split", title: "Divide this cluster in two" })
    split.onclick = () => model.send_msg({ card: number, split: 2 })
    const head = add(card, "div", "vs-head")
    const colour = add(head, "input", "vs-colour", { type: "color", title: "Change the colour" })
    colour.onchange = () => model.send_msg({ card: number, colour: colour.value })
    const name = add(head, "input", "vs-name", { type: "text", maxLength: 80, title: "Click to rename" })
    name.onchange = () => model.send_msg({ card: number, name: name.value.trim() })
    name.onkeydown = (event) => event.key === "Enter" && name.blur()
    const description = add(card, "div", "vs-description")
    return { card, picture, box, split, colour, name, description }
  }

  follow(model, ["cards", "splittable"], () => {
    while (views.length > model.cards.length) views.pop().card.remove()
    while (views.length < model.cards.length) views.push(build(views.length))
    model.cards.forEach((entry, number) => {
      const view = views[number]
      view.card.style.setProperty("--colour", entry.colour)
      view.picture.src = entry.picture
      view.box.ariaLabel = view.name.value = entry.title
      view.colour.value = entry.colour
      view.description.textContent = view.description.title = entry.description
      view.split.hidden = !model.splittable
    })
    showTicks()
  })
  const confirm = () => {
    ticks = new Set(model.ticks)
    showTicks()
  }
  follow(model, ["ticks"], confirm)
  model.on("msg:custom", confirm)
  follow(model, ["stale"], () => (row.inert = model.stale))
}
