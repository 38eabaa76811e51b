"""The orders that erase a text, a fact, a session, or what is in the trash."""

import glob
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.tracker import unpacked
from mindpane_store.care.erasure.order import DATA, Doomed, Order, Text
from mindpane_store.care.erasure.storage import SESSION
from mindpane_store.care.erasure.sweep import ErasureReport
from mindpane_store.care.erasure.theirs import LOG
from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.trash import Trash, Trashed
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.memory.facts import Facts
from mindpane_store.state.sessions.places import ENDINGS, Places
from mindpane_store.text.masking import secrets_in
from mindpane_store.text.parsing.encoding import with_line_feeds
from mindpane_store.text.secret_rules import ERASED
from mindpane_store.text.unicode import well_formed

TRASH = "the trash"
SHORTEST, LONGEST = 8, 100_000  # In characters.
_SHORT_PHRASE, _MOST_SESSIONS_FOR_A_PHRASE, _MOST_SESSIONS = 24, 20, 200
_GIVE_MORE = "Nothing was changed. Give more of the text around it."
# The files that formation fills, and those that repeat a session's title.
_FORMED = (
    *("facts.json", "memory/", "inbox.json", "proactive.json"),
    *(".internal/drafts/", ".internal/seen/", ".internal/proactive.json"),
)
_PROFILE = "facts.json", "profile.json", "agent_profile.json"
_TITLED = "pinned.json", "session-labels.json"


def of_text(text: str, subject: str = "a text") -> Order:
    text = well_formed(with_line_feeds(text)).strip()
    if len(text) > LONGEST:
        fix = "Erase it in parts, or erase its whole session."
        raise InvalidValueError(f"a text to erase may have at most {LONGEST:,} characters", fix)
    if not _is_long_enough(text):
        cause = f"a text of fewer than {SHORTEST} characters is too short to erase safely"
        raise InvalidValueError(cause, _GIVE_MORE)
    return Order(subject, [Text.of(text)])


def refuse_if_common(order: Order, report: ErasureReport) -> None:
    """Refuse to erase ordinary words that occur in very many places.

    A key may occur in any number.
    """
    texts = [text.plain for text in order.texts if text.plain and not text.within]
    if not texts or any(map(secrets_in, texts)) or order.subject.startswith("finding"):
        return
    places = [*report.erased.values(), *report.left]
    if shaped := next((place for place in places if place.found.in_structure), None):
        cause = "is put together with this text, as a key, a role, an id or a time"
        raise InvalidValueError(f"{cause}, so it is too common to erase", _GIVE_MORE, shaped.path)
    sessions = [place for place in places if place.what == SESSION or place.what.endswith(LOG)]
    words = [text for text in texts if not re.search(r"\d", text)]
    is_phrase = any(len(text) < _SHORT_PHRASE for text in words)
    most = _MOST_SESSIONS_FOR_A_PHRASE if is_phrase else _MOST_SESSIONS
    times = sum(place.found.places for place in sessions)
    if words and (len(sessions) > most or times > 10 * most):
        cause = f"this text is too common to erase: sessions hold it {times:,} times"
        raise InvalidValueError(cause, _GIVE_MORE)


def of_fact(facts: Facts, prefix: str) -> Order:
    """Make the order that erases a fact and its quotation, even if it was forgotten earlier."""
    fact = facts.as_last_worded(prefix)
    texts = _texts([fact.quote])
    # A preference such as "TypeScript" is also an ordinary word, so it is erased only from memory.
    texts += _texts([fact.text], () if fact.kind in ("fact", "log") else _PROFILE)
    if not texts:
        fix = "Forget it, and use `mindpane erase` with more of the text around it."
        raise InvalidValueError(f"the fact {fact.id} is too short to erase safely", fix)
    texts += _texts(facts.restatements(fact), _FORMED)
    return Order(f"fact {fact.id}", texts, facts=[fact.id])


def of_session(workspace: Workspace, catalog: Catalog, facts: Facts, session_id: str) -> Order:
    """Make the order that erases a session, its subagents' runs and the memory formed from it."""
    order = Order(f"session {session_id}")
    titles = catalog.ask(lambda listing: _add_listed(order, catalog, listing, session_id))
    if not order.logs:
        order.sessions = order.sessions or [session_id]
        places = Places(workspace.data_folder, workspace.project_folder)
        for name in order.sessions:
            own = places.exact(name)
            for folder in [own.place.folder] if own else workspace.folders:
                stem = own.path.stem if own else name
                names = _session_names(folder, stem, own and own.path)
                order.files.append(_doomed(workspace, folder, names, time.time()))
                titles += (e.label for e in Trash(folder).entries() if e.path.stem == stem)
    order.texts += _texts(titles, _TITLED)
    return _with_formed(order, facts, order.sessions)


