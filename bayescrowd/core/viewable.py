"""Showing data and results in a notebook."""


class Viewable:
    """Something for which `bayescrowd.display.notebook` has a view."""

    def _repr_html_(self) -> str:
        from bayescrowd.display.notebook import view

        return view(self)
