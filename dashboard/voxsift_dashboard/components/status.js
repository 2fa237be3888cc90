export function render({ model, el }) {
  const bar = add(el, "div", "vs-status")
  const job = add(bar, "div", "vs-job")
  const progress = add(job, "progress", "", { max: 1 })
  const stage = add(job, "span", "vs-stage")
  add(job, "button", "vs-link", { textContent: "Cancel", onclick: () => model.send_msg("cancel") })
  const readout = add(bar, "span", "vs-readout")
  const alert = add(bar, "div", "vs-alert", { role: "alert" })
  const error = add(alert, "span", "vs-error-text")
  add(alert, "button", "vs-link", { textContent: "Dismiss", onclick: () => model.send_msg("dismiss") })

  follow(model, ["stage", "fraction"], () => {
    job.classList.toggle("vs-busy", Boolean(model.stage))
    stage.textContent = model.stage
    // Without a value the bar animates, even while it is hidden.
    if (model.fraction || !model.stage) progress.value = model.fraction
    else progress.removeAttribute("value")
  })
  follow(model, ["readout"], () => (readout.textContent = model.readout))
  follow(model, ["error"], () => {
    error.textContent = model.error
    alert.hidden = !model.error
  })
}
