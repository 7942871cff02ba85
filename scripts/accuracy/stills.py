"""Scenes built from photos: several machines, a small one, a picture held to a webcam."""

from collections.abc import Callable

import cv2
import numpy as np

import livecam
from livecam.cli.console import print_table
from livecam.imaging import boxes
from livecam.imaging.images import resized, size_of
from livecam.machines.detector import Detector
from livecam.machines.network import finder
from livecam.machines.training.evaluation import Answer, Rate
from livecam.machines.training.photos import MAIN_BRANDS, Photo
from livecam.runtime.threads import parallel_map
from scripts.accuracy import held_out
from scripts.accuracy.photos import rates
from scripts.reference import data_folder, farm_photos
from scripts.training import scenes
from scripts.training.scenes import Piece, Scene

SIZE = 1280, 720


class Stage:
    def __init__(self) -> None:
        network, photos = Detector.load().network, farm_photos()
        fields = (photo for photo in photos if photo.source.endswith("field-road-classifier"))
        self._fields = list(map(scenes.piece_of, fields))

        def boxed(photo: Photo) -> Piece | None:
            piece = scenes.piece_of(photo)
            found = max(finder.find(network, piece.image), key=finder.prominence, default=None)
            return found and piece.with_machine(found.box)

        branded = [photo for photo in photos if photo.name in MAIN_BRANDS]
        self.machines = list(filter(None, parallel_map(boxed, branded)))
        with livecam.open_source(data_folder() / "video/signer_webcam.mkv") as webcam:
            self._rooms = [
                resized(frame.image[60:420], SIZE) for frame in webcam if frame.index % 20 == 0
            ]

    def field(self, random) -> Scene:
        return Scene.on(scenes.backdrop(random.choice(self._fields), SIZE, random))

    def others_in_fold(self, piece: Piece, count: int, random) -> list[Piece]:
        """One detector must be new to all the machines of a scene."""
        return list(random.choice([p for p in self.machines if p.fold == piece.fold], count))

    def several(self, piece: Piece, random) -> Scene:
        scene, group = (
            self.field(random),
            [piece, *self.others_in_fold(piece, random.integers(1, 3), random)],
        )
        for slot, member in zip(random.permutation(len(group)), group, strict=True):
            centre = (slot + 0.5) / len(group) * SIZE[0], random.uniform(0.45, 0.65) * SIZE[1]
            stand(scene, member, centre, random.uniform(0.6, 0.88) * SIZE[0] / len(group))
        return scene

    def small(self, piece: Piece, random) -> Scene:
        scene = self.field(random)
        stand(scene, piece, random.uniform((0.1, 0.35), (0.9, 0.85)) * SIZE, SIZE[0] / 10)
        return scene

    def held_up(self, piece: Piece, random) -> Scene:
        """The whole photo, a third of the frame wide, turned and tilted, under a warm lamp."""
        scene, (width, height) = (
            Scene.on(self._rooms[random.integers(len(self._rooms))]),
            size_of(piece.image),
        )
        whole = np.array([0, 0, width, height], float)
        centre, degrees = random.uniform(0.35, 0.65, 2) * SIZE, random.uniform(-12, 12)
        flat = scenes.placement(whole, centre, SIZE[0] / 3 / width, degrees)
        corners = np.array([[[0, 0], [width, 0], [width, height], [0, height]]], np.float32)
        landed = cv2.perspectiveTransform(corners, flat) + random.uniform(-22, 22, (4, 2))
        matrix = cv2.getPerspectiveTransform(corners, landed.astype(np.float32))
        scene.paste(piece, matrix, np.full((height, width), 255, np.uint8))
        lit = (cv2.GaussianBlur(scene.image, (0, 0), 0.8) * 0.85 + 12) * (0.68, 0.88, 1.05)
        scene.image = (lit + random.normal(0, 3, lit.shape)).clip(0, 255).astype(np.uint8)
        return scene


def stand(scene: Scene, piece: Piece, centre, width: float) -> None:
    scale = min(np.divide((width, 0.7 * scene.image.shape[0]), boxes.extent(piece.box)[:2]))
    matrix = scenes.placement(piece.box, np.array(centre), scale)
    scene.paste(piece, matrix, scenes.soft_alpha(piece, piece.box, 0.08))


def _row(title: str, build: Callable, pieces: list[Piece]) -> tuple:
    def judge(index: int) -> list[tuple[float, Answer]]:
        scene = build(pieces[index], np.random.default_rng(index))
        image = cv2.imdecode(
            cv2.imencode(".jpg", scene.image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 1
        )
        found, outcomes = held_out.of_fold(pieces[index].fold).identify(image), []
        for box, piece in scene.machines:
            overlaps = [boxes.iou(box, np.array(machine.box, float)) for machine in found]
            best = max(overlaps, default=0)
            outcomes.append(
                (best, Answer(piece.photo, [found[overlaps.index(best)]] if best > 0.2 else []))
            )
        return outcomes

    outcomes = [outcome for scene in parallel_map(judge, range(len(pieces))) for outcome in scene]
    return title, Rate.of(iou >= 0.5 for iou, _ in outcomes), *rates([a for _, a in outcomes])


def measure() -> None:
    stage = Stage()
    rows = [
        _row("Two or three machines", stage.several, stage.machines[::10]),
        _row("A tenth of the frame wide", stage.small, stage.machines[::4]),
        _row("Held up to a webcam", stage.held_up, stage.machines[::4]),
    ]
    header = "Scene", "Box IoU 0.5 or more", "Top candidate right", "Named right", "Named wrong"
    print_table("Scenes of the eight main brands", header, rows)
