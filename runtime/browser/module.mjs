// Calls a module's defs by the packed convention of <tdsl/runtime.h>, whose structs the offsets below follow.
// tdsl puts `built` before this text: the names of the module's files and symbols, and how it was linked.
/* global built */

const PAGE = 65536;
const WORKER_NAME = "tdsl worker";
const [WORKSPACE_TOO_SMALL, OUTPUT_TOO_SMALL] = [1, 2];
const [TAG_INTEGER, TAG_HANDLE, TAG_TENSOR] = [0, 2, 3];
// By DLPack's code and bits. Half floats are their bits, and a bool is a byte.
const ARRAYS = {
  0: { 8: Int8Array, 16: Int16Array, 32: Int32Array, 64: BigInt64Array },
  1: { 8: Uint8Array, 16: Uint16Array, 32: Uint32Array, 64: BigUint64Array },
  2: { 16: Uint16Array, 32: Float32Array, 64: Float64Array },
  4: { 16: Uint16Array },
  6: { 8: Uint8Array },
};

const product = (extents) => extents.reduce((a, b) => a * b, 1);

// A series whose terms are all positive, so that nothing cancels.
function erf(x) {
  if (!(Math.abs(x) < 6)) return Math.sign(x);
  let sum = 0;
  for (let n = 1, term = x; sum + term !== sum; term *= (2 * x * x) / (n += 2)) sum += term;
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * (sum || x);
}

// What the code may import: the C library's functions, and what the pool needs of a system.
function importsFor(memory, pool) {
  const bytes = () => new Uint8Array(memory.buffer);
  const copy = (to, from, count) => (bytes().copyWithin(to >>> 0, from >>> 0, (from >>> 0) + count), to);
  const { exp, expm1, log, log1p, tanh, sin, cos, atan } = Math;
  const env = { memory, exp, expm1, log, log1p, tanh, sin, cos, atan, erf, memcpy: copy, memmove: copy, ...pool };
  env.pow = (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y);
  env.fmod = (x, y) => x % y;
  env.memset = (to, value, count) => (bytes().fill(value, to >>> 0, (to >>> 0) + count), to);
  env.tdsl_clock_nanoseconds = () => BigInt(Math.round((performance.timeOrigin + performance.now()) * 1e3)) * 1000n;
  return { env };
}

async function bytesOf(source) {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (source.protocol === "file:") return (await import(/* webpackIgnore: true */ "node:fs/promises")).readFile(source);
  const response = await fetch(source);
  if (!response.ok) throw new Error(`cannot fetch ${source}: ${response.status} ${response.statusText}`);
  return new Uint8Array(await response.arrayBuffer());
}

// The memory above the module's own data, given out from the bottom up.
class Heap {
  constructor(memory, top) {
    this.memory = memory;
    this.top = top;
    this.view = new DataView(memory.buffer);
  }

  take(bytes) {
    const start = Math.ceil(this.top / 64) * 64;
    const missing = start + bytes - this.memory.buffer.byteLength;
    if (missing > 0) this.memory.grow(Math.ceil(missing / PAGE));
    if (missing > 0) this.view = new DataView(this.memory.buffer);
    this.top = start + bytes;
    return start;
  }

  word(place) {
    return this.view.getUint32(place, true);
  }

  numbers(place, count) {
    return Array.from({ length: count }, (_, i) => Number(this.view.getBigInt64(place + 8 * i, true)));
  }

  text(place) {
    const bytes = new Uint8Array(this.memory.buffer, place);
    return new TextDecoder().decode(bytes.slice(0, bytes.indexOf(0)));
  }

  put(Type, values) {
    const place = this.take(values.length * Type.BYTES_PER_ELEMENT);
    new Type(this.memory.buffer, place, values.length).set(values);
    return place;
  }

  // A DLTensor, with room for its elements.
  tensor({ Type, code, bits }, shape) {
    const data = this.take(product(shape) * Type.BYTES_PER_ELEMENT);
    const extents = this.put(BigInt64Array, shape.map(BigInt));
    const place = this.put(Uint32Array, [data, 1, 0, shape.length, code | (bits << 8) | (1 << 16), extents, 0, 0, 0, 0]);
    const shapeNow = () => this.numbers(extents, shape.length);
    const elements = () => new Type(this.memory.buffer, data, product(shapeNow()));
    return { tag: TAG_TENSOR, value: place, shape: shapeNow, elements };
  }
}

function readArgument(heap, place) {
  const [name, type, shape, rank, tag, code, bits] = [0, 1, 2, 3, 4, 5, 6].map((i) => heap.word(place + 4 * i));
  const Type = ARRAYS[code][bits];
  return { name: heap.text(name), type: heap.text(type), shape: heap.numbers(shape, rank), tag, code, bits, Type };
}

// Copies an argument in. Elements alone will do where they leave no doubt of the shape.
function placeInput(heap, parameter, given) {
  const refuse = (fault) => {
    throw new TypeError(`the argument '${parameter.name}', of type ${parameter.type}, ${fault}`);
  };
  if (given === undefined || given === null) refuse("is missing");
  if (parameter.tag === TAG_INTEGER) {
    return Number.isSafeInteger(given) ? { tag: TAG_INTEGER, value: given } : refuse("must be a whole number");
  }
  const data = given.data ?? given;
  if (!(data instanceof parameter.Type)) refuse(`must be a ${parameter.Type.name}`);
  const fixed = parameter.shape.filter((extent) => extent >= 0);
  if (!given.shape && fixed.length + 1 < parameter.shape.length) refuse("must be given as {data, shape}");
  const shape = given.shape ?? parameter.shape.map((extent) => (extent >= 0 ? extent : data.length / product(fixed)));
  if (!shape.every((extent) => Number.isSafeInteger(extent) && extent >= 0) || product(shape) !== data.length) {
    refuse(`cannot have ${data.length} elements${given.shape ? ` and the shape [${shape}]` : ""}`);
  }
  const tensor = heap.tensor(parameter, [...shape]);
  tensor.elements().set(data);
  return { ...tensor, state: parameter.type.startsWith("inout ") ? data : null };
}

