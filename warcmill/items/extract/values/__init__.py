"""Text in; a price, a date, opening hours or availability out. Nothing here knows of pages."""
