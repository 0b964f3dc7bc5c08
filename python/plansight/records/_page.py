"""Results that can be shown as a page."""

from collections.abc import Callable
from html import escape


class Pictured:
    """The page is made on demand. What makes it is no field, so that a result still compares and pickles as a value."""

    __slots__ = ("_make_page",)
    _make_page: Callable[[], str]

    def html(self) -> str:
        """The page that `--format html` writes. A copy of a result, such as an unpickled one, has none."""
        if not hasattr(self, "_make_page"):
            raise ValueError("a copy of a result has no page")
        return self._make_page()

    def _repr_html_(self) -> str | None:
        if not hasattr(self, "_make_page"):
            return None
        # The frame keeps the page's styles and scripts apart from the notebook's.
        frame = 'title="plansight" sandbox="allow-scripts" style="width: 100%; height: 600px; border: 0"'
        return f'<iframe {frame} srcdoc="{escape(self.html())}"></iframe>'


def attach_page(result: object, make_page: Callable[[], str]) -> None:
    if isinstance(result, Pictured):
        object.__setattr__(result, "_make_page", make_page)
