"""An extractor of your own. From this folder:

warcmill extract --dir my-crawl --set extract.plugins=timetables:departures
"""

from collections.abc import Iterator

from warcmill import Record


def departures(record: Record) -> Iterator[dict[str, str]]:
    """Extracts the departures from one capture. `changes` recognises an item by its `id`, `sku` or `name`."""
    if "/timetable" not in record.url:
        return
    for row in record.soup.select("table.departures tr[data-train]"):
        destination, leaves = (cell.get_text(strip=True) for cell in row.select("td")[:2])
        yield {"type": "departure", "id": str(row["data-train"]), "name": destination, "leaves": leaves}
