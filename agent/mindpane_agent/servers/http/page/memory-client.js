// A client for mindpane's memory files. It has no dependencies, and any page may import it.
//
//   const memory = createClient({ token }).open("memory");
//   memory.subscribe((state) => console.log(state.content));

const RETRY_MS = 1000;

/** `status` is 0 if the server could not be reached. */
export class ApiError extends Error {
  constructor(message, code, status) {
    super(message);
    Object.assign(this, { name: "ApiError", code, status });
  }
}

/** `token` may be a function that gives it. `author` names this client in a file's history. */
export function createClient({ baseUrl = "", token = "", author = "web page" } = {}) {
  const root = `${baseUrl.replace(/\/$/, "")}/api/v1`;

  async function request(path, { headers, ...options } = {}) {
    const secret = typeof token === "function" ? token() : token;
    const identity = { "X-Mindpane-Author": author };
    if (secret) identity.Authorization = `Bearer ${secret}`;
    let response;
    try {
      response = await fetch(root + path, { ...options, headers: { ...identity, ...headers } });
    } catch {
      throw new ApiError("Cannot reach mindpane. Is `mindpane serve` running?", "offline", 0);
    }
    if (response.ok) return response;
    const { error, code } = await response.json().catch(() => ({}));
    throw new ApiError(error ?? `The server answered ${response.status}.`, code, response.status);
  }

  const documents = new Map();
  const client = {
    /** Resolves to `{id, key, agents, template}`. */
    async project() {
      const [project] = (await (await request("/projects")).json()).data;
      // The same address may serve another project after a restart.
      documents.forEach(({ enter }) => enter(project));
      return project;
    },
    /** Resolves to Markdown as HTML, in which all raw HTML is escaped. */
    async render(content) {
      const response = await request("/render", { method: "POST", body: JSON.stringify({ content }) });
      return (await response.json()).data.html;
    },
    /** Calls back with `{live, change}`. Without `change`, anything may have changed. */
    watch: changeFeed(request),
    /** `name` is "memory", "system-context" or "memory/agent/NAME". */
    open(name = "memory") {
      if (!documents.has(name)) documents.set(name, openDocument(name, request, client));
      return documents.get(name).file;
    },
  };
  return client;
}

