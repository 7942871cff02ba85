"""The page's addresses, and what each shows or changes."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import (
    FileResponse,
    HTMLResponse,
    JSONResponse,
    RedirectResponse,
    Response,
)
from starlette.routing import Route

from livecam.archive import corrections, listing, publishing
from livecam.archive.listing import Selection
from livecam.errors import LivecamError, UsageError
from livecam.reports.pages import page
from livecam.urls import without_scheme
from livecam.watch.camera import Camera
from livecam.watch.keeper import Keeper
from livecam.watch.notifier import Alert, Notifier
from livecam.watch.teacher import Teacher
from livecam.watch.web import area_form, sightings
from livecam.watch.web.guard import form_of, own_page

_MOST_NAME_LETTERS = 100
# A still's address holds its digest, so it never changes.
_FOR_EVER = {"Cache-Control": "private, max-age=31536000, immutable"}


class Site:
    def __init__(
        self,
        keeper: Keeper,
        teacher: Teacher,
        cameras: Sequence[Camera] = (),
        notifier: Notifier | None = None,
    ) -> None:
        self.store = keeper.store
        self.has_login = False
        self._keeper = keeper
        self._teacher = teacher
        self._cameras = cameras
        self._notifier = notifier

    def routes(self) -> list[Route]:
        return [
            Route("/", self._sightings),
            Route("/live", self._live),
            Route("/areas", self._areas),
            Route("/state", self._state),
            Route("/page.js", self._script),
            Route("/pictures/{number:int}.jpg", self._picture),
            Route("/stills/{stem}.jpg", self._still),
            Route("/thumbnails/{stem}.jpg", self._still),
            Route("/clips/{name}", self._clip),
            _change("/areas", self._save_areas),
            _change("/sightings/{id:int}", self._correct),
            _change("/teach", self._teach),
            _change("/test-alert", self._send_test_alert),
        ]

    def error_pages(self) -> Mapping[Any, Callable[[Request, Any], Response]]:
        def refused(request: Request, error: HTTPException | LivecamError) -> Response:
            if isinstance(error, HTTPException):
                return self._page(request, "problem.html", error.status_code, text=error.detail)
            status = 400 if isinstance(error, UsageError) else 503
            text = f"Nothing was changed: {error}."
            return self._page(request, "problem.html", status, text=text)

        return {HTTPException: refused, LivecamError: refused}

    def _page(self, request: Request, template: str, status: int = 200, **values: Any) -> Response:
        query = urlencode(
            [pair for pair in request.query_params.multi_items() if pair[0] != "undo"]
        )
        content = page(
            template,
            path=request.scope["path"],
            here=f"{request.scope['path']}?{query}",
            is_live=bool(self._cameras),
            has_login=self.has_login,
            state=self._current_state(),
            **values,
        )
        return HTMLResponse(content, status)

    def _current_state(self) -> dict[str, Any]:
        notices = [*self._keeper.problems.values(), *(self._notifier or Notifier([])).problems]
        if lack := self._keeper.lack_of_room:
            notices.append(f"The disk {lack}, so no clips are recorded")
        if (count := listing.unlisted_count(self.store)) > listing.BATCH_ROWS:
            notices.append(f"Counting again, the newest first: {count:,} sightings are left")
        return {
            "notices": " ".join(f"{notice}." for notice in notices),
            "teaching": self._teacher.state,
            "latest": self.store.run("SELECT max(id) FROM listed")[0][0] or 0,
            "cameras": [camera.state for camera in self._cameras],
        }

    def _state(self, _: Request) -> Response:
        return JSONResponse(self._current_state())

    def _script(self, _: Request) -> Response:
        return Response(page("page.js"), media_type="text/javascript")

    def _camera_names(self) -> dict[str, str]:
        """By the name that is shown."""
        names = [*(camera.name for camera in self._cameras), *listing.cameras(self.store)]
        return {without_scheme(name).encode("utf-8", "replace").decode(): name for name in names}

    def _sightings(self, request: Request) -> Response:
        today = date.today().isoformat() if self._cameras else None
        values = sightings.page_values(
            self.store, request.query_params, self._camera_names(), today
        )
        return self._page(request, "sighting_list.html", **values)

    def _live(self, request: Request) -> Response:
        if not self._cameras:
            raise HTTPException(404, "No camera is watched here.")
        has_alerts = bool(self._notifier)
        return self._page(request, "live.html", cameras=self._cameras, has_alerts=has_alerts)

    def _areas(self, request: Request) -> Response:
        camera = self._chosen_camera(request.query_params.get("camera"))
        shapes = area_form.shapes_of(self.store.areas().get(camera))
        return self._areas_page(request, camera, shapes)

    def _chosen_camera(self, shown: object) -> str:
        names = self._camera_names()
        if not names or (shown is not None and shown not in names):
            raise HTTPException(404, "There is no such camera.")
        return next(iter(names.values())) if shown is None else names[str(shown)]

    def _areas_page(
        self, request: Request, camera: str, shapes: list[area_form.Shape], problem: str = ""
    ) -> Response:
        names = self._camera_names()
        latest = listing.newest_first(self.store, Selection(camera=camera), 1)
        picture = sightings.address_of(latest[0], latest[0].row.still) if latest else None
        for number, live in enumerate(self._cameras):
            if live.name == camera and live.has_picture:
                picture = f"/pictures/{number}.jpg?bare=1"
        return self._page(
            request,
            "areas.html",
            400 if problem else 200,
            cameras=list(names),
            camera=next(shown for shown, name in names.items() if name == camera),
            picture=picture,
            shapes=shapes,
            problem=problem,
            is_saved="saved" in request.query_params,
        )

    def _save_areas(self, request: Request, form: FormData) -> Response:
        camera = self._chosen_camera(form.get("camera", ""))
        shapes = area_form.shapes_in(form)
        try:
            areas = area_form.areas_of(shapes)
        except UsageError as error:
            return self._areas_page(request, camera, shapes, f"Nothing was saved: {error}.")
        self.store.save_areas([camera], areas)
        self._keeper.after_a_change()
        return RedirectResponse(f"/areas?{urlencode({'camera': form['camera'], 'saved': 1})}", 303)

    def _picture(self, request: Request) -> Response:
        number = request.path_params["number"]
        is_annotated = "bare" not in request.query_params
        jpeg = self._cameras[number].picture(is_annotated) if number < len(self._cameras) else None
        if jpeg is None:
            raise HTTPException(404, "There is no picture.")
        return Response(jpeg, media_type="image/jpeg")

    def _still(self, request: Request) -> Response:
        """From the store, so no name can lead to another file."""
        listed = listing.with_stem(self.store, request.path_params["stem"])
        jpeg = self.store.jpeg(listed.still.digest) if listed else None
        if listed is None or jpeg is None:
            raise HTTPException(404, "There is no such still.")
        if request.scope["path"].startswith("/thumbnails/"):
            jpeg = publishing.thumbnail(jpeg, listed.still.box)
        is_named = request.query_params.get("digest") == listed.still.digest
        return Response(jpeg, media_type="image/jpeg", headers=_FOR_EVER if is_named else None)

    def _clip(self, request: Request) -> Response:
        name = f"clips/{request.path_params['name']}"
        path = self.store.folder / name
        # A folder that came from elsewhere may hold links, or names that Windows reads as paths.
        is_own = listing.is_clip(self.store, name) and Path(name).parts[1:] == (path.name,)
        if not (is_own and path.suffix == ".mp4" and path.is_file() and not path.is_symlink()):
            raise HTTPException(404, "This clip is missing.")
        return FileResponse(path, media_type="video/mp4")

    def _correct(self, request: Request, form: FormData) -> Response:
        id = request.path_params["id"]
        back = own_page(form.get("back")).partition("#")[0]
        match form.get("action"):
            case "rename":
                name = corrections.tidied(str(form.get("name", "")))
                if not 0 < len(name) <= _MOST_NAME_LETTERS:
                    raise UsageError(f"a name has 1 to {_MOST_NAME_LETTERS} letters")
                corrections.apply(self.store, id, name)
            case "merge":
                other = str(form.get("other", "")).strip()
                if not (other.isdecimal() and len(other) < 10):
                    raise UsageError("give the number of the other sighting")
                id = corrections.apply(self.store, int(other), merge=id)
            case "star" | "unstar" as action:
                corrections.star(self.store, id, starred=action == "star")
            case "delete":
                corrections.apply(self.store, id, delete=True)
                back += f"{'&' if '?' in back else '?'}undo={id}"
            case "restore":
                corrections.apply(self.store, id)
            case _:
                raise UsageError("that cannot be done with a sighting")
        self._keeper.after_a_change()
        return RedirectResponse(f"{back}#sighting-{id}", 303)

    def _teach(self, _: Request, form: FormData) -> Response:
        self._teacher.start()
        return RedirectResponse(own_page(form.get("back")) + "#teach", 303)

    def _send_test_alert(self, _: Request, _form: FormData) -> Response:
        if self._notifier:
            still = self._cameras[0].picture(annotated=True)
            self._notifier.send(Alert("A test from livecam", "Alerts reach you.", still))
        return RedirectResponse("/live", 303)


def _change(path: str, handle: Callable[[Request, FormData], Response]) -> Route:
    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(handle, request, await form_of(request))

    return Route(path, endpoint, methods=["POST"])
