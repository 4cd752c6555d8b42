"""Defines the series tools. None of them reads or writes a file, or drops a point."""

from typing import Annotated

from pydantic import Field

from stilltrue.mcp.tool import Strings, tool
from stilltrue.repository import Repository
from stilltrue.work.series import display


@tool("adds", "Add a measurement to a named series.")
def add_point(
    repository: Repository,
    name: str,
    value: Annotated[str, Field(description='A number, as text: "12.5"')],
    at: Annotated[str, Field(description="ISO 8601; default now")] = "",
) -> str:
    point = repository.series.add(name, value, at=at)
    return f"Added {point.value:.15g} at {point.at}.\n"


@tool("reads", "A series' moving averages and direction. Lists the series if given no name.")
def get_trend(
    repository: Repository,
    name: str = "",
    windows: Annotated[Strings, Field(description="Default 7d and 30d")] = (),
    chart: bool = False,
) -> str:
    series = repository.series
    if not name:
        return f"Series: {', '.join(series.list()[:200]) or 'none'}\n"
    drawn = series.chart(name, windows=windows) if chart else ""
    return display.trend(series.trend(name, windows=windows)) + drawn


TOOLS = (add_point, get_trend)
