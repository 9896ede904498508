// Runs first in every document and every worker. It tells network.rs of the timers that may send
// something later, and lets it decide on each message of a WebSocket, which DevTools cannot hold.
// Like the other files here, it is sent without its comments, so no string may span lines.
(function install() {
  if (self.__loopproofDecide) {
    return;
  }

  // A shorter timer has fired before the step's screenshot is taken.
  const SHORTEST_TOLD_MS = 20;
  // A longer chain of timers is a ticker.
  const LONGEST_CHAIN = 4;

  function tell(report) {
    self.__loopproofTell?.(JSON.stringify(report));
  }

  // ---- Timers ----

  const told = new Set();
  // The timer whose callback is running.
  let running = null;

  function watchTimers(setName, clearName, repeats) {
    const set = self[setName];
    const clear = self[clearName];

    self[setName] = (callback, delay, ...args) => {
      if (typeof callback !== "function") {
        return set(callback, delay);
      }
      const parent = running;
      const timer = { id: parent?.id, depth: (parent?.depth ?? 0) + 1 };
      const id = set(() => {
        told.delete(id);
        running = timer;
        try {
          callback.apply(self, args);
        } finally {
          running = null;
        }
      }, delay);
      if (delay >= SHORTEST_TOLD_MS && timer.depth <= LONGEST_CHAIN) {
        timer.id = id;
        told.add(id);
        tell({ kind: "timer", id, parent: parent?.id, delay: Math.ceil(delay), repeats });
      }
      return id;
    };

    self[clearName] = (id) => {
      if (told.delete(id)) {
        tell({ kind: "cleared", id });
      }
      clear(id);
    };
  }

  // ---- Sockets ----

  // For each socket, what waits to be done on it, in order.
  const queues = new WeakMap();
  // The messages that have no decision yet, by their numbers.
  const undecided = new Map();
  let messagesSoFar = 0;

  function enqueue(socket, job) {
    if (!queues.has(socket)) {
      queues.set(socket, []);
    }
    queues.get(socket).push(job);
    flush(socket);
  }

  function flush(socket) {
    const queue = queues.get(socket);
    while (queue[0]?.isDecided) {
      queue.shift().perform();
    }
  }

  // The page may use its buffer again while the message waits.
  function copyOf(data) {
    if (ArrayBuffer.isView(data)) {
      return data.buffer.slice(data.byteOffset, data.byteOffset + data.byteLength);
    }
    return data instanceof ArrayBuffer ? data.slice(0) : data;
  }

  function textOf(data, number) {
    if (data instanceof Blob) {
      // It cannot be read at once, so it must not be taken for any earlier one.
      return `blob ${"#".repeat(number % 1000)}`;
    }
    return data instanceof ArrayBuffer ? new TextDecoder().decode(data) : String(data);
  }

  function watchSockets() {
    const { send, close } = WebSocket.prototype;

    WebSocket.prototype.send = function (given) {
      if (this.readyState !== WebSocket.OPEN) {
        return send.call(this, given);
      }
      const data = copyOf(given);
      const number = ++messagesSoFar;
      const job = { socket: this, isDecided: false, perform: () => send.call(this, data) };
      undecided.set(number, job);
      enqueue(this, job);
      tell({ kind: "message", number, url: this.url, text: textOf(data, number).toWellFormed() });
    };

    WebSocket.prototype.close = function (...args) {
      enqueue(this, { isDecided: true, perform: () => close.apply(this, args) });
    };

    // Nothing that is sent through these could be held.
    delete self.WebSocketStream;
    delete self.WebTransport;
  }

  function decide(number, sends) {
    const job = undecided.get(number);
    undecided.delete(number);
    job.isDecided = true;
    if (!sends) {
      job.perform = () => {};
    }
    flush(job.socket);
  }

  Object.defineProperty(self, "__loopproofDecide", { value: decide });
  watchSockets();
  watchTimers("setTimeout", "clearTimeout", false);
  watchTimers("setInterval", "clearInterval", true);
})()