// EventSource cannot send a token, so the stream is read with fetch. It is shared, and closed
// while the tab is hidden, because a browser allows only six connections to one server.
function changeFeed(request) {
  const listeners = new Set();
  let connection = null;
  let live = false;
  const tell = (change) => listeners.forEach((listener) => listener({ live, change }));

  async function listen(signal) {
    const response = await request("/events", { signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let part; !(part = await reader.read()).done; ) {
      if (!live) {
        live = true;
        tell();
      }
      const lines = (rest + part.value).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data:")) tell(JSON.parse(line.slice(5)));
    }
  }

  async function stayConnected(signal) {
    while (!signal.aborted) {
      await listen(signal).catch(() => {});
      if (signal.aborted) return;
      live = false;
      tell();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  function adjust() {
    const wanted = listeners.size > 0 && !globalThis.document?.hidden;
    if (wanted && !connection) {
      connection = new AbortController();
      stayConnected(connection.signal);
    } else if (!wanted && connection) {
      connection.abort();
      connection = null;
      live = false;
    }
    const method = listeners.size ? "addEventListener" : "removeEventListener";
    globalThis.document?.[method]("visibilitychange", adjust);
  }

  return (listener) => {
    listeners.add(listener);
    adjust();
    if (live) listener({ live });
    return () => {
      listeners.delete(listener);
      adjust();
    };
  };
}

function openDocument(name, request, client) {
  const kind = name === "system-context" ? "context" : "memory";
  const listeners = new Set();
  let base = null; // The version that `draft` started from: `{exists, content, etag}`.
  let newer = null; // A later version, held back because there is a draft.
  let draft = null;
  let flags = { saving: false, live: false, error: null };
  let project = null; // The one that `base`, `newer` and `draft` belong to.
  const setAside = new Map(); // The drafts of other projects, by their keys.
  let state, unwatch, waitingRead;
  let queue = Promise.resolve();

  function publish(changed) {
    flags = { ...flags, ...changed };
    // While a save is under way, a draft that equals the old text is still an edit.
    if (!flags.saving) {
      if (newer && [null, base?.content, newer.content].includes(draft)) {
        [base, newer, draft] = [newer, null, null];
      }
      if (draft === base?.content) draft = null;
    }
    state = Object.freeze({
      ...flags,
      project: project && { id: project.id, key: project.key },
      loading: !base && !flags.error,
      exists: base?.exists ?? false,
      saved: base?.content ?? "",
      content: draft ?? base?.content ?? "",
      dirty: draft !== null,
      conflict: newer && { exists: newer.exists, content: newer.content },
    });
    listeners.forEach((listener) => listener(state));
  }

  // One request at a time, so that a slow read can never undo a later save.
  function inTurn(work) {
    queue = queue.then(work).catch((error) => {
      publish({ error, saving: false });
      return false;
    });
    return queue;
  }

  function enter(served) {
    if (served.key === project?.key) return;
    if (draft !== null) setAside.set(project.key, { base, draft });
    project = served;
    ({ base, draft } = setAside.get(project.key) ?? { base: null, draft: null });
    setAside.delete(project.key);
    newer = null;
    publish();
  }

  function send({ headers, ...options } = {}) {
    const path = [project.id, ...name.split("/")].map(encodeURIComponent).join("/");
    return request(`/projects/${path}`, { ...options, headers: { ...headers, "X-Mindpane-Project": project.key } });
  }

  async function read() {
    await client.project();
    const response = await send();
    const version = { ...(await response.json()).data, etag: response.headers.get("ETag") };
    if (!base) base = version;
    else newer = version.etag === base.etag ? null : version;
  }

  async function write(content, over) {
    const { key } = project;
    publish({ saving: true, error: null });
    try {
      const response = await send({
        method: "PUT",
        headers: { "Content-Type": "application/json", "If-Match": over.etag },
        body: JSON.stringify({ content }),
      });
      [base, newer] = [{ exists: true, content, etag: response.headers.get("ETag") }, null];
    } catch (error) {
      if (error.status !== 412) throw error;
      await read();
    }
    publish({ saving: false });
    return project.key === key && base.content === content;
  }

  function refresh() {
    waitingRead ??= inTurn(async () => {
      waitingRead = null;
      await read();
      publish({ error: null });
    });
    return waitingRead;
  }

  function edit(text) {
    if (!base) throw new Error("The text has not been loaded yet, so it cannot be edited.");
    draft = text;
    publish();
  }

  /** Brings a draft back. If the file has changed since, that shows as a conflict. */
  function restore(dropped) {
    const latest = newer ?? base;
    ({ base, draft } = dropped);
    newer = latest?.etag === base?.etag ? null : latest;
    publish();
  }

  publish();
  const file = {
    /** `{content, saved, exists, dirty, conflict, project, loading, saving, live, error}`. */
    getState: () => state,
    /** Loads the file, and follows it until the returned function is called. */
    subscribe(listener) {
      listeners.add(listener);
      unwatch ??= client.watch(({ live, change }) => {
        if (live !== flags.live) publish({ live });
        if (!change || change.kind === kind) refresh();
      });
      refresh();
      return () => {
        listeners.delete(listener);
        if (listeners.size > 0) return;
        unwatch?.();
        unwatch = null;
      };
    },
    refresh,
    edit,
    /** Saves `text`, or the edited content. Resolves to false on a conflict or an error. */
    save(text) {
      if (typeof text === "string") edit(text);
      return inTurn(() => draft === null || write(draft, base));
    },
    /** Saves over the version in `conflict`, and over no later one. */
    overwrite() {
      const seen = newer;
      return inTurn(() => draft === null || write(draft, seen ?? base));
    },
    /** The unsaved text and the version that it started from, as plain data for `restore`. */
    getDraft: () => (draft === null ? null : { base, draft }),
    restore,
    /** Drops unsaved edits, and shows the newest version. Returns a function that undoes this. */
    reset() {
      const [dropped, key] = [{ base, draft }, project?.key];
      draft = null;
      publish();
      return () => project?.key === key && restore(dropped);
    },
    /** Makes a file that does not exist. The project's memory starts from the template. */
    create() {
      return inTurn(async () => {
        await read();
        publish();
        const text = name === "memory" ? project.template : "";
        return !base.exists && write(text, base);
      });
    },
  };
  return { file, enter };
}
