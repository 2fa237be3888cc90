export function render({ model, el }) {
  const text = add(el, "div", `vs-text vs-${model.kind}`)
  follow(model, ["value"], () => {
    text.textContent = model.value
    if (model.kind === "line") text.title = model.value
  })
}
