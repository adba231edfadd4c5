"""`comoment.explore`: an explorer in a notebook's output cell."""

from typing import TYPE_CHECKING, Any

from comoment.errors import InputError
from comoment.explorers.catalogue import EXPLORERS
from comoment.explorers.links import from_settings
from comoment.explorers.reading import read_table
from comoment.sources import arguments

if TYPE_CHECKING:
    from comoment.explorers.widget import ExplorerWidget


def explore(name: str = "pca", /, data: Any = None, **settings: Any) -> "ExplorerWidget":
    """A live explorer, on a data frame, a path or "example:NAME" if `data` is given.

    The `settings` are those in the explorer's links, such as `explore("descent", rate=0.3)`.
    """
    arguments.choice("name", name, EXPLORERS)
    kind = EXPLORERS[name]
    try:
        from comoment.explorers.widget import ExplorerWidget
    except ImportError as error:
        raise ImportError("comoment.explore needs: pip install 'comoment[notebook]'") from error
    texts = {key: _as_text(value) for key, value in settings.items()}
    if data is not None and not kind.takes_tables():
        takers = ", ".join(key for key, other in EXPLORERS.items() if other.takes_tables())
        raise InputError(f"the {name} explorer takes no data. These do: {takers}.")
    own = None if data is None else read_table(data)
    state, notices = from_settings(kind, texts | ({"data": "own"} if own else {}), own)
    if notices:
        raise InputError(notices[0])
    return ExplorerWidget(state)


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "_".join(map(_as_text, value))
    return str(int(value) if isinstance(value, bool) else value)