// One def, from its `tdsl_function_info`.
function readDef(heap, table, place) {
  const [name, , call, measure, message, list, , , inputCount, outputCount] = Array.from({ length: 10 }, (_, i) =>
    heap.word(place + 4 * i),
  );
  const all = Array.from({ length: inputCount + outputCount }, (_, i) => readArgument(heap, list + 28 * i));
  const [parameters, outputs] = [all.slice(0, inputCount), all.slice(inputCount)];
  const invoke = (entry, values) =>
    table.get(entry)(
      heap.put(BigInt64Array, values.map(({ value }) => BigInt(value))),
      heap.put(Int32Array, values.map(({ tag }) => tag)),
      values.length,
    );
  const check = (status) => {
    if (status !== 0) throw Object.assign(new Error(heap.text(table.get(message)(status) >>> 0)), { status });
  };

  function run(given) {
    const inputs = parameters.map((parameter) => placeInput(heap, parameter, given[parameter.name]));
    const count = outputs.reduce((sum, output) => sum + output.shape.length, 1);
    const sizes = heap.take(8 * count);
    check(invoke(measure, [...inputs, { tag: TAG_HANDLE, value: sizes }]));
    let [bytes, ...extents] = heap.numbers(sizes, count);
    // Where data decides a size, the call says that it had too little room, and is made again.
    let shapes = outputs.map(({ shape }) => extents.splice(0, shape.length).map((n) => (n < 0 ? 16 : n)));
    for (const top = heap.top; ; heap.top = top) {
      const results = outputs.map((output, i) => heap.tensor(output, shapes[i]));
      const workspace = heap.tensor({ Type: Uint8Array, code: 1, bits: 8 }, [bytes]);
      const status = invoke(call, [...inputs, ...results, workspace]);
      if (status === WORKSPACE_TOO_SMALL) {
        bytes = 2 * bytes + PAGE;
      } else if (status === OUTPUT_TOO_SMALL) {
        shapes = results.map((result, i) => (product(result.shape()) > product(shapes[i]) ? result.shape() : shapes[i]));
      } else {
        check(status);
        for (const input of inputs) input.state?.set(input.elements());
        const copies = results.map((result) => ({ data: result.elements().slice(), shape: result.shape() }));
        return Object.fromEntries(outputs.map((output, i) => [output.name, copies[i]]));
      }
    }
  }

  const runAndTidy = (given = {}) => {
    const top = heap.top;
    try {
      return run(given);
    } finally {
      heap.top = top;
    }
  };
  return [heap.text(name), runAndTidy];
}

// A worker can only start while the page is idle, so all are ready before the first call.
function startWorker(code, memory, stackTop) {
  return new Promise((resolve, reject) => {
    const worker = new Worker(import.meta.url, { type: "module", name: WORKER_NAME });
    worker.onmessage = () => resolve(worker);
    worker.onerror = (event) => reject(new Error(`a worker cannot start: ${event.message ?? import.meta.url}`));
    worker.postMessage({ code, memory, stackTop });
  });
}

if (globalThis.WorkerGlobalScope && globalThis.name === WORKER_NAME) {
  globalThis.onmessage = ({ data: { code, memory, stackTop } }) => {
    const pool = { tdsl_usable_cpus: () => 1, tdsl_worker_start: () => 0 };
    const { exports } = new WebAssembly.Instance(code, importsFor(memory, pool));
    exports.__stack_pointer.value = stackTop;
    globalThis.onmessage = ({ data: [work, argument] }) => exports.__indirect_function_table.get(work)(argument);
    globalThis.postMessage("ready");
  };
}

export async function load(options = {}) {
  const beside = (name) => new URL(name, import.meta.url);
  const code = await WebAssembly.compile(await bytesOf(options.wasm ?? beside(built.wasm)));
  const shared = built.threads > 1;
  const memory = new WebAssembly.Memory({ initial: built.pages, ...(shared && { shared, maximum: built.mostPages }) });
  let workers = [];
  let started = 0;
  const pool = {
    tdsl_usable_cpus: () => workers.length + 1,
    tdsl_worker_start: (...task) => (started < workers.length ? (workers[started++].postMessage(task), 1) : 0),
  };
  const { exports } = await WebAssembly.instantiate(code, importsFor(memory, pool));
  const heap = new Heap(memory, exports.__heap_base.value);

  if (built.weights) {
    const bytes = await bytesOf(options.weights ?? beside(built.weights));
    const status = exports[`${built.stem}_set_weights`](heap.put(Uint8Array, bytes), bytes.length);
    if (status !== 0) throw new Error(heap.text(exports[`${built.stem}_message`](status)));
  }
  if (shared && globalThis.crossOriginIsolated) {
    const length = Math.min(built.threads, options.threads ?? navigator.hardwareConcurrency) - 1;
    const start = () => startWorker(code, memory, heap.take(built.stackBytes) + built.stackBytes);
    workers = await Promise.all(Array.from({ length }, start));
  }

  const info = exports[`${built.stem}_info`].value;
  const defs = Array.from({ length: heap.word(info + 4) }, (_, i) =>
    readDef(heap, exports.__indirect_function_table, heap.word(info + 12) + 44 * i),
  );
  const close = () => workers.splice(0).forEach((worker) => worker.terminate());
  return { defs: Object.fromEntries(defs), threads: workers.length + 1, close };
}
