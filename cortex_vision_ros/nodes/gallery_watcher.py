"""The gallery, as a running node watches it. One that cannot be read is reported, and stops nothing."""

from cortex_vision_ros.base.errors import InputError
from cortex_vision_ros.teaching.gallery import Catalogue, Gallery

LOCK_TIMEOUT_S = 0.2  # for a `teach` command that is writing; frames wait meanwhile


class GalleryWatcher:
    def __init__(self, path: str, is_read: bool) -> None:
        """`is_read` is whether any of the node's stages uses the gallery. If none does, only its path is found."""
        self.path = path
        self.gallery: Gallery | None = None  # once it has been read
        self.catalogue = Catalogue()
        self.fault = ""
        self._is_read = is_read
        self._watched: Gallery | None = None

    def refresh(self) -> bool:
        """Whether something has been taught, renamed or forgotten since this was last asked."""
        try:
            if self._watched is None:
                self._watched = Gallery(self.path, LOCK_TIMEOUT_S)
                self.path = str(self._watched.path)
            if not self._is_read or not (self._watched.changed() or self.fault):
                return False
            self.catalogue = self._watched.catalogue()
        except InputError as error:
            if self._is_read:
                self.fault = str(error)
            return False
        if self.gallery is None:
            self.gallery = Gallery(self.path)
        self.fault = ""
        return True
