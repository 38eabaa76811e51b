"""Project memory, each agent's memory and the system context, with ETags."""

import asyncio
import hashlib
import os
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Request, Response
from pydantic import BaseModel, Field

from mindpane_agent.servers.http.markdown import render
from mindpane_agent.servers.http.requests import Author, ServedStore, documented_body, read_body
from mindpane_agent.servers.http.responses import HttpError, Ok
from mindpane_store import NotFoundError, Store
from mindpane_store.files.authors import authored_by
from mindpane_store.files.text_file import TextFile
from mindpane_store.state.memory.project import TEMPLATE
from mindpane_store.text.unicode import well_formed

router = APIRouter(tags=["memory"])
ETags = Annotated[str | None, Header()]
ProjectKey = Annotated[
    str | None, Header(alias="X-Mindpane-Project", description="The project's `key`, as a guard")
]
_LONGEST_RENDERED = 500_000


class Project(BaseModel):
    id: str
    key: str = Field(description="Differs between two projects, even if their `id` is the same")
    agents: list[str]
    template: str


class Document(BaseModel):
    exists: bool
    content: str

    @property
    def etag(self) -> str:
        """Return an ETag made from the text alone, so that it outlives a restart and a `touch`."""
        digest = hashlib.sha256(self.content.encode()).hexdigest()[:32]
        return f'"{digest}"' if self.exists else '"missing"'

    def matches(self, header: str) -> bool:
        # Shells drop the quotes, and proxies that compress add W/.
        tags = {tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")}
        return self.etag.strip('"') in tags or ("*" in tags and self.exists)


class NewText(BaseModel):
    content: str


class Saved(BaseModel):
    saved: bool = True


class Rendered(BaseModel):
    html: str


@router.post("/render", openapi_extra=documented_body(NewText))
async def render_markdown(request: Request) -> Ok[Rendered]:
    """Render Markdown as the Memory page shows it. Raw HTML stays text, and nothing is loaded."""
    text = (await read_body(request, NewText)).content
    if len(text) > _LONGEST_RENDERED:
        message = f"the text is over {_LONGEST_RENDERED:,} characters. Show it as it is."
        raise HttpError(413, "too_large", message)
    return Ok(data=Rendered(html=await asyncio.to_thread(render, text)))


@router.get("/projects")
def list_projects(store: ServedStore) -> Ok[list[Project]]:
    """List the one project served, its agents that have a memory, and a memory's template."""
    project = Project(
        id=_project_id(store),
        key=_project_key(store),
        agents=list(map(well_formed, store.memory.agents())),
        template=TEMPLATE,
    )
    return Ok(data=[project])


def _project_id(store: Store) -> str:
    return well_formed(store.project_dir.name) or "root"


def _project_key(store: Store) -> str:
    return hashlib.sha256(os.fsencode(f"{store.project_dir}\0{store.data_dir}")).hexdigest()[:16]


def _project(id: str, store: ServedStore, key: ProjectKey = None) -> Store:
    if key not in (None, _project_key(store)):
        raise HttpError(412, "other_project", "this server now has another project. Read it again.")
    if id != _project_id(store):
        raise NotFoundError(
            f"there is no project {id!r} here", f"This server has {_project_id(store)!r}."
        )
    return store


InProject = Annotated[Store, Depends(_project)]


def _memory(store: InProject) -> TextFile:
    return store.memory


def _agent_memory(name: str, store: InProject) -> TextFile:
    return store.memory.agent(name)


def _system_context(store: InProject) -> TextFile:
    return store.context


def _document(file: TextFile, text: str) -> Document:
    return Document(exists=bool(text) or file.exists(), content=text)


def _save(file: TextFile, text: str, if_match: str | None, if_none_match: str | None) -> Document:
    def change(current: str) -> str:
        document = _document(file, current)
        if (if_match is not None and not document.matches(if_match)) or (
            if_none_match is not None and document.matches(if_none_match)
        ):
            message = f"{file.path.name} has changed since you read it. Read it again."
            raise HttpError(412, "stale", message)
        return text

    return Document(exists=True, content=file.update(change))


def _add_routes(path: str, name: str, find: Callable[..., TextFile]) -> None:
    @router.get(path, name=f"get_{name}", response_model=Ok[Document])
    def get(
        file: Annotated[TextFile, Depends(find)], response: Response, if_none_match: ETags = None
    ) -> Any:
        """Return the text, with an `ETag`. A file that does not exist has one too."""
        document = _document(file, file.read())
        if if_none_match is not None and document.matches(if_none_match):
            return Response(status_code=304, headers={"ETag": document.etag})
        response.headers["ETag"] = document.etag
        if note := file.encoding_note():
            response.headers["Mindpane-Warning"] = note
        return Ok(data=document)

    @router.put(path, name=f"put_{name}", openapi_extra=documented_body(NewText))
    async def put(
        file: Annotated[TextFile, Depends(find)],
        request: Request,
        response: Response,
        author: Author,
        if_match: ETags = None,
        if_none_match: ETags = None,
    ) -> Ok[Saved]:
        """Replace the text. With a stale `If-Match`, the answer is 412 and nothing is saved."""
        new = await read_body(request, NewText)
        with authored_by(author):
            saved = await asyncio.to_thread(_save, file, new.content, if_match, if_none_match)
        response.headers["ETag"] = saved.etag
        return Ok(data=Saved())


_add_routes("/projects/{id}/memory", "memory", _memory)
_add_routes("/projects/{id}/memory/agent/{name}", "agent_memory", _agent_memory)
_add_routes("/projects/{id}/system-context", "system_context", _system_context)
