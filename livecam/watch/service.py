"""`watch` and `serve`: putting the parts together, and running until told to stop."""

import json
import logging
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict, replace

import numpy as np

from livecam.archive import publishing
from livecam.archive.store import Store
from livecam.machines.areas import Areas
from livecam.machines.brands.fleet import read_fleet
from livecam.machines.detector import Detector
from livecam.options import DetectorOptions, PageOptions, PathLike
from livecam.pipeline import Pipeline
from livecam.runtime.progress import Progress
from livecam.runtime.system import share_one_heap
from livecam.runtime.threads import Ration, core_count
from livecam.watch.camera import PIPELINE, Camera
from livecam.watch.config import TAUGHT_MODEL, Config
from livecam.watch.keeper import Keeper
from livecam.watch.notifier import Alert, Notifier
from livecam.watch.retention import delete_old_clips
from livecam.watch.teacher import Teacher
from livecam.watch.web.server import Server
from livecam.watch.web.site import Site

_RETENTION_SHARE, _LEAST_RETENTION_SECONDS = 0.005, 5.0
# A disk that hovers about its limit gives no more alerts than one in this time.
_DISK_ALERT_SECONDS = 6 * 3600.0
# With Python's own 5 ms, a thread that writes tables would slow the cameras and the page.
_SWITCH_SECONDS = 0.0005
# A view takes two cores, and the cameras need some too.
_CORES_PER_VIEW = 4

log = logging.getLogger(__name__)


def serve(
    folder: PathLike,
    page: PageOptions,
    password: str | None,
    weights: PathLike | None,
    stop: threading.Event,
) -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    with closing(Server(page, password)) as server, publishing.open_existing(folder) as store:
        keeper = Keeper(store)
        teacher = Teacher(store.folder, store.folder / TAUGHT_MODEL, weights)
        with keeper.running(), server.serving(Site(keeper, teacher)):
            _wait(stop)


def watch(config: Config, stop: threading.Event, progress: Progress) -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    share_one_heap()
    with ExitStack() as stack:
        server = stack.enter_context(closing(Server(config.page, config.password)))
        detector = Detector.open(_detector_options(config))
        store = stack.enter_context(publishing.open_folder(config.folder, force=False))
        detector.models.fetch(progress)
        _take_configured_areas(store, config)
        notifier = stack.enter_context(closing(Notifier(config.notify)))
        keeper = Keeper(store, config.free_bytes)
        stack.enter_context(keeper.running())
        cameras = [Camera(one, keeper, notifier) for one in config.cameras]
        stack.callback(_stop_cameras, cameras)

        def use_model() -> None:
            detector.take_names_of(Detector.open(_detector_options(config)))

        teacher = Teacher(store.folder, config.model, config.detector.weights, use_model)
        stack.enter_context(server.serving(Site(keeper, teacher, cameras, notifier)))
        detector = _ready_detector(config, progress)
        watchman = _Watchman(config, keeper, cameras, notifier)
        watchman.pass_on_areas()
        for camera in cameras:
            camera.start(detector)
        log.info("Watching %s, into %s", ", ".join(x.name for x in cameras), config.folder)
        keeper.repeat("checks", watchman.check)
        if config.keep_seconds or config.keep_bytes:
            keeper.repeat("retention", watchman.make_room)
        _wait(stop)


def _wait(stop: threading.Event) -> None:
    while not stop.wait(0.2):  # Windows lets no signal into a wait without end.
        pass


def _stop_cameras(cameras: list[Camera]) -> None:
    for camera in cameras:
        camera.stop()
    for camera in cameras:
        camera.join()


def _detector_options(config: Config) -> DetectorOptions:
    """With the model as it now is. Its machines are always among those expected."""
    options = config.detector
    if not config.model.exists():
        return options
    taught = read_fleet(config.model).names if options.brands else []
    return replace(options, model=config.model, brands=[*options.brands, *taught])


def _ready_detector(config: Config, progress: Progress) -> Detector:
    """With everything loaded, so that the first sighting's alert is not late."""
    detector = Detector.load(_detector_options(config), progress)
    workers = max(1, core_count() // _CORES_PER_VIEW)
    detector.models.worker = ThreadPoolExecutor(workers, "livecam-views")
    image = np.zeros((240, 320, 3), np.uint8)
    detector.warm_up(image)
    if detector.can_name:
        detector.namer.verdict(detector.view_of_machine(image, with_lettering=True))
    Pipeline.with_tracker(PIPELINE, None).warm_up()
    return detector


def _take_configured_areas(store: Store, config: Config) -> None:
    """Areas that were drawn on the page stay until those in the file are changed."""
    before = store.note("configured areas") or {}
    now = json.loads(json.dumps({one.name: asdict(one.areas) for one in config.cameras}))
    for camera in config.cameras:
        if now[camera.name] != before.get(camera.name, asdict(Areas())):
            store.save_areas([camera.name], camera.areas)
    store.save_note("configured areas", before | now)


class _Watchman:
    """Tells of silent cameras and a full disk."""

    def __init__(
        self, config: Config, keeper: Keeper, cameras: list[Camera], notifier: Notifier
    ) -> None:
        self._config = config
        self._keeper = keeper
        self._cameras = cameras
        self._notifier = notifier
        self._silent: set[Camera] = set()
        self._had_room = True
        self._disk_alerts = Ration(1, _DISK_ALERT_SECONDS)
        self._retention = Ration(_RETENTION_SHARE, _LEAST_RETENTION_SECONDS)

    def check(self) -> None:
        for camera in self._cameras:
            self._check_camera(camera)
        self._check_disk()
        self.pass_on_areas()

    def pass_on_areas(self) -> None:
        areas = self._keeper.store.areas()
        for camera in self._cameras:
            camera.areas = areas.get(camera.name) or Areas()
        zones = {zone for camera in self._cameras for zone in camera.areas.zones}
        wanted = {one.alerts.zone for one in self._config.cameras if one.alerts.zone}
        lacking = next(iter(wanted - zones), None)
        problem = f"notify_zone is {lacking}, but no camera has such a zone: draw it under Areas"
        self._keeper.note_problem("zone", ValueError(problem) if lacking else None)

    def make_room(self) -> None:
        if self._retention.is_due:
            config = self._config
            under_way = {camera.clip for camera in self._cameras}
            with self._retention:
                delete_old_clips(
                    self._keeper.store, config.keep_seconds, config.keep_bytes, under_way
                )

    def _check_camera(self, camera: Camera) -> None:
        name = camera.name
        if camera.silent_seconds >= self._config.silent_seconds and camera not in self._silent:
            self._silent.add(camera)
            minutes = f"{self._config.silent_seconds / 60:g}"
            why = f": {camera.problem}" if camera.problem else ""
            self._tell(
                f"{name} is silent", f"The camera {name} has sent no picture for {minutes} min{why}"
            )
        elif camera in self._silent and camera.has_picture:
            self._silent.remove(camera)
            self._notifier.send(
                Alert(f"{name} is back", f"The camera {name} sends pictures again.")
            )

    def _check_disk(self) -> None:
        has_room = self._keeper.has_room()
        if self._had_room and not has_room and self._disk_alerts.is_due:
            with self._disk_alerts:
                lack = self._keeper.lack_of_room
                body = f"The disk {lack}, so no clips are recorded. Sightings are still listed"
                self._tell("The disk is nearly full", body)
        self._had_room = has_room

    def _tell(self, title: str, body: str) -> None:
        log.warning("%s", body)
        self._notifier.send(Alert(title, f"{body}.", is_warning=True))
