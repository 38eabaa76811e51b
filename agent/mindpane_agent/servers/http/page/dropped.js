// Typing that Reset or a reload dropped. It is kept for this tab, oldest first, for each file.

const MOST_KEPT = 20;
const inMemory = new Map(); // A text can be too large for the browser's storage.

export function droppedFrom(key) {
  if (!inMemory.has(key)) inMemory.set(key, JSON.parse(sessionStorage.getItem(`dropped ${key}`) ?? "[]"));
  return inMemory.get(key);
}

export function setDropped(key, drafts) {
  inMemory.set(key, drafts.slice(-MOST_KEPT));
  try {
    sessionStorage.setItem(`dropped ${key}`, JSON.stringify(inMemory.get(key)));
  } catch {
    // It then lasts until the page is closed.
  }
}
