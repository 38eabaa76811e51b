"""Skills in the data folder: offered by description, and loaded on demand."""

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from mindpane_store import BrokenFileError, NotFoundError, Store, StoreError
from mindpane_store.files.names import existing_spelling
from mindpane_store.files.text_file import TextFile
from mindpane_store.text.parsing.dates import iso
from mindpane_store.text.parsing.front_matter import front_matter, without_front_matter
from mindpane_store.text.unicode import well_formed


class Skill(NamedTuple):
    """A skill, whose `id` is its folder's name. One with a `problem` is shown but not offered."""

    id: str
    name: str
    description: str
    instructions: str
    version: str
    path: Path
    enabled: bool
    problem: str


def all_skills(store: Store) -> list[Skill]:
    folders = sorted((store.data_dir / "skills").glob("[!.]*/"))
    files = (existing_spelling(folder, "SKILL.md") for folder in folders)
    return [_read(store, file) for file in files if file.is_file()]


def enabled_skills(store: Store) -> list[Skill]:
    return [skill for skill in all_skills(store) if skill.enabled and not skill.problem]


def load_skill(store: Store, name: str) -> str:
    """Return a skill's instructions, and count that as a use."""
    skills = enabled_skills(store)
    skill = next(
        (s for s in skills if name.casefold() in (s.name.casefold(), s.id.casefold())), None
    )
    if skill is None:
        fix = f"The skills are: {', '.join(s.name for s in skills) or 'none'}."
        raise NotFoundError(f"there is no skill {name!r}", fix)
    with store.warn_on_failure():
        state = {"enabled": True, "loaded": True, "loadedAt": iso(datetime.now(UTC))}
        version = {"version": skill.version} if skill.version else {}
        store.skill_states.set(skill.id, state | {"errorMessage": ""} | version)
        store.profile.record_skill_use(skill.name)
    return skill.instructions


def _read(store: Store, path: Path) -> Skill:
    skill_id, problem = path.parent.name, ""
    text, fields = "", {}
    try:
        text = TextFile(store.data_folder, path).read()
        found = front_matter(text).items()
        fields = {k: " ".join(well_formed(v).split()) for k, v in found if isinstance(v, str)}
    except BrokenFileError as error:
        problem = f"{path}: {error.problem}. Correct it in an editor."
    except StoreError as error:
        problem = str(error)
    if not problem and not fields.get("description"):
        problem = (
            f"{path}: it has no description. Start the file with `---`, `description: ...` and "
            "`---` lines."
        )
    state = store.skill_states.get(skill_id)
    enabled = state is None or state.enabled
    name, description = fields.get("name") or skill_id, fields.get("description", "")
    instructions = without_front_matter(text).strip()
    return Skill(
        skill_id, name, description, instructions, fields.get("version", ""), path, enabled, problem
    )
