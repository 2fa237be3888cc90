// Panel 1.9 writes each value that a React widget has drawn back to its model. In a busy browser a newer
// value has come by then, and the older one replaces it as if the user had chosen it. Here only the widget's
// own changes are written. Panel 1.12 does that itself, and does not call this method.
{
  const component = Bokeh.Panel.ReactComponent.prototype
  const source = component._render_code
  const setter = `React.useCallback((change) => {
    if (target.model.events.includes(resolvedProp)) return setValue(change)
    const next = typeof change === "function" ? change(targetModel.attributes[resolvedProp]) : change
    setValue(next)
    targetModel.setv({ [resolvedProp]: next })
  }, [])`
  component._render_code = function () {
    return source
      .call(this)
      .replace("targetModel.setv({ [resolvedProp]: value })", "")
      .replace("return [value, setValue]", `return [value, ${setter}]`)
  }
}

// A table is built a moment after it is made. New columns in that moment raise an error, which loses the rest
// of the server's message, and Panel 1.9 drops new rows. Here both wait until the table is built.
{
  const view = Bokeh.Panel.DataTabulator.prototype.default_view.prototype
  const listen = view.init_callbacks
  view.init_callbacks = function () {
    listen.call(this)
    const { model, tabulator } = this
    const [columns, rows] = [model.columns, model.source.data]
    tabulator.setColumns = () => {}
    tabulator.on("tableBuilt", () => {
      delete tabulator.setColumns
      if (model.columns !== columns) model.properties.columns.change.emit()
      if (model.source.data !== rows) model.source.properties.data.change.emit()
    })
  }
}
