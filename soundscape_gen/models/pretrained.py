"""Loading a model with `transformers`, from a folder or the Hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from soundscape_gen.errors import SoundscapeError, import_extra
from soundscape_gen.storage.files import local_path
from soundscape_gen.storage.hub import HubRepo, hub_errors


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hold back its advice, which is for us and not for users. The host program's setting comes back."""
    logging = import_extra("transformers", "models").logging
    before = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(before)


@contextmanager
def loading(name: str | Path, way_out: str) -> Iterator[tuple[str, str | None]]:
    """The folder or repo of `name`, and the repo's commit. The block raises ValueError for a wrong model."""
    place, commit = str(local_path(name)), None
    if not Path(place).is_dir():
        repo = HubRepo.open(str(name), "model", way_out)
        repo.fetch("config.json")  # It notes the commit, by which a later run finds the model offline.
        place, commit = repo.repo_id, repo.commit
    try:
        with quiet_transformers(), hub_errors(place, "model", way_out):
            yield place, commit
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise SoundscapeError(f"The model {name} can't be loaded: {cause} {way_out}") from error


class Pretrained:
    """A model of speech, on this machine's best device. `name` is a folder or `owner/name[@revision]`."""

    # The last sentence of an error.
    way_out: str

    def __init__(self, name: str) -> None:
        self._torch, transformers = import_extra("torch", "models"), import_extra("transformers", "models")
        if self._torch.cuda.is_available():
            self._device, self._dtype = "cuda", self._torch.float16
        else:
            self._device = "mps" if self._torch.backends.mps.is_available() else "cpu"
            self._dtype = self._torch.float32
        with loading(name, self.way_out) as (place, self.commit):
            pinned = {"revision": self.commit} if self.commit else {}
            self.processor, model = self._load(transformers, place, pinned)
        self.model = model.to(self._device).eval()

    def _load(self, transformers: Any, place: str, pinned: dict[str, str]) -> tuple[Any, Any]:
        """The processor and the model. Raises ValueError for a model of another kind."""
        raise NotImplementedError
