"""Views to learn from, picked out of what the cortex sees."""

from cortex_vision_ros.base.images import Array, colour, shrunk
from cortex_vision_ros.gist.faces import find_faces
from cortex_vision_ros.recognition.stage import object_view
from cortex_vision_ros.recognition.thesis.face import face_view
from cortex_vision_ros.recognition.views import View
from cortex_vision_ros.segregation.objects import Segregation

SCENE_SIDE = 160  # pixels, as are the next two
FACE_SEARCH_SIDE = 400
LARGEST_CROP = 200  # a picture up to this size in which no face is found is taken for an aligned face


class Lesson:
    """Stays on the first object that it is given, wherever the focus goes next."""

    def __init__(self, kind: str, track_id: int = 0) -> None:
        self.kind = kind
        self.track_id = track_id
        self.views: list[View] = []

    def see(self, image: Array, depth: Array | None, found: Segregation | None, attended: list[int]) -> bool:
        """Whether this frame gave a view. `depth` is metres, and `attended` are track ids in scan-path order."""
        if self.kind == "object":
            view = self._object_view(image, depth, found, attended)
        else:
            view = self._scene_or_face_view(image, depth)
        if view is None:
            return False
        self.views.append(view)
        return True

    def see_picture(self, picture: View) -> None:
        if self.kind == "object":
            self.views.append(picture)
            return
        view = self._scene_or_face_view(picture.image, picture.depth)
        if view is not None:
            self.views.append(view)
        elif max(picture.image.shape) <= LARGEST_CROP:
            self.views.append(picture)

    def _object_view(
        self, image: Array, depth: Array | None, found: Segregation | None, attended: list[int]
    ) -> View | None:
        if found is None:
            return None
        visible = {}
        for proto_object in found.objects:
            _, _, width, _ = proto_object.window
            if width > 0:
                visible[proto_object.track_id] = proto_object
        if not self.track_id:
            self.track_id = next((track_id for track_id in attended if track_id in visible), 0)
        if depth is None or self.track_id not in visible:
            return None
        return object_view(image, depth, found, visible[self.track_id])

    def _scene_or_face_view(self, image: Array, depth: Array | None) -> View | None:
        if self.kind == "scene":
            return View.checked(shrunk(image, SCENE_SIDE))
        faces = find_faces(image, FACE_SEARCH_SIDE)
        if not faces:
            return None
        widths = [width for _, _, width, _ in faces]
        return face_view(colour(image), depth, faces[widths.index(max(widths))])
