import { diff, lines } from "./diff.js";
import { element } from "./dom.js";
import { droppedFrom, setDropped } from "./dropped.js";
import { createEditor, newBuffer } from "./editor.js";
import { createClient } from "./memory-client.js";
import { bringCaretIntoView, scrollToLine, topLine } from "./scroll.js";

const CONTEXT_LINES = 1;
const RETRY_MS = 1000;
const AGENT = "memory/agent/";
const FILES = {
  memory: {
    title: "Memory",
    about: "What every agent should know about this project.",
    missing: "This project has no memory yet",
    hint: "Start from a template: overview, commands, architecture, conventions and known issues.",
    create: "Create Memory",
  },
  "system-context": {
    title: "System context",
    about: "Standing instructions for the main assistant. Worker agents never get them.",
    missing: "There are no standing instructions yet",
    hint: "Write what the assistant should always do, such as “Answer briefly”.",
    create: "Create System context",
  },
};

const $ = (id) => document.getElementById(id);
// Only what differs is set, so that screen readers do not announce it again.
const say = (id, text) => $(id).textContent === text || ($(id).textContent = text);
const opened = new Map(); // What the page keeps of each file, by project and name.
// The token is looked up each time, so that unsaved text outlives a server's new token.
const client = createClient({
  baseUrl: new URL(".", location).href,
  token: () => sessionStorage.getItem("token"),
  author: "Memory page",
});
const showInEditor = createEditor($("editor"), (text) => current.file.edit(text));
// The one way by which markup gets into the page. The server has escaped the file's own HTML.
const rules = { createHTML: (html) => html };
const rendered = globalThis.trustedTypes?.createPolicy("markdown", rules) ?? rules;
let current, stopFollowing, viewed, shownConflict;
let placed = null; // The pane that shows `current` and has been scrolled to its line.

function describe(name) {
  const agent = name.slice(AGENT.length);
  return (
    FILES[name] ?? {
      title: agent,
      about: "Memory that only this worker agent gets.",
      missing: "This agent has no memory yet",
      hint: "It gets this after the project’s memory.",
      create: "Create Memory",
    }
  );
}

async function listAgents() {
  const { id, agents } = await client.project();
  say("project", id);
  if (agents.join("/") === $("agents").dataset.names) return;
  $("agents").dataset.names = agents.join("/");
  const link = (name) =>
    Object.assign(element("a", "", name), { href: `#${AGENT}${encodeURIComponent(name)}` });
  $("agents").replaceChildren(...agents.map(link));
  render();
}

function nameIn(hash) {
  try {
    const name = decodeURIComponent(hash.slice(1));
    return /^(system-context|memory\/agent\/[^/]+)$/.test(name) ? name : "memory";
  } catch {
    return "memory";
  }
}

function navigate() {
  // The token comes in the fragment, which is never sent, and leaves the address bar at once.
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    sessionStorage.setItem("token", token);
    history.replaceState(null, "", location.pathname);
  }
  const name = nameIn(location.hash);
  open(name);
  stopFollowing?.();
  stopFollowing = current.file.subscribe(render);
  render();
}

function open(name) {
  const file = client.open(name);
  const { project } = file.getState();
  const key = `${project?.key} ${name}`;
  if (!opened.has(key)) {
    opened.set(key, { key, name, file, project, buffer: newBuffer(), line: 0, editing: false });
  }
  if (opened.get(key) !== current) leavePane();
  current = opened.get(key);
}

function leavePane() {
  if (placed && !placed.hidden) current.line = topLine(placed);
  placed = null;
}

function place(pane) {
  if (placed !== pane) scrollToLine(pane, current.line);
  placed = pane;
}

function render() {
  open(current.name);
  const state = current.file.getState();
  current.dirty = state.dirty;
  const words = describe(current.name);
  const locked = state.error?.status === 401;
  // Until the server takes the token, it may be serving another project.
  const hasText = state.dirty || (state.exists && !locked);
  document.title = `${state.dirty ? "• " : ""}${words.title} · mindpane`;
  for (const link of document.querySelectorAll("nav a")) {
    const name = nameIn(link.hash);
    link.ariaCurrent = name === current.name ? "page" : null;
    link.classList.toggle("unsaved", opened.get(`${state.project?.key} ${name}`)?.dirty ?? false);
  }
  say("title", words.title);
  say("about", words.about);
  say("live", state.live ? "Live" : state.loading ? "" : "Not connected");
  $("live").classList.toggle("on", state.live);

  const refused = sessionStorage.getItem("token") ? "The server did not accept that token." : "";
  say("error", locked ? refused : (state.error?.message ?? ""));
  $("error").hidden = !$("error").textContent;
  const other = [...opened.values()].find(({ dirty, project }) => dirty && state.project && project.key !== state.project.key);
  say("elsewhere", other ? `Unsaved text for ${other.project.id} is kept in this tab. Serve that project again to get it back.` : "");
  $("elsewhere").hidden = !other;
  $("sign-in").hidden = !locked;
  $("empty").hidden = hasText || state.loading || Boolean(state.error);
  say("empty-title", words.missing);
  say("empty-text", words.hint);
  say("create", words.create);

  renderActions(state, hasText);
  renderConflict(state);
  $("editor").hidden = !hasText || !current.editing;
  $("view").hidden = !hasText || current.editing;
  if (!hasText) return;
  if (!current.editing) return renderView(state.content);
  showInEditor(current.buffer, state.content);
  place($("editor"));
}

