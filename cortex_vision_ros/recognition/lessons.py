"""Views to learn from, picked out of what the cortex sees."""

from cortex_vision_ros.base.images import Array, colour, shrunk
from cortex_vision_ros.gist.faces import find_faces
from cortex_vision_ros.recognition.face import face_view
from cortex_vision_ros.recognition.stage import object_view
from cortex_vision_ros.recognition.views import View
from cortex_vision_ros.segregation.objects import Segregation

SCENE_SIDE = 160
LARGEST_CROP = 200  # a picture up to this size in which no face is found is taken for an aligned face


class Lesson:
    """Stays on the first object that it is given, wherever the focus goes next."""

    def __init__(self, kind: str, track_id: int = 0) -> None:
        self.kind, self.track_id = kind, track_id
        self.views: list[View] = []

    def see(self, image: Array, depth: Array | None, found: Segregation | None, attended: list[int]) -> bool:
        """Whether this frame gave a view. `attended` are track ids in the order of the scan path."""
        view = self._object(image, depth, found, attended) if self.kind == "object" else self._whole(image, depth)
        self.views += [view] if view else []
        return view is not None

    def see_picture(self, view: View) -> None:
        learnt = view if self.kind == "object" else self._whole(view.image, view.depth)
        if learnt or max(view.image.shape) <= LARGEST_CROP:
            self.views.append(learnt or view)

    def _object(self, image: Array, depth: Array | None, found: Segregation | None, attended: list[int]) -> View | None:
        objects = {o.track_id: o for o in found.objects if o.window[2]} if found else {}
        self.track_id = self.track_id or next((track for track in attended if track in objects), 0)
        return (
            object_view(image, depth, found, objects[self.track_id])
            if found and depth is not None and self.track_id in objects
            else None
        )

    def _whole(self, image: Array, depth: Array | None) -> View | None:
        if self.kind == "scene":
            return View.checked(shrunk(image, SCENE_SIDE))
        faces = find_faces(image, 400)
        return face_view(colour(image), depth, max(faces, key=lambda window: window[2])) if faces else None
