// A slice view's conversation with Python, one request at a time. slices.py describes the messages.

const PATIENCE_MS = 1000
const LONGEST_WAIT_MS = 16_000
const PAUSE_MS = 16

class SliceLink {
  // `wanted()` gives the key, tile and held picture for a request; `receive(answer)` takes its answer.
  constructor(model, wanted, receive) {
    Object.assign(this, { model, wanted, receive })
    this.name = Math.random().toString(36)
    this.serial = this.answered = 0
    this.version = this.announced = -1
    this.patience = PATIENCE_MS
    // Each edit overrides Python's state until the request that carried it is answered.
    this.edits = new Map()
    this.clicks = []
    model.on("msg:custom", (message) => this.closed || this.hear(message))
  }

  get unconfirmed() {
    return Object.fromEntries([...this.edits].map(([name, { value }]) => [name, value]))
  }

  edit(name, value) {
    this.edits.set(name, { value, serial: this.serial + 1 })
    this.ask()
  }

  forget() {
    this.edits.clear()
    this.clicks = []
  }

  ask() {
    this.due = true
    this.timer ??= setTimeout(() => this.send())
  }

  send() {
    this.timer = null
    if (this.closed || !this.due) return
    this.due = false
    const serial = ++this.serial
    const fresh = [...this.edits].filter(([, edit]) => edit.serial === serial)
    const edits = Object.fromEntries(fresh.map(([name, { value }]) => [name, value]))
    this.model.send_msg({ from: this.name, serial, edits, clicks: this.clicks.splice(0), ...this.wanted() })
    this.timer = setTimeout(() => {
      this.patience = Math.min(2 * this.patience, LONGEST_WAIT_MS)
      this.due = true
      this.send()
    }, this.patience)
  }

  hear(message) {
    if (message.to === this.name && message.serial > this.answered) {
      this.answered = message.serial
      this.version = message.version
      for (const [name, { serial }] of this.edits) if (serial <= message.serial) this.edits.delete(name)
      if (message.serial === this.serial) {
        clearTimeout(this.timer)
        this.patience = PATIENCE_MS
        this.timer = setTimeout(() => this.send(), PAUSE_MS)
      }
      this.receive(message)
    }
    this.announced = Math.max(this.announced, message.version)
    if (this.announced > this.version && this.answered === this.serial) this.ask()
  }
}