def of_formed(facts: Facts, session_id: str) -> Order:
    """Make the order that erases the memory formed from a session, and leaves the session."""
    return _with_formed(Order(f"memory of {session_id}"), facts, [session_id])


def _with_formed(order: Order, facts: Facts, sessions: list[str]) -> Order:
    """Add the facts formed from these sessions to an order, sparing words that others also gave."""
    others = [fact for fact in facts.all() if fact.session not in sessions]
    elsewhere = "\n".join(f"{fact.topic}\n{fact.text}\n{fact.quote}" for fact in others)
    for fact in (fact for fact in facts.all() if fact.session in sessions):
        order.facts.append(fact.id)
        with suppress(StoreError):  # History may no longer hold the words of a forgotten fact.
            fact = facts.as_last_worded(fact.id)
        within = _FORMED if fact.kind in ("fact", "log") else _PROFILE
        title = [fact.topic] if fact.kind == "log" else []
        for texts, files in (
            ([fact.text, *fact.text.split("\n")], within),
            ([fact.quote], _FORMED),
            (title, ("facts.json", "memory/daily/")),
        ):
            order.texts += _texts((text for text in texts if text not in elsewhere), files)
    return order


def of_trashed(workspace: Workspace, entries: list[Trashed]) -> Order:
    order, going = Order(TRASH), {entry.id for entry in entries}
    for entry in entries:
        folder = workspace.folder_of(entry.kept_at)
        names = [name := folder.relative(entry.path)]
        if name.startswith("sessions/"):
            names = [
                n
                for n in _session_names(folder, entry.path.stem, entry.path)
                if n.endswith(entry.path.name)
            ]
            is_pinned = os.path.exists(workspace.data_dir / _TITLED[0])
            order.texts += _texts([entry.label] if is_pinned else [], _TITLED)
        others = (e for e in Trash(folder).entries() if folder.relative(e.path) in names)
        spared = [other.id for other in others if other.id not in going]
        doomed = _doomed(workspace, folder, names or [name], entry.deleted_at)
        order.files.append(doomed._replace(spared=spared))
    return order


def key_of(workspace: Workspace, folder: Folder) -> str:
    return DATA if folder.root == workspace.data_dir else os.path.realpath(folder.root.parent)


def _add_listed(order: Order, catalog: Catalog, listing: Listing, session_id: str) -> list[str]:
    """Add a session and its subagents' runs to an order, and return their titles."""
    rows = [*filter(None, [listing.find(session_id)])]
    for row in rows:
        rows += (run for run in listing.subagents(row) if run not in rows)
        order.sessions.append(row.id)
        # Include copies of it in other folders and among the kept copies.
        sql = "SELECT e.origin, address FROM sessions JOIN entries AS e USING (key) WHERE id = ?"
        for number, address in catalog.database.rows(sql, re.sub(r"~\d+$", "", row.id)):
            origin = listing.origins.get(number)
            if origin and origin.kind == row.source != OWN_SOURCE:
                order.logs.append(name := origin.name_of(unpacked(address)))
                stem = glob.escape(name.partition("/")[2])
                copies = [f"kept/{origin.kind}/{above}{stem}.json*" for above in ("", "*/")]
                order.files.append(Doomed(DATA, [], copies, time.time()))
    return [row.title for row in rows]


def _session_names(folder: Folder, stem: str, own: Path | None) -> list[str]:
    """Return every name that a session's file may have had, unless another file has it now."""
    endings = (*ENDINGS, *map(str.upper, ENDINGS))
    names = [f"sessions/{within}{stem}{end}" for within in ("", "archive/") for end in endings]
    return [n for n in names if folder.root / n == own or not os.path.lexists(folder.root / n)]


def _doomed(workspace: Workspace, folder: Folder, names: list[str], until: float) -> Doomed:
    copies: list[str] = []
    for name in names:
        path = folder.root / name
        patterns = {
            "drafts/{}.json": folder.key_for(path),
            "migrated/*/{}": name,
            "broken/????????T??????-????-{}.kept": path.name[-50:],
            "seen{}.seen": os.path.join(os.path.realpath(path.parent), path.name),
        }
        copies += (f".internal/{form.format(glob.escape(part))}" for form, part in patterns.items())
    return Doomed(key_of(workspace, folder), names, [*dict.fromkeys(copies)], until)


def _texts(texts: Iterable[str], within: tuple[str, ...] = ()) -> list[Text]:
    wanted = dict.fromkeys(text.removesuffix("…").strip() for text in texts)
    return [Text.of(text, within) for text in wanted if _is_long_enough(text)]


def _is_long_enough(text: str) -> bool:
    """Return True if a text is long enough to erase. The mask's own letters do not count."""
    return len("".join(text.lower().replace(ERASED, "").split())) >= SHORTEST