async function renderView(text) {
  const view = $("view");
  const isSame = viewed?.entry === current && viewed.text === text;
  if (!isSame || viewed.isDueAgain) {
    if (!isSame && (viewed?.entry !== current || !placed)) view.replaceChildren();
    const request = (viewed = { entry: current, text });
    if (!isSame) view.ariaBusy = true;
    const html = await client.render(text).catch((error) => error);
    if (request !== viewed) return;
    view.ariaBusy = null;
    if (typeof html === "string") {
      if (isSame) leavePane();
      view.innerHTML = rendered.createHTML(html);
    } else {
      if (!isSame) view.replaceChildren(asTyped(text)); // It is too long, or the server is gone.
      if (html.code !== "too_large") setTimeout(() => (request.isDueAgain = true) && render(), RETRY_MS);
    }
  }
  if (!view.ariaBusy && viewed.entry === current && !view.hidden) place(view);
}

function asTyped(text) {
  const block = element("pre", "raw");
  lines(text).forEach((part, line) => (block.appendChild(element("div", "", part)).dataset.line = line));
  return block;
}

function renderActions({ dirty, saving, conflict, loading }, hasText) {
  if (dirty) current.justSaved = false;
  say("status", saving ? "Saving…" : dirty ? "Unsaved" : current.justSaved ? "Saved" : "");
  say("mode", current.editing ? "View" : "Edit");
  $("undo").hidden = !droppedFrom(current.key).length || (!hasText && loading);
  $("mode").hidden = !hasText;
  $("save").hidden = $("reset").hidden = !hasText || (!current.editing && !dirty);
  $("save").disabled = !dirty || saving || Boolean(conflict);
  $("reset").disabled = !dirty || saving;
}

function renderConflict({ conflict, saved }) {
  $("conflict").hidden = !conflict;
  const shown = JSON.stringify(conflict && [saved, conflict]);
  if (shown === shownConflict) return;
  shownConflict = shown;
  if (!conflict) return;
  say("conflict-title", `This file ${conflict.exists ? "changed" : "was deleted"} while you were editing`);
  const rows = diff(lines(saved), lines(conflict.content)).flatMap(({ kept, removed, added }) =>
    kept?.map((text) => ["span", text]) ?? [...removed.map((text) => ["del", text]), ...added.map((text) => ["mark", text])],
  );
  const isNear = (index) =>
    rows.slice(Math.max(index - CONTEXT_LINES, 0), index + CONTEXT_LINES + 1).some(([tag]) => tag !== "span");
  $("theirs").replaceChildren();
  rows.forEach(([tag, text], index) => {
    if (isNear(index)) $("theirs").append(element(tag, "", text));
    else if (index === 0 || isNear(index - 1)) $("theirs").append(element("span", "gap", "⋯"));
  });
}

function setEditing(editing) {
  leavePane();
  current.editing = editing;
  render();
  if (editing) bringCaretIntoView($("editor"));
  (editing ? $("editor") : $("mode")).focus({ preventScroll: true });
}

async function saveWith(method) {
  const entry = current;
  if (!entry.file.getState().dirty) return;
  const isSaved = await entry.file[method]();
  entry.justSaved = isSaved && !entry.file.getState().dirty;
  render();
}

function keepDraft({ key, file }) {
  if (file.getDraft()) setDropped(key, [...droppedFrom(key), file.getDraft()]);
}

function reset() {
  keepDraft(current);
  current.file.reset();
  render();
}

/** What is typed now goes behind the other dropped texts, so that each press brings back another. */
function undoReset() {
  const [typed, dropped] = [current.file.getDraft(), droppedFrom(current.key)];
  setDropped(current.key, [...(typed ? [typed] : []), ...dropped.slice(0, -1)]);
  current.file.restore(dropped.at(-1));
}

/** The fragment names the open file, so a footnote is scrolled to. A path is copied, as it is not served. */
function followLink(event) {
  const address = event.target.closest("a[href]")?.getAttribute("href");
  if (!address || address.includes(":") && !address.startsWith("#")) return;
  event.preventDefault();
  if (address.startsWith("#")) $(address.slice(1))?.scrollIntoView({ block: "nearest" });
  else navigator.clipboard?.writeText(address).then(() => say("status", "Path copied"), () => {});
}

$("mode").onclick = () => setEditing(!current.editing);
$("save").onclick = () => saveWith("save");
$("overwrite").onclick = () => saveWith("overwrite");
$("reset").onclick = $("take").onclick = reset;
$("undo").onclick = undoReset;
$("view").onclick = followLink;
$("create").onclick = async () => (await current.file.create()) && setEditing(true);
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  event.target.reset();
  navigate();
};
addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "s") {
    event.preventDefault();
    saveWith("save");
  } else if (event.key === "Escape" && current.editing) setEditing(false);
});
addEventListener("beforeunload", (event) => {
  if ([...opened.values()].some(({ dirty }) => dirty)) event.preventDefault();
});
addEventListener("pagehide", ({ persisted }) => persisted || opened.forEach(keepDraft));
addEventListener("hashchange", navigate);
navigate();
client.watch(({ live, change }) => {
  if (live && (!change || change.kind === "memory")) listAgents().catch(() => {});
});
