"""Prints figures as Markdown, a row at a time."""

from collections.abc import Mapping, Sequence

from .harness import CONTESTANTS


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def spelled(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 or figure == int(figure) else f"{figure:#.3g}"


class Table:
    def __init__(self, unit: str, columns: Sequence[str] = CONTESTANTS) -> None:
        print()
        print_row(unit, *columns)
        print("|---|" + "--:|" * len(columns))

    def add(self, name: str, figures: Sequence[float], *more: str) -> None:
        print_row(name, *map(spelled, figures), *more)

    def add_columns(self, columns: Sequence[Mapping[str, float]]) -> None:
        for name in columns[0]:
            self.add(name, [column[name] for column in columns])


class Comparison(Table):
    """Of costs. A row ends with how many times the first is better than the best of the others."""

    def __init__(self, unit: str, columns: Sequence[str] = CONTESTANTS) -> None:
        super().__init__(unit, [*columns, "Ratio"])
        self.ratios: dict[str, float] = {}

    def add(self, name: str, figures: Sequence[float], *more: str) -> None:
        self.ratios[name] = min(figures[1:]) / figures[0]
        super().add(name, figures, f"{self.ratios[name]:.2f}", *more)
